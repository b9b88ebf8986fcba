package history

import (
	"compress/gzip"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// A backup is JSON lines in gzip: a header, and then each Entry, oldest first. It depends on neither
// database nor on the schema, and gzip's checksum shows if it is damaged or cut short.

const (
	backupKind    = "HistoryBackup"
	backupVersion = 1
)

type backupHeader struct {
	Kind     string    `json:"kind"`
	Version  int       `json:"version"`
	Manager  types.UID `json:"manager"`
	Runs     int       `json:"runs"`
	Coverage Coverage  `json:"coverage"`
}

// Backup writes the history as it is at one moment, while hubs go on filing. It returns how many runs that has.
func (db *DB) Backup(ctx context.Context, to io.Writer) (runs int, err error) {
	options := &sql.TxOptions{ReadOnly: true}
	if db.isPostgres() {
		options.Isolation = sql.LevelRepeatableRead // SQLite's only level is as strict.
	}
	tx, err := db.sql.BeginTx(ctx, options)
	if err != nil {
		return 0, db.explain(err)
	}
	defer tx.Rollback() //nolint:errcheck // It has changed nothing.
	header := backupHeader{Kind: backupKind, Version: backupVersion, Manager: db.manager}
	if header.Coverage, err = db.coverage(ctx, tx); err != nil {
		return 0, db.explain(err)
	}
	if err := tx.QueryRowContext(ctx, "SELECT count(*) FROM runs WHERE manager = $1", db.manager).Scan(&header.Runs); err != nil {
		return 0, db.explain(err)
	}
	compressed := gzip.NewWriter(to)
	lines := json.NewEncoder(compressed)
	if err := lines.Encode(header); err != nil {
		return 0, err
	}
	for entry, err := range scan(ctx, tx, readEntry, "SELECT run, namespace_uid, unlisted FROM runs WHERE manager = $1 ORDER BY created_at", db.manager) {
		if err != nil {
			return 0, db.explain(err)
		}
		if err := lines.Encode(entry); err != nil {
			return 0, err
		}
		runs++
	}
	return runs, compressed.Close()
}

func readEntry(rows *sql.Rows) (entry Entry, err error) {
	var text string
	if err = rows.Scan(&text, &entry.NamespaceUID, &entry.Unlisted); err == nil {
		entry.Run, err = decode(text)
	}
	return entry, err
}

// Restored is what a backup had.
type Restored struct {
	Runs int
	// Manager is the one that it was taken from.
	Manager types.UID
	// Namespaces has, by name, the UID of the last namespace that had a run.
	Namespaces map[string]types.UID
}

// Restore merges a backup into the history, whichever manager it was taken from. It deletes nothing and
// undoes nothing newer, so it can be repeated. The backup's time counts as covered only once all is in.
func (db *DB) Restore(ctx context.Context, from io.Reader, now time.Time) (restored Restored, err error) {
	var (
		header backupHeader
		lines  *json.Decoder
	)
	plain, err := gzip.NewReader(from)
	if err == nil {
		lines = json.NewDecoder(plain)
		err = lines.Decode(&header)
	}
	switch {
	case err != nil || header.Kind != backupKind:
		return restored, errors.New("this is not a file that `runhub backup` wrote; give it as it was written, without unpacking it")
	case header.Version > backupVersion:
		return restored, fmt.Errorf("the backup has format version %d, and this release knows none after %d; use the release that wrote it", header.Version, backupVersion)
	}
	restored.Manager, restored.Namespaces = header.Manager, map[string]types.UID{}

	var batch []Entry
	for {
		var entry Entry
		err := lines.Decode(&entry)
		if errors.Is(err, io.EOF) && restored.Runs == header.Runs {
			break
		} else if err == nil && entry.Run == nil {
			err = errors.New("a line has no run")
		}
		if err != nil {
			return restored, fmt.Errorf("the backup has %d runs, but is damaged or cut short after %d (%w); restore another, which is safe whatever this one has added", header.Runs, restored.Runs, err)
		}
		if restored.Runs++; entry.NamespaceUID != "" {
			restored.Namespaces[entry.Run.Namespace] = entry.NamespaceUID
		}
		if batch = append(batch, entry); len(batch) == batchSize {
			if err := db.File(ctx, batch, nil, now); err != nil {
				return restored, err
			}
			batch = nil
		}
	}
	if horizon := header.Coverage.ExpiredBefore; !horizon.IsZero() {
		if err := db.write(ctx, func(tx *sql.Tx) error { return db.raiseHorizon(ctx, tx, horizon) }); err != nil {
			return restored, err
		}
	}
	return restored, db.File(ctx, batch, header.Coverage.Spans, now)
}
