package export

import (
	"slices"
	"testing"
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
				got = append(got, of.goalFor(a).intent == yield)
			}
			expect(t, "yields", got, c.want)
		})
	}
}

func TestPassedOn(t *testing.T) {
	next := []edit{stored(tracked, "theirs"), evicted(50), dispatched(60, "id-2")}
	for name, c := range map[string]struct {
		edits       []edit
		stamp, made int
		want        bool
	}{
		"a launch's run, to the next copy": {nil, -20, 30, true},
		"which tracks another run":         {[]edit{stored(tracked, "id-2")}, -20, 30, true},
		"which nobody saw":                 {[]edit{inferred}, -20, 30, true},
		"the next copy's very own":         {nil, 60, 70, true},
		"not a pod's run":                  {nil, 25, 30, false},
		"not to another worker":            {[]edit{onWorkerB}, -20, 30, false},
		"not to an unselected attempt":     {[]edit{unselected}, -20, 30, false},
		"not to another destination":       {[]edit{redirected("us-east4")}, -20, 30, false},
		"not to one that is done":          {[]edit{evicted(80), closedFor(superseded)}, -20, 30, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := scenario(slices.Concat(next, c.edits)...)
			expect(t, "passed on", s.passedOn(s.first(), inA("").Destination, timedRun(t, "theirs", c.stamp, c.made)), c.want)
		})
	}
}
