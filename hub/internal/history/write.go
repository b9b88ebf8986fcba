package history

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
)

// batchSize keeps a transaction to a fraction of a second, so that other writers get their turn.
const batchSize = 200

// File merges entries into the history, and notes the spans that are now covered. It does all or
// nothing, and writes only what has changed.
func (db *DB) File(ctx context.Context, entries []Entry, covered model.Spans, now time.Time) error {
	return db.write(ctx, func(tx *sql.Tx) error {
		for _, entry := range entries {
			if err := db.fileOne(ctx, tx, entry, now); err != nil {
				return err
			}
		}
		for _, span := range covered {
			if _, err := tx.ExecContext(ctx, `
				INSERT INTO coverage (manager, began_at, ended_at) VALUES ($1, $2, $3)
				ON CONFLICT (manager, began_at) DO UPDATE SET ended_at = excluded.ended_at WHERE excluded.ended_at > coverage.ended_at`,
				db.manager, span.From.Unix(), span.To.Unix()); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *DB) fileOne(ctx context.Context, tx *sql.Tx, entry Entry, now time.Time) error {
	found, err := collect(db.entries(ctx, tx, "AND namespace = $2 AND name = $3", entry.Run.Namespace, entry.Run.Name))
	if err != nil {
		return err
	}
	stored := append(found, Entry{})[0]
	if stored.Run != nil {
		entry = Merge(stored, entry, now)
	}
	run := *entry.Run
	run.APIVersion, run.Kind = v1alpha1.APIVersion, "MLRun"
	run.ManagedFields, run.Finalizers, run.DeletionTimestamp, run.DeletionGracePeriodSeconds = nil, nil, nil, nil
	text, err := json.Marshal(&run)
	storedText, _ := json.Marshal(stored.Run) // It was read from JSON.
	if err != nil || bytes.Equal(text, storedText) && entry.NamespaceUID == stored.NamespaceUID {
		return err
	}
	if isTwin, err := db.resolveTwins(ctx, tx, &run); err != nil || isTwin {
		return err
	}
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO records (manager, namespace, name, unlisted, run) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (manager, namespace, name) DO UPDATE SET unlisted = $4, run = $5`, db.manager, run.Namespace, run.Name, entry.Unlisted, db.codec.pack(text)); err != nil {
		return err
	}
	return db.index(ctx, tx, &run, entry.NamespaceUID)
}

// index writes what queries need of a run.
func (db *DB) index(ctx context.Context, tx *sql.Tx, run *v1alpha1.MLRun, namespace types.UID) error {
	sheet, err := packSheet(run)
	if err != nil {
		return err
	}
	card := search.CardOf(run)
	optional := func(t time.Time) sql.NullInt64 { return sql.NullInt64{Int64: t.Unix(), Valid: !t.IsZero()} }
	_, err = tx.ExecContext(ctx, `
		INSERT INTO runs (manager, namespace, name, job, created_at, namespace_uid, job_uid, kind, from_report, submitter, phase, cause, cluster,
			accelerators, began_at, ended_at, started_at, finished_at, words, tokens, sheet)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21)
		ON CONFLICT (manager, namespace, name) DO UPDATE SET
			namespace_uid = $6, job_uid = $7, kind = $8, from_report = $9, submitter = $10, phase = $11, cause = $12, cluster = $13,
			accelerators = $14, began_at = $15, ended_at = $16, started_at = $17, finished_at = $18, words = $19, tokens = $20, sheet = $21`,
		db.manager, run.Namespace, run.Name, card.Job, card.SubmittedAt.Unix(), namespace, run.Spec.Source.UID, card.Kind, run.FromReport(), card.User, card.Phase, card.Cause, card.Cluster,
		card.AcceleratorCount, card.Extent.From.Unix(), card.Extent.To.Unix(), optional(card.StartedAt), optional(card.EndedAt), card.Words, card.Tokens, sheet)
	return err
}

// deleteRuns takes a query for the namespaces and names of some, whose first parameter is the manager.
func (db *DB) deleteRuns(ctx context.Context, tx *sql.Tx, query string, args ...any) (deleted int, err error) {
	names, err := collect(scan(ctx, tx, readName, query, append([]any{db.manager}, args...)...))
	for _, name := range names {
		for _, table := range []string{"runs", "records"} {
			if _, err := tx.ExecContext(ctx, "DELETE FROM "+table+" WHERE manager = $1 AND namespace = $2 AND name = $3", db.manager, name.Namespace, name.Name); err != nil {
				return 0, err
			}
		}
	}
	return len(names), err
}

// resolveTwins keeps a run from counting twice if one hub saw its job, and another made it from a report.
// The first record is the better. The result is true if this one is the second.
func (db *DB) resolveTwins(ctx context.Context, tx *sql.Tx, run *v1alpha1.MLRun) (isTwin bool, err error) {
	if len(run.Status.Attempts) == 0 {
		return false, nil
	}
	var twins []string
	for other, err := range db.entries(ctx, tx, "AND namespace = $2 AND job = $3 AND ended_at >= $4 AND from_report <> $5 AND name <> $6",
		run.Namespace, run.Spec.Source.Name, run.Spec.Source.CreatedAt.Unix(), run.FromReport(), run.Name) {
		if err != nil {
			return false, err
		} else if shareACopy(run, other.Run) {
			twins = append(twins, other.Run.Name)
		}
	}
	if run.FromReport() {
		return twins != nil, nil
	}
	for _, name := range twins {
		if _, err := db.deleteRuns(ctx, tx, "SELECT namespace, name FROM runs WHERE manager = $1 AND namespace = $2 AND name = $3", run.Namespace, name); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Expire deletes one batch of the runs that ended before a time, and reports whether there are more.
// That time then no longer counts as covered, even if the retention is raised again.
func (db *DB) Expire(ctx context.Context, before time.Time) (more bool, err error) {
	err = db.write(ctx, func(tx *sql.Tx) error {
		deleted, err := db.deleteRuns(ctx, tx, "SELECT namespace, name FROM runs WHERE manager = $1 AND ended_at < $2 LIMIT $3", before.Unix(), batchSize)
		if more = deleted == batchSize; err != nil || deleted == 0 {
			return err
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM copy_nodes WHERE manager = $1 AND ended_at < $2", db.manager, before.Unix()); err != nil {
			return err
		}
		return db.raiseHorizon(ctx, tx, before)
	})
	return more, err
}

func (db *DB) raiseHorizon(ctx context.Context, tx *sql.Tx, before time.Time) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO horizons (manager, expired_before) VALUES ($1, $2)
		ON CONFLICT (manager) DO UPDATE SET expired_before = excluded.expired_before WHERE excluded.expired_before > horizons.expired_before`,
		db.manager, before.Unix())
	return err
}

// Rebind gives the runs of one namespace to a later one of the same name.
func (db *DB) Rebind(ctx context.Context, namespace string, from, to types.UID) error {
	return db.write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "UPDATE runs SET namespace_uid = $1 WHERE manager = $2 AND namespace = $3 AND namespace_uid = $4", to, db.manager, namespace, from)
		return err
	})
}
