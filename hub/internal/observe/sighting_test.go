package observe

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestSightingAfter(t *testing.T) {
	type changes = []Change[*JobSet]
	idle, active, ready := &JobSet{}, &JobSet{Active: 1, UnsuspendedAt: at(-9)}, &JobSet{Ready: 1, UnsuspendedAt: at(-9)}
	finished := &JobSet{Result: v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded}, UnsuspendedAt: at(-9)}
	live := func(js *JobSet) Change[*JobSet] { return Change[*JobSet]{Object: js, Witnessed: true} }
	listed := func(js *JobSet) Change[*JobSet] { return Change[*JobSet]{Object: js} }
	gone := func(change Change[*JobSet]) Change[*JobSet] {
		change.Gone = true
		return change
	}
	// The n-th change is seen at second n, from 1.
	for name, tc := range map[string]struct {
		changes changes
		want    Sighting
	}{
		"idle":                           {changes{listed(idle), live(idle)}, Sighting{IdleAt: at(2)}},
		"seen to start and become ready": {changes{live(idle), live(active), live(ready), live(ready)}, Sighting{IdleAt: at(1), StartedAt: at(2), ReadyAt: at(3)}},
		"a suspension undoes nothing":    {changes{live(idle), live(ready), live(idle)}, Sighting{IdleAt: at(1), StartedAt: at(2), ReadyAt: at(2)}},
		"found started":                  {changes{listed(active)}, Sighting{StartedAt: at(-9)}},
		"never seen idle":                {changes{live(active)}, Sighting{StartedAt: at(-9)}},
		"started during an outage":       {changes{live(idle), listed(active)}, Sighting{IdleAt: at(1), StartedAt: at(-9)}},
		"found suspended after a start":  {changes{listed(&JobSet{Done: 1})}, Sighting{StartedAt: at(1)}},
		"deleted without starting":       {changes{live(idle), gone(live(idle))}, Sighting{Presence: Deleted, IdleAt: at(2), EndSeenAt: at(2)}},
		"only its deletion shows a run":  {changes{live(idle), gone(live(finished))}, Sighting{Presence: Deleted, IdleAt: at(1), StartedAt: at(2), EndSeenAt: at(2)}},
		"finished, and deleted later":    {changes{listed(finished), gone(live(finished))}, Sighting{Presence: Deleted, StartedAt: at(-9), EndSeenAt: at(1)}},
		"absent from a later list":       {changes{listed(active), gone(listed(active))}, Sighting{Presence: Missing, StartedAt: at(-9), EndSeenAt: at(2)}},
	} {
		t.Run(name, func(t *testing.T) {
			got := Sighting{Cluster: "a"}
			for i, change := range tc.changes {
				got = got.After(change, at(i+1))
			}
			tc.want.Cluster, tc.want.JobSet = "a", tc.changes[len(tc.changes)-1].Object
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestWorkloadSightingAfter(t *testing.T) {
	type changes = []Change[*Workload]
	running, finished := &Workload{}, &Workload{Finish: &Condition{}}
	for name, tc := range map[string]struct {
		changes changes
		want    WorkloadSighting
	}{
		"running": {changes{{Object: running}}, WorkloadSighting{Workload: running}},
		"deleted": {changes{{Object: running}, {Object: running, Gone: true}}, WorkloadSighting{Workload: running, Gone: true, EndSeenAt: at(2)}},
		"finished, and deleted later": {
			changes{{Object: running}, {Object: finished}, {Object: finished, Gone: true}},
			WorkloadSighting{Workload: finished, Gone: true, EndSeenAt: at(2)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got WorkloadSighting
			for i, change := range tc.changes {
				got = got.After(change, at(i+1))
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
