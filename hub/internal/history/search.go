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

// Reports is the part of a history that answers questions about many runs at once. DB implements it.
type Reports interface {
	Sheets(context.Context, Query, LiveSheet) iter.Seq2[*usage.Sheet, error]
	Bundles(context.Context, Query, *usage.Tally, LiveSheet) iter.Seq2[*usage.Bundle, error]
	RollUp(ctx context.Context, within model.Span, labels usage.Grouping) error
	Search(ctx context.Context, scope Query, wanted search.Search, now time.Time, live LiveSheet) (*search.Listing, error)
	Namespaces(ctx context.Context, most int) ([]string, error)
}

// hit is a run that a search has found.
type hit struct {
	types.NamespacedName
	phase           v1alpha1.Phase
	cluster, tokens string
}

// finder runs one search. Its scope has the search's whole filter, except for the phases and the cluster.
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
	for _, term := range wanted.Terms() { // A job prefix and "is live" can be answered from an index.
		if term.JobPrefix != "" && scope.Job == "" {
			scope.Job = term.JobPrefix + "*"
		} else if term.InWords == search.IsLive {
			scope.folder.To = model.Never()
		}
	}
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
		scope.Limit = search.MaxCounted + 1
		for found, err := range f.newest(ctx, scope) {
			if err != nil {
				return nil, err
			}
			counts.Add(found.phase, found.cluster, found.Namespace, found.tokens)
		}
	}
	return wanted.Page(rows, counts), nil
}

// page returns the names of one page of runs, and one extra name if another page follows.
func (f finder) page(ctx context.Context) (names []types.NamespacedName, err error) {
	q, skip := f.scope, 0
	q.Phases, q.Limit = f.Phases, f.Limit+1
	var hits iter.Seq2[hit, error]
	if f.Order == search.Newest() {
		q.After = Position{f.After.SubmittedAt, f.After.Namespace, f.After.Name}
		hits = f.newest(ctx, q)
	} else {
		skip, q.Limit = f.After.Rows, f.After.Rows+q.Limit
		hits = f.hits(ctx, q, f.sortKey()+", "+q.newestFirst())
	}
	for found, err := range hits {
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

func (f finder) newest(ctx context.Context, q Query) iter.Seq2[hit, error] {
	return inOrder(ctx, f.DB, q, func(stage Query) iter.Seq2[hit, error] { return f.hits(ctx, stage, stage.newestFirst()) })
}

// hits yields the first matches in an order, as many as the query's Limit.
func (f finder) hits(ctx context.Context, q Query, order string) iter.Seq2[hit, error] {
	sieve, sheet, most := f.Sieve(f.now), "NULL, NULL", q.Limit
	if sieve != nil {
		sheet = sheetColumns
	}
	s := f.selecting("namespace, name, phase, cluster, tokens, "+sheet, q)
	f.addText(s)
	if s.add("ORDER BY " + order); sieve == nil {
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
		sheet, err := f.unpackSheet(settled, record, f.live)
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
	literal := strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace
	anywhere := func(text string) string { return "%" + literal(text) + "%" }
	if f.Cluster != "" {
		s.add("AND (cluster = %s OR tokens"+has+")", f.Cluster, anywhere(" "+search.OpenOnToken(f.Cluster)+" "))
	}
	for _, term := range f.Terms() {
		if term.InWords == search.IsLive {
			s.add("AND ended_at = %s", model.Never().Unix())
			continue
		} else if term.JobPrefix != "" {
			s.add("AND job"+has, literal(term.JobPrefix)+"%")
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

// Namespaces returns the namespaces that have runs, sorted by name, up to most of them. It jumps through the index from
// each to the next.
func (db *DB) Namespaces(ctx context.Context, most int) (names []string, err error) {
	for last := (sql.NullString{}); len(names) < most; names = append(names, last.String) {
		if err := db.sql.QueryRowContext(ctx, "SELECT min(namespace) FROM runs WHERE manager = $1 AND namespace > $2", db.key, last.String).Scan(&last); err != nil || !last.Valid {
			return names, db.explain(err)
		}
	}
	return names, nil
}
