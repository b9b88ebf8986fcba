package history

import (
	"context"
	"database/sql"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// A report over months would read a sheet for each run. So the settled runs are sorted into folders by
// when they began and ended, and each folder that is in the past gets rollups. A report reads the
// rollup of each folder that it takes whole, and the sheets of the others. Both give the same figures.

// In every time zone, a month begins between these offsets from its start in UTC.
const earliestZone, latestZone = -14 * time.Hour, 12 * time.Hour

// outdated is the SQL that discards a folder's rollups, after one of the folder's runs has changed.
const outdated = "version = folders.version + 1, labels = NULL, brief = NULL, detailed = NULL"

// folderOf returns the folder for a run's extent, by widening the extent to the nearest bounds. Each month has three
// bounds: its start in UTC, and in the earliest and latest time zones. A report by months can then use rollups for most
// runs in any time zone, and in UTC for all runs but those that cross a month's end.
func folderOf(extent model.Span) (folder model.Span) {
	around := func(t time.Time) (bounds []time.Time) {
		for month := -1; month <= 2; month++ {
			start := time.Date(t.UTC().Year(), t.UTC().Month()+time.Month(month), 1, 0, 0, 0, 0, time.UTC)
			bounds = append(bounds, start.Add(earliestZone), start, start.Add(latestZone))
		}
		return bounds
	}
	before, after := around(extent.From), around(extent.To)
	folder.From = before[slices.IndexFunc(before, extent.From.Before)-1]
	folder.To = after[slices.IndexFunc(after, func(bound time.Time) bool { return !bound.Before(extent.To) && bound.After(folder.From) })]
	return folder
}

func spanOf(from, to int64) model.Span {
	return model.Span{From: time.Unix(from, 0).UTC(), To: time.Unix(to, 0).UTC()}
}

// touchFolders discards the rollups of folders that runs have entered or left. It skips a folder that is zero, or never closes.
func (db *DB) touchFolders(ctx context.Context, tx *writer, folders ...model.Span) error {
	for _, folder := range folders {
		if folder.To.IsZero() || folder.To.Equal(model.Never()) {
			continue
		}
		if err := tx.exec(ctx, "INSERT INTO folders (manager, closes_at, opens_at, version) VALUES ($1, $2, $3, 1) ON CONFLICT (manager, closes_at, opens_at) DO UPDATE SET "+outdated,
			db.key, folder.To.Unix(), folder.From.Unix()); err != nil {
			return err
		}
	}
	return nil
}

// depth is the level of detail of one of a folder's two rollups. The brief rollup is enough for a bill, and has a tenth
// as many bundles as the detailed one.
type depth struct {
	column string
	keys   usage.Grouping
}

func depthsWith(labels usage.Grouping) []depth {
	brief := append(usage.Grouping{usage.ByQueue}, labels...)
	return []depth{
		{"brief", brief},
		{"detailed", append(usage.Grouping{usage.ByUser, usage.ByKind, usage.ByOutcome, usage.ByCluster, usage.ByFlavor, usage.ByCause}, brief...)},
	}
}

// tenancy is one namespace's part of a rollup. Its bundles are decoded only for those who may read them.
type tenancy struct {
	_ struct{} `cbor:",toarray"`
	tenant
	Bundles []byte
}

type tenant struct {
	Namespace string
	UID       types.UID
}

type folder struct {
	model.Span
	version int64
	// labels names the labels that the folder's rollups are grouped by. It is null if the folder has no rollups.
	labels sql.NullString
}

// folders returns the folders that meet SQL conditions, whose parameters begin at $2.
func (db *DB) folders(ctx context.Context, q querier, conditions string, args ...any) ([]folder, error) {
	return collect(scan(ctx, q, func(rows *sql.Rows) (f folder, err error) {
		var opensAt, closesAt int64
		err = rows.Scan(&opensAt, &closesAt, &f.version, &f.labels)
		f.Span = spanOf(opensAt, closesAt)
		return f, err
	}, "SELECT opens_at, closes_at, version, labels FROM folders WHERE manager = $1 "+conditions, append([]any{db.key}, args...)...))
}

// RollUp makes the missing rollups of the folders that lie within a span, newest first. The rollups can be grouped by
// the given labels.
func (db *DB) RollUp(ctx context.Context, within model.Span, labels usage.Grouping) error {
	due, err := db.folders(ctx, db.sql, "AND opens_at >= $2 AND closes_at <= $3 AND (labels IS NULL OR labels <> $4) ORDER BY closes_at DESC",
		within.From.Unix(), within.To.Unix(), labels.String())
	for i := 0; i < len(due) && err == nil; i++ {
		err = db.rollUp(ctx, due[i], labels)
	}
	return db.explain(err)
}

// rollUp reads a folder without the write lock, so that runs can be filed meanwhile. It stores nothing if the folder
// has changed since.
func (db *DB) rollUp(ctx context.Context, f folder, labels usage.Grouping) error {
	var (
		depths  = depthsWith(labels)
		tenants []tenant
		rollups = map[tenant][]usage.Rollup{}
		s       = db.selecting("namespace, namespace_uid, sheet", Query{folder: f.Span})
	)
	type tenantSheet struct {
		tenant
		*usage.Sheet
	}
	for found, err := range scan(ctx, db.sql, func(rows *sql.Rows) (found tenantSheet, err error) {
		var settled sql.RawBytes
		if err = rows.Scan(&found.tenant.Namespace, &found.UID, &settled); err == nil {
			found.Sheet, err = db.unpackSheet(settled, nil, nil)
		}
		return found, err
	}, s.text.String(), s.args...) {
		if err != nil {
			return err
		}
		if rollups[found.tenant] == nil {
			tenants = append(tenants, found.tenant)
			for _, d := range depths {
				rollups[found.tenant] = append(rollups[found.tenant], usage.Rollup{Span: f.Span, Keys: d.keys})
			}
		}
		for i := range depths {
			rollups[found.tenant][i].Add(found.Sheet)
		}
	}
	columns := make([][]byte, len(depths))
	for i := range depths {
		parts := make([]tenancy, len(tenants))
		for j, t := range tenants {
			parts[j] = tenancy{tenant: t, Bundles: usage.Encode(rollups[t][i].Finish()...)}
		}
		columns[i], _ = cbor.Marshal(parts) // They are only texts and bytes.
	}
	return db.write(ctx, func(tx *writer) error {
		return tx.exec(ctx, "UPDATE folders SET labels = $5, brief = $6, detailed = $7 WHERE manager = $1 AND closes_at = $2 AND opens_at = $3 AND version = $4",
			db.key, f.To.Unix(), f.From.Unix(), f.version, labels.String(), columns[0], columns[1])
	})
}

// Bundles yields what a tally has to add up for a query of its window: rollups where they serve, and else single runs.
func (db *DB) Bundles(ctx context.Context, q Query, tally *usage.Tally, live LiveSheet) iter.Seq2[*usage.Bundle, error] {
	return func(yield func(*usage.Bundle, error) bool) {
		tx, err := db.snapshot(ctx) // A run that settles meanwhile moves to another folder, and must count once.
		if err != nil {
			yield(nil, err)
			return
		}
		defer tx.Rollback() //nolint:errcheck // It has changed nothing.
		parts, err := db.partsOf(ctx, tx, q, tally, live)
		if err != nil {
			yield(nil, db.explain(err))
			return
		}
		for _, part := range parts {
			for bundle, err := range part {
				if !yield(bundle, db.explain(err)) || err != nil {
					return
				}
			}
		}
	}
}

func (db *DB) partsOf(ctx context.Context, tx *sql.Tx, q Query, tally *usage.Tally, live LiveSheet) (parts []iter.Seq2[*usage.Bundle, error], err error) {
	singly := func(folder model.Span) iter.Seq2[*usage.Bundle, error] {
		q := q
		q.folder = folder
		s := db.selecting(sheetColumns, q)
		return scan(ctx, tx, func(rows *sql.Rows) (*usage.Bundle, error) {
			sheet, err := db.readSheet(rows, live)
			return &usage.Bundle{Sheet: sheet, Runs: 1}, err
		}, s.text.String(), s.args...)
	}
	if q.picksRuns() {
		return append(parts, singly(model.Span{})), nil
	}
	folders, err := db.folders(ctx, tx, "AND closes_at >= $2 AND opens_at <= $3 ORDER BY closes_at, opens_at", q.Window.From.Unix(), q.Window.To.Unix())
	for _, f := range folders {
		if column := f.columnFor(tally); column != "" {
			parts = append(parts, db.rolledUp(ctx, tx, f, column, q))
		} else if f.From.Before(q.Window.To) && f.To.After(q.Window.From) {
			parts = append(parts, singly(f.Span))
		}
	}
	return append(parts, singly(model.Span{To: model.Never()})), err
}

// columnFor returns the column of the first rollup that gives a tally the same figures as the folder's runs would, or
// "" if none does.
func (f folder) columnFor(tally *usage.Tally) string {
	if !f.labels.Valid || !tally.TakesWhole(f.Span) {
		return ""
	}
	var labels usage.Grouping
	for key := range strings.SplitSeq(f.labels.String, ",") {
		labels = append(labels, usage.Key(key))
	}
	for _, d := range depthsWith(labels) {
		if !slices.ContainsFunc(tally.Reads(), func(key usage.Key) bool { return !slices.Contains(d.keys, key) }) {
			return d.column
		}
	}
	return ""
}

func (db *DB) rolledUp(ctx context.Context, tx *sql.Tx, f folder, column string, q Query) iter.Seq2[*usage.Bundle, error] {
	return func(yield func(*usage.Bundle, error) bool) {
		var (
			stored []byte
			parts  []tenancy
		)
		err := tx.QueryRowContext(ctx, "SELECT "+column+" FROM folders WHERE manager = $1 AND closes_at = $2 AND opens_at = $3", db.key, f.To.Unix(), f.From.Unix()).Scan(&stored)
		if err == nil {
			err = corrupt(cbor.Unmarshal(stored, &parts))
		}
		for _, part := range parts {
			var bundles []usage.Bundle
			if err == nil && (q.Namespace == "" || part.Namespace == q.Namespace) && (q.NamespaceUID == "" || part.UID == q.NamespaceUID) {
				bundles, err = usage.Decode(part.Bundles)
				err = corrupt(err)
			}
			for i := 0; i < len(bundles) && err == nil; i++ {
				if !yield(&bundles[i], nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}
