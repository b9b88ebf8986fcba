package history

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// Reports is what a history answers about many runs at once. A DB is one.
type Reports interface {
	Sheets(context.Context, Query, LiveSheet) iter.Seq2[*usage.Sheet, error]
	Search(ctx context.Context, scope Query, wanted search.Search, now time.Time, live LiveSheet) (*search.Listing, error)
	Namespaces(ctx context.Context, most int) ([]string, error)
}

// hit is a run that a search has found.
type hit struct {
	types.NamespacedName
	phase           v1alpha1.Phase
	cluster, tokens string
}

// finder runs one search. The scope has all of its filter but the phases and the cluster.
type finder struct {
	*DB
	search.Search
	scope Query
	now   time.Time
	live  LiveSheet
}

// Search returns one page.
func (db *DB) Search(ctx context.Context, scope Query, wanted search.Search, now time.Time, live LiveSheet) (*search.Listing, error) {
	scope.Phases, scope.Cluster = nil, ""
	f, counts := finder{db, wanted, scope, now, live}, search.NewCounts()
	names, err := f.page(ctx)
	if err != nil {
		return nil, err
	}
	var rows []search.Summary
	for _, name := range names {
		for run, err := range db.Runs(ctx, Query{Namespace: name.Namespace, Name: name.Name}) {
			if err != nil {
				return nil, err
			}
			rows = append(rows, search.CardOf(run).Summary)
		}
	}
	if wanted.Limit == search.PageSize {
		for found, err := range f.hits(ctx, scope, "", search.MaxCounted+1) {
			if err != nil {
				return nil, err
			}
			counts.Add(found.phase, found.cluster, found.Namespace, found.tokens)
		}
	}
	return wanted.Page(rows, counts), nil
}

// page returns one more than the search's limit, if there are more.
func (f finder) page(ctx context.Context) (names []types.NamespacedName, err error) {
	q, order, skip := f.scope, newestFirst, 0
	if q.Phases = f.Phases; f.Order != search.Newest() {
		order, skip = f.sortKey()+", "+newestFirst, f.After.Rows
	} else if f.After.Rows > 0 {
		q.After = Position{f.After.SubmittedAt, f.After.Namespace, f.After.Name}
	}
	for found, err := range f.hits(ctx, q, order, skip+f.Limit+1) {
		if err != nil {
			return nil, err
		} else if skip--; skip < 0 {
			names = append(names, found.NamespacedName)
		}
	}
	return names, nil
}

func (f finder) sortKey() string {
	return map[search.Column]string{
		search.BySubmitted: "created_at", search.ByJob: "job", search.ByKind: "kind", search.ByUser: "submitter", search.ByPhase: "phase",
		search.ByCause: "cause", search.ByCluster: "cluster", search.ByAccelerators: "accelerators",
		search.ByDuration: fmt.Sprintf("coalesce(coalesce(finished_at, %d) - started_at, 0)", f.now.Unix()),
	}[f.Order.Column] + map[bool]string{true: " DESC"}[f.Order.Descending]
}

// hits yields the first matches in an order, which may be empty.
func (f finder) hits(ctx context.Context, q Query, order string, most int) iter.Seq2[hit, error] {
	sieve, sheet := f.Sieve(f.now), "NULL, NULL"
	if sieve != nil {
		sheet = sheetColumns
	}
	s := f.selecting("namespace, name, phase, cluster, tokens, "+sheet, q)
	if f.addText(s); order != "" {
		s.add("ORDER BY " + order)
	}
	if sieve == nil {
		s.add("LIMIT %s", most)
	}
	rows := rowsOf(ctx, f.DB, s, func(rows *sql.Rows) (*hit, error) {
		var (
			found           hit
			settled, record sql.RawBytes
		)
		if err := rows.Scan(&found.Namespace, &found.Name, &found.phase, &found.cluster, &found.tokens, &settled, &record); err != nil || sieve == nil {
			return &found, err
		}
		sheet, err := f.codec.unpackSheet(settled, record, f.live)
		if err != nil || !sieve(sheet) {
			return nil, err
		}
		return &found, nil
	})
	return func(yield func(hit, error) bool) {
		for found, err := range rows {
			if found == nil && err == nil {
				continue
			} else if most--; !yield(ptr.Deref(found, hit{}), err) || most == 0 {
				return
			}
		}
	}
}

func (f finder) addText(s *statement) {
	const has = ` LIKE %s ESCAPE '!'`
	anywhere := func(text string) string {
		return "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(text) + "%"
	}
	if f.Cluster != "" {
		s.add("AND (cluster = %s OR tokens"+has+")", f.Cluster, anywhere(" "+search.OpenOnToken(f.Cluster)+" "))
	}
	for _, term := range f.Terms() {
		if term.InWords == search.IsLive {
			s.add("AND ended_at = %s", model.Never().Unix()) // The same, by an index.
			continue
		}
		s.add("AND (FALSE")
		for _, part := range [][2]string{{"job", term.InJob}, {"words", term.InWords}, {"tokens", term.InTokens}} {
			if column, text := part[0], part[1]; text != "" {
				s.add("OR "+column+has, anywhere(text))
			}
		}
		s.add(")")
	}
}

// Namespaces returns the first that have runs, by name. It steps from each to the next in the index.
func (db *DB) Namespaces(ctx context.Context, most int) (names []string, err error) {
	for last := (sql.NullString{}); len(names) < most; names = append(names, last.String) {
		if err := db.sql.QueryRowContext(ctx, "SELECT min(namespace) FROM runs WHERE manager = $1 AND namespace > $2", db.manager, last.String).Scan(&last); err != nil || !last.Valid {
			return names, db.explain(err)
		}
	}
	return names, nil
}
