package ui

import (
	"errors"
	"net/url"
	"strings"
	"testing"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

func ask(t *testing.T, x *index, address string) (r results) {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	x.read(func(runs []*summary) { r = parseSearch(parsed.Query()).run(runs) })
	return r
}

func (r results) names() string {
	var names []string
	for _, row := range r.Rows {
		names = append(names, strings.TrimPrefix(row.Name, "run-"))
	}
	return strings.Join(names, " ")
}

func TestSearch(t *testing.T) {
	moved, other, future := queuedRun(2), queuedRun(3), queuedRun(4)
	moved.Status = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Cluster: "b", Queue: "Fleet", Attempts: []v1alpha1.Attempt{{Cluster: "a", Stray: true}, {Cluster: "b"}}}
	other.Namespace, future.Status.Phase = "speech", "Migrating"
	x := indexOf(other, queuedRun(1), future, moved)
	for address, want := range map[string]string{
		"/": "4 3 2 1", "/?q=FLEET+stray": "2", "/?q=fleet+speech": "", "/?q=has:problem": "2", "/?phase=Queued": "3 1", "/?phase=Migrating": "4",
		"/?cluster=b": "2", "/?cluster=a": "2", "/?namespace=vision&phase=Queued": "1", "/?from=nonsense": "4 3 2 1", "/?from=0.gone": "4 3 2 1",
	} {
		same(t, address, ask(t, x, address).names(), want)
	}

	r := ask(t, x, "/?namespace=vision&phase=Running")
	same(t, "counts", []phaseCount{r.Phases[0], r.Phases[len(r.Phases)-1]}, []phaseCount{{v1alpha1.PhaseQueued, 1}, {"Migrating", 1}})
	same(t, "namespaces", r.Namespaces, []string{"speech", "vision"})
	same(t, "clusters", ask(t, x, "/?cluster=gone").Clusters, []string{"b", "gone"})
}

func TestPagesOfManyRuns(t *testing.T) {
	x := indexOf()
	for n := range 100_000 {
		x.apply(query.Event{Kind: query.Changed, Run: queuedRun(n)})
	}
	first := ask(t, x, "/?phase=Queued")
	same(t, "the first page", []int{first.First, first.Last, first.Matches, len(first.Rows)}, []int{1, 50, 100_000, 50})
	same(t, "its link back", first.Newer, "")

	x.apply(query.Event{Kind: query.Changed, Run: queuedRun(100_000)})
	second := ask(t, x, first.Older)
	same(t, "the second page, after a submission", second.Rows[0].Name, "run-99949")
	same(t, "it keeps the filter", strings.Contains(second.Older, "phase=Queued"), true)
	same(t, "the page before", ask(t, x, second.Newer).names(), first.names())
}

func TestIndexFollowsEvents(t *testing.T) {
	x, changed := indexOf(queuedRun(1), queuedRun(2), queuedRun(3)), queuedRun(1)
	changed.Status.Message = strings.Repeat("é", 1000)
	for _, event := range []query.Event{
		{Kind: query.Left, Run: queuedRun(2)}, {Kind: query.Changed, Run: queuedRun(2)}, {Kind: query.Deleted, Run: queuedRun(3)}, {Kind: query.Changed, Run: changed},
	} {
		x.apply(event)
	}
	r := ask(t, x, "/")
	same(t, "runs", r.names(), "2 1")
	same(t, "message", r.Rows[1].Message, strings.Repeat("é", messageLength)+"…")

	same(t, "refusals that are news", []bool{x.refuse(errors.New("no")), x.refuse(errors.New("no"))}, []bool{true, false})
	same(t, "runs after a refusal", ask(t, x, "/").names(), "")
}
