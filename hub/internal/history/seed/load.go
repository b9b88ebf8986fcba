package main

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/history"
)

// listFolders leaves their rollups to the hub.
const listFolders = "INSERT INTO folders (manager, closes_at, opens_at, version) SELECT DISTINCT manager, closes_at, opens_at, 1 FROM runs"

// load has the hub's own code make the schema, so that the indexes grow with the rows as they would over the years.
func load(ctx context.Context, location history.Location, manager types.UID, feed <-chan batch) error {
	db, err := history.Open(ctx, location, manager)
	if err != nil {
		return err
	} else if err := db.Close(); err != nil {
		return err
	}
	batches := func(yield func(batch) bool) {
		for {
			select {
			case rows, more := <-feed:
				if !more || !yield(rows) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}
	if location.PostgresURLFile != "" {
		return loadPostgres(ctx, location, batches)
	}
	return loadSQLite(ctx, location, batches)
}

func loadSQLite(ctx context.Context, location history.Location, batches iter.Seq[batch]) error {
	db, err := sql.Open("sqlite", location.String()+"?_pragma=journal_mode(OFF)&_pragma=synchronous(OFF)&_pragma=cache_size(-2000000)")
	if err != nil {
		return err
	}
	defer db.Close()
	db.SetMaxOpenConns(1)
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for all := range batches {
		for table, rows := range all {
			insert, err := tx.PrepareContext(ctx, table.Insert())
			for i := 0; i < len(rows) && err == nil; i++ {
				_, err = insert.Exec(rows[i]...)
			}
			if err != nil {
				return err
			}
			_ = insert.Close() // The transaction would close it too.
		}
	}
	_, err = tx.ExecContext(ctx, listFolders)
	if err := errors.Join(err, tx.Commit()); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "PRAGMA journal_mode = WAL")
	return err
}

func loadPostgres(ctx context.Context, location history.Location, batches iter.Seq[batch]) error {
	address, err := os.ReadFile(location.PostgresURLFile)
	if err != nil {
		return err
	}
	connection, err := pgx.Connect(ctx, strings.TrimSpace(string(address)))
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	for all := range batches {
		for table, rows := range all {
			words := strings.FieldsFunc(string(table), func(r rune) bool { return strings.ContainsRune(" (,)", r) })
			source := pgx.CopyFromSlice(len(rows), func(i int) ([]any, error) { return rows[i], nil })
			if _, err := connection.CopyFrom(ctx, words[:1], words[1:], source); err != nil {
				return err
			}
		}
	}
	// The server would vacuum and analyze by itself, but in the middle of a measurement.
	for _, statement := range []string{listFolders, "VACUUM ANALYZE", "CHECKPOINT"} {
		if _, err := connection.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
