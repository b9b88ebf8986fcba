package usage

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// does takes hours, each with the activity that begins then.
func does(activities map[int]v1alpha1.Activity) change {
	return func(a *v1alpha1.Attempt) {
		for _, hour := range slices.Sorted(maps.Keys(activities)) {
			if a.Intervals = append(a.Intervals, v1alpha1.Interval{From: *stamp(hour), Activity: activities[hour]}); a.ReadyAt == nil && activities[hour] == v1alpha1.ActivityRunning {
				a.ReadyAt = stamp(hour)
			}
		}
	}
}

func stopped(hour int, cause v1alpha1.Cause, node string) change {
	return func(a *v1alpha1.Attempt) {
		a.Interruptions = append(a.Interruptions, v1alpha1.Interruption{At: *stamp(hour), Cause: cause, Node: node})
	}
}

func TestWhatEachCauseCost(t *testing.T) {
	const starting, running, recovering = v1alpha1.ActivityStarting, v1alpha1.ActivityRunning, v1alpha1.ActivityRecovering
	run := newRun(10, 20,
		ran("a", 10, 13, does(map[int]v1alpha1.Activity{10: starting, 11: running}), stopped(13, v1alpha1.CausePreempted, "")),
		ran("b", 13, 20, does(map[int]v1alpha1.Activity{13: starting, 14: running, 15: recovering, 17: running}), stopped(15, v1alpha1.CauseNodeLost, "n")))
	run.Status.CheckpointInterval = "90m"
	sums := tally(ByCause, 30)
	sums.Add(run.MLRun)
	report, got := sums.Report(), map[string][]float64{}
	for _, row := range append(report.Rows, report.Total) {
		got[row.Key] = []float64{float64(row.Interruptions), row.InterruptedAcceleratorHours, row.EstimatedRedoneAcceleratorHours}
	}
	// The preemption cost the second attempt's start. It undid half an interval, and the node all since the start.
	want := map[string][]float64{"Preempted": {1, 8, 6}, "NodeLost": {1, 16, 8}, "(none)": {0, 0, 0}, "(total)": {2, 24, 14}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("interruptions, their hours, and the redone ones (-want +got):\n%s", diff)
	}
	if total := report.Total; *total.Goodput != 0.6 || total.AcceleratorHours != 80 || total.LostAcceleratorHours != 24 {
		t.Errorf("goodput is %v in %+v", *total.Goodput, total)
	}
}

func TestWhichNodesAreSuspect(t *testing.T) {
	type strike struct {
		user, job, node string
		cause           v1alpha1.Cause
	}
	const fault, crash = v1alpha1.CauseHardwareFault, v1alpha1.CauseApplicationError
	var everywhere []strike
	for i := range 40 {
		everywhere = append(everywhere, strike{[]string{"ada", "bob"}[i/20], "broken", fmt.Sprint("n", i%20), crash})
	}
	for name, tc := range map[string]struct {
		strikes []strike
		want    []string
	}{
		"faults under two users":        {[]strike{{"ada", "a", "n1", fault}, {"bob", "b", "n1", v1alpha1.CauseNodeLost}, {"ada", "c", "n2", fault}}, []string{"n1"}},
		"faults under one user":         {[]strike{{"ada", "a", "n1", fault}, {"ada", "b", "n1", fault}}, nil},
		"drains and OOMs":               {[]strike{{"ada", "a", "n1", v1alpha1.CauseNodeDrained}, {"bob", "b", "n1", v1alpha1.CauseOutOfMemory}}, nil},
		"jobs that crash there only":    {[]strike{{"ada", "a", "n1", crash}, {"bob", "b", "n1", crash}, {"cy", "c", "n1", crash}}, []string{"n1"}},
		"one broken job, on every node": {everywhere, nil},
	} {
		nodes := &NodeTally{Window: model.Span{From: at(10), To: at(20)}, Now: at(30), Uses: map[types.UID][]spoke.NodeUse{}}
		for i := range 20 {
			nodes.Uses["copy"] = append(nodes.Uses["copy"], spoke.NodeUse{Name: fmt.Sprint("n", i), From: *stamp(10)})
		}
		for i, s := range tc.strikes {
			run := newRun(10, 12, ran("a", 10, 12, stopped(11, s.cause, s.node), func(a *v1alpha1.Attempt) { a.UID = "copy" }))
			run.Name, run.Spec.Source.Name, run.Status.User = fmt.Sprint(s.job, i), s.job, s.user
			nodes.Add(SheetOf(run.MLRun, at(30), func(string) time.Time { return at(30) }))
		}
		var got []string
		for i, node := range nodes.Report().Items {
			if node.Suspect && i == len(got) && node.RunHours == float64(2*len(tc.strikes)) {
				got = append(got, node.Name)
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %+v", name, nodes.Report().Items)
		}
	}
}
