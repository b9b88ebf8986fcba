package history

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
)

// Query selects runs. A field that is zero selects all.
type Query struct {
	Namespace string
	// NamespaceUID leaves out the runs of any other namespace that has had the name.
	NamespaceUID types.UID
	// Name is a run's, and Job that of its job. Job can be a prefix, as in an api.Filter.
	Name, Job string
	JobUID    types.UID
	// Users has the empty name for runs whose submitter is unknown.
	Users   []string
	Phases  []v1alpha1.Phase
	Cluster string
	// Window selects the runs that it overlaps. Either end may be zero.
	Window model.Span
	// With a Limit, runs come newest first, from the one after After. Without, they come in no order.
	Limit int
	After Position

	// The remaining fields are set within this package, to make the query quick.

	// folder selects the runs of one folder. If folder.From is zero, it selects all the folders that close at folder.To.
	folder model.Span
	// submitted selects the runs that were submitted within this span. Either end may be zero.
	submitted model.Span
	// commonPrefix is true if so many jobs' names begin with Job that it is quicker to look among the newest.
	commonPrefix bool
}

// picksRuns reports whether the query leaves out any run of its namespace and window.
func (q Query) picksRuns() bool {
	return q.Name != "" || q.Job != "" || q.JobUID != "" || len(q.Users) > 0 || len(q.Phases) > 0 || q.Cluster != ""
}

// Position is a run's place in the order of a list.
type Position struct {
	CreatedAt       int64
	Namespace, Name string
}

// PositionOf returns a run's position.
func PositionOf(run *v1alpha1.MLRun) Position {
	return Position{run.Spec.Source.CreatedAt.Unix(), run.Namespace, run.Name}
}

// statement builds a query whose values are all parameters.
type statement struct {
	text strings.Builder
	args []any
}

// add takes SQL with a %s for each value.
func (s *statement) add(format string, values ...any) {
	var placeholders []any
	for _, value := range values {
		s.args = append(s.args, value)
		placeholders = append(placeholders, fmt.Sprint("$", len(s.args)))
	}
	fmt.Fprintf(&s.text, " "+format, placeholders...)
}

// oneOf adds a condition on a column, unless there are no values.
func oneOf[T ~string](s *statement, column string, values ...T) {
	for i, value := range values {
		if i == 0 {
			s.add("AND "+column+" IN (%s", string(value))
		} else {
			s.add(", %s", string(value))
		}
	}
	if len(values) > 0 {
		s.add(")")
	}
}

// recordColumn is the SQL that fetches the whole packed run for a row of the table runs.
const recordColumn = "(SELECT run FROM records WHERE records.manager = runs.manager AND records.namespace = runs.namespace AND records.name = runs.name)"

// index names an index on the table runs.
type index string

const (
	byName      index = ""
	byAge       index = "runs_by_age"
	byNamespace index = "runs_by_namespace"
	bySubmitter index = "runs_by_submitter"
	byJob       index = "runs_by_job"
	byJobName   index = "runs_by_job_name"
	byJobUID    index = "runs_by_job_uid"
	byEnd       index = "runs_by_end"
	byFolder    index = "runs_by_folder"
)

// index chooses the index that keeps the query fast however large the history grows. SQLite keeps no statistics from
// which it could choose by itself.
func (q Query) index() index {
	_, isPrefix := api.JobPrefix(q.Job)
	switch {
	case q.Name != "" && q.Namespace != "":
		return byName
	case q.JobUID != "":
		return byJobUID
	case q.Job != "" && !isPrefix && q.Namespace != "" && !q.Window.From.IsZero():
		return byJob
	case q.Job != "" && !q.commonPrefix:
		return byJobName
	case !q.folder.To.IsZero():
		return byFolder
	case !q.Window.From.IsZero() && q.submitted.From.IsZero():
		return byEnd
	case len(q.Users) == 1:
		return bySubmitter
	case q.Namespace != "":
		return byNamespace
	}
	return byAge
}

// age returns the SQL expression that orders a list. PostgreSQL takes no index hints, but "+ 0" keeps it from walking
// all runs by age in the hope of an early match.
func (q Query) age() string {
	_, isPrefix := api.JobPrefix(q.Job)
	if index := q.index(); index == byAge || index == byNamespace || index == bySubmitter || index == byJobName && !isPrefix {
		return "created_at"
	}
	return "created_at + 0"
}

