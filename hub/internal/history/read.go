package history

import (
	"context"
	"database/sql"
	"iter"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// Runs yields the runs that a query selects.
func (db *DB) Runs(ctx context.Context, q Query) iter.Seq2[*v1alpha1.MLRun, error] {
	runs := func(q Query) iter.Seq2[*v1alpha1.MLRun, error] {
		s := db.selecting(recordColumn, q)
		if q.Limit > 0 {
			s.add("ORDER BY "+q.newestFirst()+" LIMIT %s", q.Limit)
		}
		return rowsOf(ctx, db, s, func(rows *sql.Rows) (*v1alpha1.MLRun, error) {
			var record sql.RawBytes
			if err := rows.Scan(&record); err != nil {
				return nil, err
			}
			return db.unpack(record)
		})
	}
	if q.Limit == 0 {
		return runs(q)
	}
	return inOrder(ctx, db, q, runs)
}

// Sheets yields the usage sheets of the runs that a query selects, in no order.
func (db *DB) Sheets(ctx context.Context, q Query, live LiveSheet) iter.Seq2[*usage.Sheet, error] {
	return rowsOf(ctx, db, db.selecting(sheetColumns, q), func(rows *sql.Rows) (*usage.Sheet, error) { return db.readSheet(rows, live) })
}

func (db *DB) readSheet(rows *sql.Rows, live LiveSheet) (*usage.Sheet, error) {
	var settled, record sql.RawBytes
	if err := rows.Scan(&settled, &record); err != nil {
		return nil, err
	}
	return db.unpackSheet(settled, record, live)
}

// rowsOf is like scan, but turns errors into FaultErrors for callers outside this package.
func rowsOf[T any](ctx context.Context, db *DB, s *statement, read func(*sql.Rows) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range scan(ctx, db.sql, read, s.text.String(), s.args...) {
			if !yield(item, db.explain(err)) {
				return
			}
		}
	}
}

// Unsettled returns the runs that have not ended, or that still have a live copy. It skips, without unpacking them, the
// runs for which except is true.
func (db *DB) Unsettled(ctx context.Context, except func(types.NamespacedName) bool) (runs []*v1alpha1.MLRun, err error) {
	names, err := collect(scan(ctx, db.sql, readName, "SELECT namespace, name FROM runs WHERE manager = $1 AND ended_at = $2", db.key, model.Never().Unix()))
	if err != nil {
		return nil, db.explain(err)
	}
	for _, name := range slices.DeleteFunc(names, except) {
		found, err := collect(db.Runs(ctx, Query{Namespace: name.Namespace, Name: name.Name}))
		if err != nil {
			return nil, err
		}
		runs = append(runs, found...)
	}
	return runs, nil
}

func readName(rows *sql.Rows) (name types.NamespacedName, err error) {
	err = rows.Scan(&name.Namespace, &name.Name)
	return name, err
}

// entries yields the entries that meet SQL conditions, whose parameters begin at $2.
func (db *DB) entries(ctx context.Context, q querier, conditions string, args ...any) iter.Seq2[Entry, error] {
	return scan(ctx, q, func(rows *sql.Rows) (entry Entry, err error) {
		var record []byte
		if err = rows.Scan(&record, &entry.NamespaceUID, &entry.Unlisted); err == nil {
			entry.Run, err = db.unpack(record)
		}
		return entry, err
	}, "SELECT run, namespace_uid, unlisted FROM runs JOIN records USING (manager, namespace, name) WHERE manager = $1 "+conditions, append([]any{db.key}, args...)...)
}

// scan yields each row of a query's result. An error is the last thing that it yields.
func scan[T any](ctx context.Context, q querier, read func(*sql.Rows) (T, error), query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := q.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			if item, err := read(rows); !yield(item, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, err)
		}
	}
}

func collect[T any](items iter.Seq2[T, error]) (all []T, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// Coverage says for which time a history is complete.
type Coverage struct {
	// Spans may overlap. They are in the order of their starts.
	Spans model.Spans `json:"spans"`
	// ExpiredBefore is the time before which runs have been deleted, or zero.
	ExpiredBefore time.Time `json:"expiredBefore,omitzero"`
}

// Coverage returns the coverage that is stored in the database.
func (db *DB) Coverage(ctx context.Context) (Coverage, error) {
	coverage, err := db.coverage(ctx, db.sql)
	return coverage, db.explain(err)
}

func (db *DB) coverage(ctx context.Context, q querier) (coverage Coverage, err error) {
	if coverage.Spans, err = collect(scan(ctx, q, func(rows *sql.Rows) (model.Span, error) {
		var from, to int64
		err := rows.Scan(&from, &to)
		return spanOf(from, to), err
	}, "SELECT began_at, ended_at FROM coverage WHERE manager = $1 ORDER BY began_at", db.manager)); err != nil {
		return coverage, err
	}
	var horizon sql.NullInt64
	if err = q.QueryRowContext(ctx, "SELECT max(expired_before) FROM horizons WHERE manager = $1", db.manager).Scan(&horizon); horizon.Valid {
		coverage.ExpiredBefore = time.Unix(horizon.Int64, 0).UTC()
	}
	return coverage, err
}

// Managers returns every manager that has a history in the database.
func (db *DB) Managers(ctx context.Context) ([]types.UID, error) {
	withRuns := "SELECT manager FROM runs"
	if schema, err := schemaOf(ctx, db.sql); err != nil {
		return nil, db.explain(err)
	} else if schema > 1 {
		withRuns = "SELECT manager FROM unfiled UNION SELECT uid FROM managers"
	}
	managers, err := collect(scan(ctx, db.sql, func(rows *sql.Rows) (manager types.UID, err error) {
		err = rows.Scan(&manager)
		return manager, err
	}, "SELECT manager FROM coverage UNION "+withRuns+" ORDER BY 1"))
	return managers, db.explain(err)
}
