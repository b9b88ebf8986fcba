package present

import (
	"strings"
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestAnEndSaysWhatHappened(t *testing.T) {
	type stops = []v1alpha1.Interruption
	const deleted, superseded = v1alpha1.EndDeleted, v1alpha1.EndSuperseded
	preempted := stops{stoppedBy("NodeLost", 7), stoppedBy("Preempted", 9)}
	for name, tc := range map[string]struct {
		attempt v1alpha1.Attempt
		want    string
	}{
		"preempted, while the run goes on": {v1alpha1.Attempt{EndReason: deleted, Interruptions: preempted}, "Preempted, and its copy was deleted"},
		"preempted, once the run is over":  {v1alpha1.Attempt{EndReason: superseded, Interruptions: preempted}, "Preempted, and superseded by attempt 2"},
		"deleted by somebody":              {v1alpha1.Attempt{EndReason: deleted, Interruptions: stops{stoppedBy("Deleted", 9)}}, "Deleted, with no known result"},
		"for no known cause":               {v1alpha1.Attempt{EndReason: superseded, Interruptions: stops{stoppedBy("Unknown", 9)}}, "Superseded by attempt 2"},
		"never interrupted":                {v1alpha1.Attempt{EndReason: superseded}, "Superseded by attempt 2"},
		"it had recovered":                 {v1alpha1.Attempt{EndReason: deleted, Interruptions: preempted[:1], Intervals: alternating(6, 7, 8)}, "Deleted, with no known result"},
		"it became ready afterwards":       {v1alpha1.Attempt{EndReason: deleted, Interruptions: preempted[:1], ReadyAt: minute(8)}, "Deleted, with no known result"},
		"it succeeded all the same": {
			v1alpha1.Attempt{EndReason: superseded, Interruptions: preempted, Result: v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded}}, "Superseded by attempt 2",
		},
		"it failed": {v1alpha1.Attempt{EndReason: v1alpha1.EndFailed, Interruptions: preempted}, "Failed"},
	} {
		run := movedRun()
		tc.attempt.Number, tc.attempt.Cluster, tc.attempt.EndedAt = 1, "worker-a", minute(10)
		run.Status.Attempts[0] = tc.attempt
		var out strings.Builder
		must(t, (&Description{Run: run, Now: minute(30).Time, SeenUntil: inSight}).Print(&out))
		for _, line := range []string{"Ended: ", "Attempt 1 on worker-a: "} {
			if !strings.Contains(out.String(), line+tc.want+"\n") {
				t.Errorf("%s: want %q in\n%s", name, line+tc.want, &out)
			}
		}
	}
}
