package present

import (
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func stoppedBy(cause v1alpha1.Cause, at int) v1alpha1.Interruption {
	return v1alpha1.Interruption{At: *minute(at), Cause: cause}
}

// alternating returns intervals that begin at these minutes. The first is running, the second recovering, and so on.
func alternating(minutes ...int) (intervals []v1alpha1.Interval) {
	for i, at := range minutes {
		intervals = append(intervals, v1alpha1.Interval{From: *minute(at), Activity: []v1alpha1.Activity{v1alpha1.ActivityRunning, v1alpha1.ActivityRecovering}[i%2]})
	}
	return intervals
}

func TestEventsOfOneSecondKeepTheirSequence(t *testing.T) {
	type stops = []v1alpha1.Interruption
	lost, killed := func(at int) v1alpha1.Interruption { return stoppedBy("NodeLost", at) }, func(at int) v1alpha1.Interruption { return stoppedBy("OutOfMemory", at) }
	loop := lost(2)
	loop.Repeats, loop.LastAt = 1, minute(4)
	for name, tc := range map[string]struct {
		attempt v1alpha1.Attempt
		want    string
	}{
		"a recovery within the second": {v1alpha1.Attempt{Interruptions: stops{lost(2)}, Intervals: alternating(1, 2, 2)}, "NodeLost, Recovering, Running again"},
		"a failure as soon as it runs again": {
			v1alpha1.Attempt{Interruptions: stops{lost(2), killed(5)}, Intervals: alternating(1, 2, 5)}, "NodeLost, Recovering, Running again, OutOfMemory",
		},
		"another recovery as soon as it runs again": {
			v1alpha1.Attempt{Interruptions: stops{lost(2), killed(5)}, Intervals: alternating(1, 2, 5, 5)}, "NodeLost, Recovering, Running again, OutOfMemory, Recovering",
		},
		"two recoveries within the second": {
			v1alpha1.Attempt{Interruptions: stops{lost(2), killed(2)}, Intervals: alternating(1, 2, 2, 2, 2)}, "NodeLost, Recovering, Running again, OutOfMemory, Recovering, Running again",
		},
		"the job shows the loss before the pod does": {v1alpha1.Attempt{Interruptions: stops{lost(3)}, Intervals: alternating(1, 2, 3)}, "Recovering, NodeLost, Running again"},
		"a failure after a crash loop": {
			v1alpha1.Attempt{Interruptions: stops{loop, killed(5)}, Intervals: alternating(1, 2, 3, 4, 5)},
			"2 times up to 12:04:00, at last by NodeLost, Recovering, Running again, Recovering, Running again, OutOfMemory",
		},
		"ready as soon as it is resumed": {
			v1alpha1.Attempt{Interruptions: stops{stoppedBy("Preempted", 2)}, Intervals: alternating(1, 2, 5), Pauses: []v1alpha1.Pause{{From: *minute(2), To: minute(5)}}},
			"Preempted, Recovering, Suspended, Resumed, Running again",
		},
		"a failure that ends it": {
			v1alpha1.Attempt{Interruptions: stops{killed(2)}, Intervals: alternating(1, 2), EndedAt: minute(2), EndReason: v1alpha1.EndFailed}, "OutOfMemory, Ended: Failed",
		},
		"a recovery that fails": {
			v1alpha1.Attempt{Interruptions: stops{killed(2)}, Intervals: alternating(1, 2), EndedAt: minute(4), EndReason: v1alpha1.EndFailed}, "OutOfMemory, Recovering, Ended: Failed",
		},
		"a pause within the second": {v1alpha1.Attempt{Pauses: []v1alpha1.Pause{{From: *minute(2), To: minute(2)}}}, "Suspended, Resumed"},
	} {
		t.Run(name, func(t *testing.T) {
			run := movedRun()
			run.Status.Attempts = []v1alpha1.Attempt{tc.attempt}
			var events []string
			for _, moment := range Timeline(run)[1:] {
				events = append(events, strings.TrimPrefix(moment.What, "Interrupted: "))
			}
			wantEqual(t, strings.Join(events, ", "), tc.want)
		})
	}
}
