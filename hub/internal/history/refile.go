package history

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"runhub.dev/runhub/hub/internal/pack"
	"runhub.dev/runhub/internal/model"
)

// An earlier schema has each run as plain JSON. Its migration leaves those rows in the table unfiled, since
// only the hub can work out the new columns.

// refile moves the rows of the table unfiled into the current tables. It works in batches, so that a hub which is
// stopped meanwhile resumes where it was.
func (db *DB) refile(ctx context.Context) error {
	for more := true; more; {
		if err := db.sql.QueryRowContext(ctx, "SELECT count(*) > 0 FROM (SELECT 1 FROM unfiled WHERE manager = $1 LIMIT 1) AS first", db.manager).Scan(&more); err != nil || !more {
			return err
		}
		if err := db.write(ctx, func(tx *writer) error {
			entries, err := collect(db.plainEntries(ctx, tx, "unfiled", fmt.Sprint("LIMIT ", batchSize)))
			for _, entry := range entries {
				if err := db.fileOne(ctx, tx, entry, model.Extent(entry.Run).From); err != nil {
					return err
				}
				if _, err := tx.ExecContext(ctx, "DELETE FROM unfiled WHERE manager = $1 AND namespace = $2 AND name = $3", db.manager, entry.Run.Namespace, entry.Run.Name); err != nil {
					return err
				}
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func (db *DB) plainEntries(ctx context.Context, q querier, table, clause string) iter.Seq2[Entry, error] {
	return scan(ctx, q, func(rows *sql.Rows) (entry Entry, err error) {
		var text []byte
		if err = rows.Scan(&text, &entry.NamespaceUID, &entry.Unlisted); err == nil {
			entry.Run, err = pack.Unmarshal(text)
			err = corrupt(err)
		}
		return entry, err
	}, "SELECT run, namespace_uid, unlisted FROM "+table+" WHERE manager = $1 "+clause, db.manager)
}
