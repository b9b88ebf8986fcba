package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func hourOf(n int) time.Time { return time.Date(2026, 3, 1, n, 0, 0, 0, time.UTC) }

// withAttempts returns a run whose nth attempt held 8 GPUs for the hour 2n. Only the listed ones are not trimmed.
func withAttempts(total int, listed ...int) *v1alpha1.MLRun {
	run := &v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: metav1.NewTime(hourOf(0))}}}
	status := &run.Status
	status.PodSets = []v1alpha1.PodSet{{Pods: 1, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 8}}}
	status.Totals.Attempts, status.CanonicalAttempt = int32(total), int32(total)
	for n := 1; n <= total; n++ {
		a := v1alpha1.Attempt{Number: int32(n), UID: types.UID(fmt.Sprint("copy", n)), CreatedAt: Stamp(hourOf(2 * n)), StartedAt: Stamp(hourOf(2 * n)), EndedAt: Stamp(hourOf(2*n + 1))}
		if slices.Contains(listed, n) {
			status.Attempts = append(status.Attempts, a)
		} else {
			status.Totals.Trimmed = Trim(run, status, &a, hourOf(100))
		}
	}
	return run
}

func TestWholeKeepsTrimmedAttempts(t *testing.T) {
	forgetful := withAttempts(3, 3)
	forgetful.Status.Attempts[0].Number, forgetful.Status.CanonicalAttempt, forgetful.Status.Totals = 1, 1, v1alpha1.Totals{Attempts: 1}
	retracted := withAttempts(2, 1, 2)
	retracted.Status.Attempts[1].UID = ""

	for name, tc := range map[string]struct {
		versions []*v1alpha1.MLRun
		listed   []int32
		trimmed  int32
	}{
		"every version is seen":       {[]*v1alpha1.MLRun{withAttempts(3, 1, 2, 3), withAttempts(4, 1, 3, 4), withAttempts(5, 1, 4, 5)}, []int32{1, 2, 3, 4, 5}, 0},
		"one version comes twice":     {[]*v1alpha1.MLRun{withAttempts(3, 1, 2, 3), withAttempts(4, 1, 3, 4), withAttempts(4, 1, 3, 4)}, []int32{1, 2, 3, 4}, 0},
		"trimmed before the history":  {[]*v1alpha1.MLRun{withAttempts(4, 1, 3, 4), withAttempts(5, 1, 4, 5)}, []int32{1, 3, 4, 5}, 1},
		"some versions are missed":    {[]*v1alpha1.MLRun{withAttempts(3, 1, 2, 3), withAttempts(7, 1, 6, 7)}, []int32{1, 2, 3, 6, 7}, 2},
		"made again with no history":  {[]*v1alpha1.MLRun{withAttempts(2, 1, 2), forgetful}, []int32{1, 2, 3}, 0},
		"an inference that was wrong": {[]*v1alpha1.MLRun{retracted, withAttempts(1, 1)}, []int32{1}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			whole := tc.versions[0]
			for _, next := range tc.versions[1:] {
				whole = Whole(whole, next, hourOf(100))
			}
			var listed []int32
			for _, a := range whole.Status.Attempts {
				listed = append(listed, a.Number)
			}
			total, hours := tc.listed[len(tc.listed)-1], 0.0
			for _, a := range Measure(whole, Span{hourOf(0), hourOf(100)}, hourOf(100), func(string) time.Time { return hourOf(100) }).Attempts {
				hours += a.Held.Devices.Sum(v1alpha1.DeviceAccelerator)
			}
			status := &whole.Status
			if diff := cmp.Diff([]any{tc.listed, tc.trimmed, total, total, 8 * float64(total)},
				[]any{listed, status.Totals.Trimmed.Attempts, status.Totals.Attempts, status.CanonicalAttempt, hours}); diff != "" {
				t.Errorf("listed, trimmed, total, canonical and GPU-hours (-want +got):\n%s", diff)
			}
		})
	}
}

// However often a job is relabelled, and although its MLRun keeps only the last changes, the history has the
// labels of every time.
func TestThePayerOfEachHourStands(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		live, truth := &v1alpha1.MLRun{}, []labels.Set{{}}
		whole := live
		for n := 1; n < 30; n++ {
			next := maps.Clone(truth[n-1])
			if key := fmt.Sprint("k", r.IntN(3)); r.IntN(3) == 0 {
				delete(next, key)
			} else {
				next[key] = fmt.Sprint("v", r.IntN(3))
			}
			changes := slices.Concat(live.Status.LabelChanges, Relabelled(truth[n-1], next, hourOf(n)))
			live = &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Labels: next, LabelChanges: changes[max(0, len(changes)-MaxLabelChanges):]}}
			if truth = append(truth, next); n%3 != 1 { // Not every version is filed.
				whole = Whole(Whole(whole, live, hourOf(n)), live, hourOf(n))
			}
		}
		for n, want := range truth {
			if diff := cmp.Diff(want, LabelsAt(&whole.Status, hourOf(n).Add(time.Minute))); diff != "" {
				t.Fatalf("seed %d, hour %d (-want +got):\n%s", seed, n, diff)
			}
		}
	}
}

func TestWholeKeepsLabelsThatNoMLRunExplains(t *testing.T) {
	many := map[string]string{}
	for i := range MaxLabels + 6 {
		many[fmt.Sprint("k", 100+i)] = "v"
	}
	labelled := func(set map[string]string) *v1alpha1.MLRun {
		return &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Labels: set}}
	}
	if status := Whole(labelled(many), labelled(FirstEntries(many, MaxLabels)), hourOf(5)).Status; !maps.Equal(status.Labels, many) || len(status.LabelChanges) > 0 {
		t.Errorf("of many labels, %d are left, with the changes %v", len(status.Labels), status.LabelChanges)
	}
	status := &Whole(labelled(map[string]string{"team": "a"}), labelled(map[string]string{"team": "b"}), hourOf(5)).Status
	if before, after := LabelsAt(status, hourOf(4))["team"], LabelsAt(status, hourOf(5))["team"]; before != "a" || after != "b" {
		t.Errorf("the team goes from %q to %q", before, after)
	}
}
