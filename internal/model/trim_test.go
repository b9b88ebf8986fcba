package model

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestTrimSumsOnlyWhatIsKnownExactly(t *testing.T) {
	for name, tc := range map[string]struct {
		attempt v1alpha1.Attempt
		seconds int64
		untimed int32
	}{
		"ended":                 {ran(2, 9), 7, 0},
		"paused":                {ran(2, 9, paused(4, 6)), 5, 0},
		"ended while paused":    {ran(2, 9, paused(4, never)), 2, 0},
		"partly paused":         {ran(2, 9, partlyPaused(4, 6)), 0, 1},
		"open":                  {ran(2, never), 0, 1},
		"end unseen":            {ran(2, 9, endUnseen(5)), 0, 1},
		"inferred":              {ran(2, 9, inferred), 0, 1},
		"resized unseen":        {ran(2, 9, allocated(admittedAt(0, 4, "a100")), following(listing(Life{}, version(5, true, 1)))), 0, 1},
		"resized far too often": {ran(2, 50, allocated(growing(40))), 0, 1},
	} {
		run := newRun(1, never)
		if got := Trim(run.MLRun, &run.Status, &tc.attempt, at(60)); got.Attempts != 1 || got.Seconds != tc.seconds || got.Untimed != tc.untimed {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTrimKeepsTheHoursOfEachDevice(t *testing.T) {
	type devices = []v1alpha1.DeviceTime
	held := func(name string, seconds int64) v1alpha1.DeviceTime {
		return v1alpha1.DeviceTime{Name: name, Class: v1alpha1.DeviceAccelerator, Seconds: seconds}
	}
	for name, tc := range map[string]struct {
		earlier v1alpha1.TrimmedAttempts
		pods    int64
		want    v1alpha1.TrimmedAttempts
	}{
		"the first": {v1alpha1.TrimmedAttempts{}, 4, v1alpha1.TrimmedAttempts{Attempts: 1, Seconds: 10, Devices: devices{held("a100", 40)}, From: stamp(20), Until: stamp(30)}},
		"another": {
			v1alpha1.TrimmedAttempts{Attempts: 1, Seconds: 3, Devices: devices{held("a100", 7), held("l4", 1)}, From: stamp(5), Until: stamp(8)}, 4,
			v1alpha1.TrimmedAttempts{Attempts: 2, Seconds: 13, Devices: devices{held("a100", 47), held("l4", 1)}, From: stamp(5), Until: stamp(30)},
		},
		"after those of an earlier release": {
			v1alpha1.TrimmedAttempts{Attempts: 1, Seconds: 3}, 4, v1alpha1.TrimmedAttempts{Attempts: 2, Seconds: 13, Devices: devices{held("a100", 40), held("h100", 6)}},
		},
		"one that held no device": {
			v1alpha1.TrimmedAttempts{}, 0, v1alpha1.TrimmedAttempts{Attempts: 1, Seconds: 10, Devices: devices{held("h100", 0)}, From: stamp(20), Until: stamp(30)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := newRun(1, 40, ran(20, 30, allocated(admittedAt(20, tc.pods, "a100"))))
			run.Status.PodSets, run.Status.Totals.Trimmed, tc.want.Through = gpuPods(2, "h100"), tc.earlier, *stamp(20)
			total := func() (seconds float64) {
				for _, usage := range Measure(run.MLRun, Span{at(0), at(60)}, at(60), func(string) time.Time { return at(60) }).Attempts {
					seconds += usage.Held.Devices.Sum(v1alpha1.DeviceAccelerator) * 3600
				}
				return math.Round(seconds)
			}
			before, got := total(), Trim(run.MLRun, &run.Status, &run.Status.Attempts[0], at(60))
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if run.Status.Totals.Trimmed, run.Status.Attempts = got, nil; total() != before {
				t.Errorf("%v GPU-seconds have become %v", before, total())
			}
		})
	}
}
