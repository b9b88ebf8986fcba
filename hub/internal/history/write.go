package history

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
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
	var (
		stored     Entry
		storedText string
	)
	err := tx.QueryRowContext(ctx, "SELECT run, namespace_uid, unlisted FROM runs WHERE manager = $1 AND namespace = $2 AND name = $3",
		db.manager, entry.Run.Namespace, entry.Run.Name).Scan(&storedText, &stored.NamespaceUID, &stored.Unlisted)
	if err == nil {
		if stored.Run, err = decode(storedText); err != nil {
			return err
		}
		entry = Merge(stored, entry, now)
	} else if !errors.Is(err, sql.ErrNoRows) {
		return err
	}

	run := *entry.Run
	run.APIVersion, run.Kind = v1alpha1.APIVersion, "MLRun"
	run.ManagedFields, run.Finalizers, run.DeletionTimestamp, run.DeletionGracePeriodSeconds = nil, nil, nil, nil
	text, err := json.Marshal(&run)
	if err != nil || string(text) == storedText && entry.NamespaceUID == stored.NamespaceUID {
		return err
	}
	if isTwin, err := db.resolveTwins(ctx, tx, &run); err != nil || isTwin {
		return err
	}
	extent := model.Extent(&run)
	_, err = tx.ExecContext(ctx, `
		INSERT INTO runs (manager, namespace, name, namespace_uid, unlisted, run, job, from_report, submitter, phase, cluster, created_at, began_at, ended_at, job_uid)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)
		ON CONFLICT (manager, namespace, name) DO UPDATE SET
			namespace_uid = $4, unlisted = $5, run = $6, from_report = $8, submitter = $9, phase = $10, cluster = $11, began_at = $13, ended_at = $14, job_uid = $15`,
		db.manager, run.Namespace, run.Name, entry.NamespaceUID, entry.Unlisted, string(text), run.Spec.Source.Name, run.FromReport(),
		run.Status.User, run.Status.Phase, run.Status.Cluster, run.Spec.Source.CreatedAt.Unix(), extent.From.Unix(), extent.To.Unix(), run.Spec.Source.UID)
	return err
}

// resolveTwins keeps a run from counting twice if one hub saw its job, and another made it from a report.
// The first record is the better. The result is true if this one is the second.
func (db *DB) resolveTwins(ctx context.Context, tx *sql.Tx, run *v1alpha1.MLRun) (isTwin bool, err error) {
	if len(run.Status.Attempts) == 0 {
		return false, nil
	}
	var twins []string
	for other, err := range scanRuns(ctx, tx,
		"SELECT run FROM runs WHERE manager = $1 AND namespace = $2 AND job = $3 AND ended_at >= $4 AND from_report <> $5 AND name <> $6",
		db.manager, run.Namespace, run.Spec.Source.Name, run.Spec.Source.CreatedAt.Unix(), run.FromReport(), run.Name) {
		if err != nil {
			return false, err
		} else if shareACopy(run, other) {
			twins = append(twins, other.Name)
		}
	}
	if run.FromReport() {
		return twins != nil, nil
	}
	for _, name := range twins {
		if _, err := tx.ExecContext(ctx, "DELETE FROM runs WHERE manager = $1 AND namespace = $2 AND name = $3", db.manager, run.Namespace, name); err != nil {
			return false, err
		}
	}
	return false, nil
}

func decode(text string) (*v1alpha1.MLRun, error) {
	run := &v1alpha1.MLRun{}
	if err := json.Unmarshal([]byte(text), run); err != nil {
		return nil, &FaultError{Kind: Corrupt, Err: fmt.Errorf("a run cannot be read: %w", err)}
	}
	return run, nil
}

// Expire deletes one batch of the runs that ended before a time, and reports whether there are more.
// That time then no longer counts as covered, even if the retention is raised again.
func (db *DB) Expire(ctx context.Context, before time.Time) (more bool, err error) {
	err = db.write(ctx, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `
			DELETE FROM runs WHERE manager = $1 AND (namespace, name) IN
				(SELECT namespace, name FROM runs WHERE manager = $1 AND ended_at < $2 LIMIT $3)`, db.manager, before.Unix(), batchSize)
		if err != nil {
			return err
		}
		deleted, err := result.RowsAffected()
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
