package history

import (
	"bytes"
	"context"
	"database/sql"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/pack"
	"runhub.dev/runhub/internal/model"
)

// batchSize keeps a transaction to a fraction of a second, so that other writers get their turn.
const batchSize = 200

// File merges entries into the history, and notes the spans that are now covered. It does all or
// nothing, and writes only what has changed.
func (db *DB) File(ctx context.Context, entries []Entry, covered model.Spans, now time.Time) error {
	return db.write(ctx, func(tx *writer) error {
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

// filed is what the database has of a run. It is zero for a new run.
type filed struct {
	namespace types.UID
	unlisted  bool
	version   string
	digests   digests
	folder    model.Span
	record    []byte
}

func (db *DB) lookUp(ctx context.Context, tx *writer, name types.NamespacedName) (filed, error) {
	found, err := collect(scan(ctx, tx, func(rows *sql.Rows) (was filed, err error) {
		var opensAt, closesAt int64
		err = rows.Scan(&was.namespace, &was.unlisted, &was.version, &was.digests.summed, &was.digests.held, &opensAt, &closesAt, &was.record)
		was.folder = spanOf(opensAt, closesAt)
		return was, err
	}, `SELECT namespace_uid, unlisted, version, summed, held, opens_at, closes_at, run FROM runs JOIN records USING (manager, namespace, name)
		WHERE manager = $1 AND namespace = $2 AND name = $3`, db.key, name.Namespace, name.Name))
	return append(found, filed{})[0], err
}

func (db *DB) fileOne(ctx context.Context, tx *writer, entry Entry, now time.Time) error {
	was, err := db.lookUp(ctx, tx, entry.Name())
	// Skip a version that is already filed, since a hub that starts hands in every MLRun again.
	if err != nil || was.version == versionOf(entry.Run) && !was.unlisted && !entry.Unlisted && was.namespace == entry.NamespaceUID {
		return err
	}
	var (
		stored     *v1alpha1.MLRun
		storedText []byte
	)
	if was.record != nil {
		if storedText, err = db.packer.Expand(was.record); err == nil {
			stored, err = pack.Unmarshal(storedText)
		}
		if err != nil {
			return corrupt(err)
		}
		entry = Merge(Entry{stored, was.namespace, was.unlisted}, entry, now)
	} else if err := tx.exec(ctx, "INSERT INTO managers (id, uid) VALUES ($1, $2) ON CONFLICT DO NOTHING", db.key, db.manager); err != nil {
		return err
	}
	text, err := textOf(entry.Run)
	if err != nil || bytes.Equal(text, storedText) && entry.NamespaceUID == was.namespace {
		return err
	}
	if stored == nil || !sameCopies(stored, entry.Run) {
		if isTwin, err := db.resolveTwins(ctx, tx, entry.Run); err != nil || isTwin {
			return err
		}
	}
	if entry.NamespaceUID != was.namespace {
		was.digests.summed = 0 // Force a write, since Rebind changes a row without changing its digest.
	}
	return db.replace(ctx, tx, was, db.rowsOf(entry, text), entry.Name())
}

// replace writes those of a run's rows that have changed.
func (db *DB) replace(ctx context.Context, tx *writer, was filed, rows Rows, name types.NamespacedName) error {
	const upsert = " ON CONFLICT (manager, namespace, name) DO UPDATE SET "
	if err := tx.exec(ctx, RecordsTable.Insert()+upsert+"unlisted = $4, version = $5, summed = $6, held = $7, run = $8", rows.Record...); err != nil {
		return err
	}
	if rows.digests.summed != was.digests.summed {
		if err := tx.exec(ctx, RunsTable.Insert()+upsert+`namespace_uid = $7, job_uid = $8, kind = $9, from_report = $10, submitter = $11, phase = $12,
			cause = $13, cluster = $14, accelerators = $15, began_at = $16, ended_at = $17, opens_at = $18, closes_at = $19, started_at = $20,
			finished_at = $21, words = $22, tokens = $23, sheet = $24`, rows.Run...); err != nil {
			return err
		}
		if err := db.touchFolders(ctx, tx, was.folder, rows.folder); err != nil {
			return err
		}
	}
	if rows.digests.held == was.digests.held {
		return nil
	}
	err := db.deleteFrom(ctx, tx, "holdings", name)
	for i := 0; i < len(rows.Holdings) && err == nil; i++ {
		err = tx.exec(ctx, HoldingsTable.Insert(), rows.Holdings[i]...)
	}
	return err
}

func (db *DB) deleteFrom(ctx context.Context, tx *writer, table string, name types.NamespacedName) error {
	return tx.exec(ctx, "DELETE FROM "+table+" WHERE manager = $1 AND namespace = $2 AND name = $3", db.key, name.Namespace, name.Name)
}

func (db *DB) deleteRun(ctx context.Context, tx *writer, name types.NamespacedName) error {
	was, err := db.lookUp(ctx, tx, name)
	for _, table := range []string{"runs", "records", "holdings"} {
		if err == nil {
			err = db.deleteFrom(ctx, tx, table, name)
		}
	}
	if err != nil {
		return err
	}
	return db.touchFolders(ctx, tx, was.folder)
}

// sameCopies reports whether two versions of a run have the same copies and origin, so that resolveTwins need not look again.
func sameCopies(earlier, later *v1alpha1.MLRun) bool {
	return earlier.FromReport() == later.FromReport() &&
		slices.EqualFunc(earlier.Status.Attempts, later.Status.Attempts, func(was, is v1alpha1.Attempt) bool { return was.UID == is.UID })
}

// resolveTwins keeps a run from counting twice if one hub saw its job, and another hub made a record from a spoke's
// report. The record from the job wins: its twins are deleted. isTwin is true if run is such a twin, and must not be
// filed.
func (db *DB) resolveTwins(ctx context.Context, tx *writer, run *v1alpha1.MLRun) (isTwin bool, err error) {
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
		if err := db.deleteRun(ctx, tx, types.NamespacedName{Namespace: run.Namespace, Name: name}); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Expire deletes one batch of the runs that ended before a time, and reports whether there are more.
// That time then no longer counts as covered, even if the retention is raised again.
func (db *DB) Expire(ctx context.Context, before time.Time) (more bool, err error) {
	err = db.write(ctx, func(tx *writer) error {
		due, err := collect(scan(ctx, tx, readName, "SELECT namespace, name FROM runs WHERE manager = $1 AND ended_at < $2 LIMIT $3", db.key, before.Unix(), batchSize))
		if more = len(due) == batchSize; err != nil || len(due) == 0 {
			return err
		}
		for _, name := range due {
			if err := db.deleteRun(ctx, tx, name); err != nil {
				return err
			}
		}
		if _, err := tx.ExecContext(ctx, "DELETE FROM copy_nodes WHERE manager = $1 AND ended_at < $2", db.key, before.Unix()); err != nil {
			return err
		}
		return db.raiseHorizon(ctx, tx, before)
	})
	return more, err
}

func (db *DB) raiseHorizon(ctx context.Context, tx *writer, before time.Time) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO horizons (manager, expired_before) VALUES ($1, $2)
		ON CONFLICT (manager) DO UPDATE SET expired_before = excluded.expired_before WHERE excluded.expired_before > horizons.expired_before`,
		db.manager, before.Unix())
	return err
}

// Rebind gives the runs of one namespace to a later one of the same name.
func (db *DB) Rebind(ctx context.Context, namespace string, from, to types.UID) error {
	return db.write(ctx, func(tx *writer) error {
		if err := tx.exec(ctx, "UPDATE runs SET namespace_uid = $1 WHERE manager = $2 AND namespace = $3 AND namespace_uid = $4", to, db.key, namespace, from); err != nil {
			return err
		}
		return tx.exec(ctx, "UPDATE folders SET "+outdated+" WHERE manager = $1", db.key)
	})
}
