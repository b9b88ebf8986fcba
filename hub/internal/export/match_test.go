package export

import (
	"fmt"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestSharedRunID(t *testing.T) {
	track, gone := stored(tracked, "id-1"), evicted(10)
	for name, c := range map[string]struct {
		edits []edit
		// want has, for each attempt of each MLRun, whether it yields.
		want []bool
	}{
		"within one MLRun":           {[]edit{track, gone, dispatched(10, "id-1")}, []bool{true, false}},
		"of three":                   {[]edit{gone, dispatched(10, "id-1"), gone, dispatched(10, "id-1")}, []bool{true, true, false}},
		"other IDs":                  {[]edit{track, gone, dispatched(11, "id-2")}, []bool{false, false}},
		"one ID in two projects":     {[]edit{track, gone, dispatched(10, "id-1"), onWorkerB}, []bool{false, false}},
		"by adoption":                {[]edit{track, dispatched(30, "id-2"), stored(claimed, "id-1")}, []bool{true, false}},
		"a closed one stays closed":  {[]edit{gone, closedFor(superseded), dispatched(10, "id-1")}, []bool{false, false}},
		"inferred ones have no ID":   {[]edit{inferred, gone, dispatched(10, ""), inferred}, []bool{false, false}},
		"across two MLRuns":          {[]edit{track, gone, recreated(1)}, []bool{true, false}},
		"the other is older":         {[]edit{recreated(-1, track, gone)}, []bool{false, true}},
		"in one second, by survival": {[]edit{recreated(0, gone)}, []bool{false, true}},
		"a tie has one owner":        {[]edit{gone, recreated(0, gone)}, []bool{true, false}},
		"not to one that yielded":    {[]edit{track, gone, recreated(1, stored(shared, "id-1"))}, []bool{false, false}},
		"not to an unselected one":   {[]edit{track, gone, recreated(1), unselected}, []bool{false, false}},
		"not to one being deleted":   {[]edit{track, gone, recreated(1, deletedAt(50))}, []bool{false, false}},
		"not to a blocked one":       {[]edit{track, gone, dispatched(10, "id-1"), allowing("proj-b")}, []bool{false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			var got []bool
			s := scenario(c.edits...)
			for run, a := range s.attempts() {
				of := s
				of.run = run
				got = append(got, of.goalFor(a).aim == yield)
			}
			expect(t, "yields", got, c.want)
		})
	}
}

func TestFits(t *testing.T) {
	type workload = mldiag.Workload
	createdAt := func(seconds int) func(*workload) { return func(w *workload) { w.CreatedAt = at(seconds) } }
	for name, c := range map[string]struct {
		edits  []edit
		change func(*workload)
		want   bool
	}{
		"the same copy":           {want: true},
		"project number":          {change: func(w *workload) { w.Cluster.Project = "1234" }, want: true},
		"another project":         {change: func(w *workload) { w.Cluster.Project = "proj-b" }},
		"another cluster":         {change: func(w *workload) { w.Cluster.Name = "manager" }},
		"another namespace":       {change: func(w *workload) { w.Namespace = "other" }},
		"another kind":            {change: func(w *workload) { w.Kind = "Job" }},
		"another name":            {change: func(w *workload) { w.Name = "llm-2" }},
		"another copy":            {change: createdAt(11)},
		"inferred, in the window": {edits: []edit{inferred, evicted(50)}, want: true},
		"inferred, skewed clock":  {edits: []edit{inferred}, change: createdAt(-2), want: true},
		"inferred, too early":     {edits: []edit{inferred}, change: createdAt(-3)},
		"inferred, too late":      {edits: []edit{inferred, evicted(50)}, change: createdAt(52)},
		"inferred, a seen copy's": {edits: []edit{evicted(20), dispatched(30, ""), inferred}},
		"inferred, taken":         {edits: []edit{inferred, stored(tracked, "theirs"), dispatched(30, ""), inferred}},
		"inferred, a sibling's":   {edits: []edit{inferred, recreated(5)}},
	} {
		t.Run(name, func(t *testing.T) {
			base, s := scenario(), scenario(c.edits...)
			w := base.workloadOf(base.first())
			if c.change != nil {
				c.change(&w)
			}
			expect(t, "fits", s.fits(s.latest(), inA("").Destination, mldiag.NewRun("theirs", w)), c.want)
		})
	}
}

func TestRunWithoutWorkloadTimeFitsByItsOwn(t *testing.T) {
	s := scenario(finished(50, v1alpha1.PhaseSucceeded))
	for created, want := range map[int]bool{9: false, 10: true, 50: true, 52: false} {
		run := cloudRun(t, "theirs", fmt.Sprintf(
			`{"createTime": %q, "workloadDetails": {"gke": {"cluster": "gke-a", "namespace": "team", "kind": "JobSet", "id": "llm"}}}`, at(created).Format(time.RFC3339)))
		expect(t, fmt.Sprintf("created at %d s", created), s.fits(s.first(), inA("").Destination, run), want)
	}
}

func TestChoose(t *testing.T) {
	for name, c := range map[string]struct {
		edits       []edit
		oldestFirst []string
		want        string
	}{
		"none":                     {},
		"the SDK's ID":             {oldestFirst: []string{"legacy", "id-1"}, want: "id-1"},
		"else the oldest":          {oldestFirst: []string{"z", "a"}, want: "z"},
		"inferred, a unique match": {edits: []edit{inferred}, oldestFirst: []string{"a"}, want: "a"},
		"inferred, no guess":       {edits: []edit{inferred}, oldestFirst: []string{"a", "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			var fitting []*mldiag.Run
			for i, id := range c.oldestFirst {
				fitting = append([]*mldiag.Run{cloudRun(t, id, fmt.Sprintf(`{"createTime": %q}`, at(i).Format(time.RFC3339)))}, fitting...)
			}
			var got string
			if chosen := choose(scenario(c.edits...).first(), fitting); chosen != nil {
				got = chosen.ID()
			}
			expect(t, "chosen", got, c.want)
		})
	}
}