func (q Query) newestFirst() string { return q.age() + " DESC, namespace DESC, name DESC" }

// selecting returns the statement for some columns of the runs that a query selects, in no order.
func (db *DB) selecting(columns string, q Query) *statement {
	s := &statement{}
	if s.add("SELECT " + columns + " FROM runs"); q.index() != byName && !db.isPostgres() {
		s.add("INDEXED BY " + string(q.index()))
	}
	s.add("WHERE manager = %s", db.key)
	for _, term := range [][2]string{{"namespace", q.Namespace}, {"namespace_uid", string(q.NamespaceUID)}, {"name", q.Name}, {"job_uid", string(q.JobUID)}, {"cluster", q.Cluster}} {
		if column, value := term[0], term[1]; value != "" {
			s.add("AND "+column+" = %s", value)
		}
	}
	if prefix, isPrefix := api.JobPrefix(q.Job); isPrefix && prefix != "" {
		s.add("AND job_bytes >= %s AND job_bytes < %s", []byte(prefix), append([]byte(prefix), 0xff))
	} else if q.index() == byJob {
		s.add("AND job = %s", q.Job)
	} else if !isPrefix && q.Job != "" {
		s.add("AND job_bytes = %s", []byte(q.Job))
	}
	oneOf(s, "submitter", q.Users...)
	oneOf(s, "phase", q.Phases...)
	bound := func(condition string, t time.Time) {
		if !t.IsZero() {
			s.add("AND "+condition+" %s", t.Unix())
		}
	}
	bound("closes_at =", q.folder.To)
	bound("opens_at =", q.folder.From)
	bound("ended_at >=", q.Window.From)
	bound(q.age()+" >=", q.submitted.From)
	bound(q.age()+" <", q.submitted.To)
	if !q.Window.To.IsZero() {
		bound("began_at <", q.Window.To.Add(time.Second-1))
	}
	if q.After != (Position{}) {
		s.add("AND "+q.age()+" <= %s AND ("+q.age()+", namespace, name) < (%s, %s, %s)", q.After.CreatedAt, q.After.CreatedAt, q.After.Namespace, q.After.Name)
	}
	return s
}

const (
	// maxSorted is the most runs with a job prefix that a query sorts. If more match, scanning the newest runs fills a
	// page sooner.
	maxSorted = 5000
	// maxHeadStart is how long before its submission a run can seem to begin, by a worker's wrong clock.
	maxHeadStart = 24 * time.Hour
)

// stages splits a list query into queries that are each quick. Each stage's runs are newer than the next stage's.
func (db *DB) stages(ctx context.Context, q Query) ([]Query, error) {
	if _, isPrefix := api.JobPrefix(q.Job); isPrefix {
		s := db.selecting("1", Query{Namespace: q.Namespace, Job: q.Job})
		if err := db.sql.QueryRowContext(ctx, fmt.Sprintf("SELECT count(*) = %d FROM (%s LIMIT %[1]d) AS first", maxSorted, &s.text), s.args...).Scan(&q.commonPrefix); err != nil {
			return nil, db.explain(err)
		}
	}
	if len(q.Phases) > 0 && !slices.ContainsFunc(q.Phases, v1alpha1.Phase.Final) {
		q.folder.To = model.Never()
	}
	if !q.Window.To.IsZero() {
		q.submitted.To = q.Window.To.Add(maxHeadStart)
	}
	if q.index() != byEnd {
		return []Query{q}, nil
	}
	// Runs submitted in the window come in order from an index. The few older runs that last into the window have to be sorted.
	within, before := q, q
	within.submitted.From, before.submitted.To = q.Window.From, q.Window.From
	return []Query{within, before}, nil
}

// inOrder yields the rows of a query's stages, newest first, until there are as many as its Limit.
func inOrder[T any](ctx context.Context, db *DB, q Query, rows func(stage Query) iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		stages, err := db.stages(ctx, q)
		if err != nil {
			var none T
			yield(none, err)
		}
		left := q.Limit
		for _, stage := range stages {
			stage.Limit = left
			for item, err := range rows(stage) {
				if left--; !yield(item, err) || err != nil || left == 0 {
					return
				}
			}
		}
	}
}
