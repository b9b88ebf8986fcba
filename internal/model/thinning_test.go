package model

import (
	"fmt"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestVeryManyChanges(t *testing.T) {
	const seconds = 600
	for name, tc := range map[string]struct {
		podSets int
		pods    func(second int) int64
		ready   func(second int) bool
		// certain is the least part of the true time that has to be certain.
		certain float64
	}{
		"a large job that often loses a pod": {1, func(int) int64 { return 512 }, func(s int) bool { return s%2 == 0 }, 1},
		"one with many pod sets":             {MaxEntries, func(int) int64 { return 512 }, func(s int) bool { return s%2 == 0 }, 1},
		"600 pods that end one by one":       {1, func(s int) int64 { return int64(seconds - s) }, func(int) bool { return true }, 0.97},
		"a job that keeps changing its size": {1, func(s int) int64 { return int64(8 + s%2) }, func(int) bool { return true }, 0.2},
	} {
		t.Run(name, func(t *testing.T) {
			counts := func(second int) (pods []v1alpha1.PodCount) {
				for i := range tc.podSets {
					pods = append(pods, v1alpha1.PodCount{Name: fmt.Sprint("w", i), Count: tc.pods(second)})
				}
				return pods
			}
			given := []v1alpha1.Allocation{{PodSets: []v1alpha1.PodSet{{Name: "w0", Pods: seconds}}, Admissions: []v1alpha1.Admission{{From: *stamp(0)}}}}
			held := func(life Life, second int) (certain, atMost int64) {
				least, most := heldAt(&v1alpha1.MLRunStatus{}, &v1alpha1.Attempt{Intervals: life.Intervals, Allocations: given}, at(second))
				return least[0].Pods, most[0].Pods
			}
			var (
				life          Life
				latest        *Job
				then          []int64
				truth, billed int64
			)
			for second := range seconds {
				latest = version(second, tc.ready(second), 0, func(job *Job) { job.Pods, job.FirstPods = counts(second), counts(0) })
				life = watching(life, latest)
				certain, _ := held(life, second)
				then = append(then, certain)
			}
			for second := range seconds {
				certain, atMost := held(life, second)
				if certain != then[second] || certain > tc.pods(second) || atMost < tc.pods(second) {
					t.Fatalf("second %d had %d pods, counted %d then, and counts %d to %d now", second, tc.pods(second), then[second], certain, atMost)
				}
				truth, billed = truth+tc.pods(second), billed+certain
			}
			if len(life.Intervals) > maxIntervals || float64(billed) < tc.certain*float64(truth) {
				t.Errorf("%d intervals have %d of %d pod-seconds as certain", len(life.Intervals), billed, truth)
			}
			for _, other := range []Life{life, listing(Life{}, latest)} {
				if merged := mergedLives(life, other); len(merged) != len(life.Intervals) || sketch(merged) != sketch(life.Intervals) {
					t.Errorf("a merge with another watcher gives:\n%s\nwant:\n%s", sketch(merged), sketch(life.Intervals))
				}
			}
		})
	}
}
