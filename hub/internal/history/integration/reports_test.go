package integration

import (
	stdcmp "cmp"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// variedRuns are seeded, and begin within so many hours. A fifth of them go on.
func variedRuns(count, hours int) (entries []history.Entry) {
	dice := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
	for n := range count {
		from := dice.IntN(hours)
		entries = append(entries, ran(fmt.Sprint(pick("vit", "llm"), "-", n), from, from+dice.IntN(10)-2, func(e *history.Entry) {
			status, a := &e.Run.Status, &e.Run.Status.Attempts[0]
			e.Run.Namespace, status.User, status.Cluster = pick("team", "other"), pick("", "ada", "a%a", "zoe"), pick("a", "b")
			status.Labels, status.CanonicalAttempt = map[string]string{"team": pick("eyes", "ears")}, 1
			status.PodSets = []v1alpha1.PodSet{{Name: "w", Pods: 1 + dice.Int64N(4), Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: pick("h100", "l4"), PerPod: 2}}}
			if a.Cluster, a.StartedAt, a.ReadyAt = status.Cluster, a.CreatedAt, a.CreatedAt; n%4 == 0 && a.EndedAt != nil {
				status.Phase, a.Interruptions = v1alpha1.PhaseFailed, []v1alpha1.Interruption{{ID: "1", At: *a.EndedAt, Cause: v1alpha1.CauseOutOfMemory}}
			}
		}))
	}
	return entries
}

// reports holds what SQL and the stored sheets answer against what the runs themselves do.
func reports(t *testing.T, empty backend) {
	db, entries, now := open(t, empty(t), "manager"), variedRuns(120, 30), at(50)
	file(t, db, entries...)
	live := func(run *v1alpha1.MLRun) *usage.Sheet {
		return usage.SheetOf(run, now, func(string) time.Time { return now })
	}

	queries := []string{"", "q=vit+7", "q=vit-1*", "q=vit-1*+llm", "q=vit-*+vit-2*", "job=llm-*", "phase=Running", "q=a%25a", "q=_", "q=outofmemory+h100", "q=is:live", "cluster=a&phase=Failed", "namespace=team", "labelSelector=team%3Deyes", "group=accelerator%3Dl4"}
	for _, column := range search.Columns() {
		queries = append(queries, "sort="+string(column), "sort=-"+string(column))
	}
	for _, query := range queries {
		for cursor, more := "", true; more; more = cursor != "" {
			values, _ := url.ParseQuery(query + "&from=2026-03-01T05:00:00Z&cursor=" + cursor)
			wanted, err := search.Parse(values)
			must(t, err)
			var cards []*search.Card
			for _, e := range entries {
				if sieve := wanted.Sieve(now); sieve == nil || sieve(live(e.Run)) {
					cards = append(cards, search.CardOf(e.Run))
				}
			}
			got, err := db.Search(t.Context(), history.Query{Namespace: wanted.Namespace, Job: wanted.Job, Window: wanted.Window}, wanted, now, live)
			must(t, err)
			if diff := cmp.Diff(wanted.Among(slices.Values(cards), now), got, cmpopts.IgnoreUnexported(search.Counts{})); diff != "" || (len(got.Items) == 0) != (query == "q=_" || query == "q=vit-1*+llm") {
				t.Fatalf("%s after %q has %d runs (-want +got):\n%s", query, cursor, len(got.Items), diff)
			}
			cursor = got.Next
		}
	}

	by, err := usage.ParseGrouping("day,label:team,accelerator,cause")
	must(t, err)
	stored := usage.Tally{Window: model.Span{From: at(5), To: at(28)}, By: by, Zone: time.UTC, Now: now}
	fresh := stored
	for sheet, err := range db.Sheets(t.Context(), history.Query{Window: stored.Window}, live) {
		must(t, err)
		stored.Add(sheet)
	}
	for _, e := range entries {
		fresh.Add(live(e.Run))
	}
	want(t, "the usage", stored.Report(), fresh.Report())
	want(t, "it has hours", stored.Report().Total.AcceleratorHours > 0, true)
}

// lists pages through the runs of a query, whichever way it takes, and expects those that its filter matches.
func lists(t *testing.T, empty backend) {
	db, entries := open(t, empty(t), "manager"), variedRuns(150, 60)
	file(t, db, entries...)
	slices.SortFunc(entries, func(a, b history.Entry) int {
		return stdcmp.Or(b.Run.Spec.Source.CreatedAt.Compare(a.Run.Spec.Source.CreatedAt.Time), stdcmp.Compare(b.Run.Namespace, a.Run.Namespace), stdcmp.Compare(b.Run.Name, a.Run.Name))
	})
	window := model.Span{From: at(20), To: at(40)}
	for _, filter := range []api.Filter{
		{Window: window}, {Window: window, Namespace: "team"}, {Window: window, Users: []string{"ada"}}, {Job: "vit-1*"}, {Job: "*", Window: window},
		{Job: "llm-*", Namespace: "other", Window: window}, {Job: entries[70].Run.Spec.Source.Name}, {Phases: []v1alpha1.Phase{v1alpha1.PhaseRunning}},
	} {
		var got, expected []string
		for _, e := range entries {
			if filter.Matches(e.Run) && (filter.Namespace == "" || filter.Namespace == e.Run.Namespace) {
				expected = append(expected, e.Run.Name)
			}
		}
		q := history.Query{Namespace: filter.Namespace, Job: filter.Job, Users: filter.Users, Phases: filter.Phases, Window: filter.Window, Limit: 7}
		for before := 0; before == 0 || len(got) == before; before += q.Limit {
			for run, err := range db.Runs(t.Context(), q) {
				must(t, err)
				got, q.After = append(got, run.Name), history.PositionOf(run)
			}
		}
		want(t, fmt.Sprintf("%+v", filter), got, expected)
		want(t, "there are some", len(got) > 0, true)
	}
}
