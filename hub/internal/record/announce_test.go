package record

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestNoticesOf(t *testing.T) {
	status := func(phase v1alpha1.Phase, attempts ...v1alpha1.Attempt) v1alpha1.MLRunStatus {
		return v1alpha1.MLRunStatus{Phase: phase, Message: "why", Attempts: attempts, Totals: v1alpha1.Totals{Attempts: int32(len(attempts))}}
	}
	watched := v1alpha1.Attempt{Number: 1, Cluster: "worker-a", UID: "first", Evidence: v1alpha1.EvidenceWatch}
	guessed := v1alpha1.Attempt{Number: 1, Cluster: "worker-a", Evidence: v1alpha1.EvidenceInferred}
	older, renumbered := v1alpha1.Attempt{Number: 1, Cluster: "worker-b", UID: "older", Evidence: v1alpha1.EvidenceWatch}, watched
	renumbered.Number = 2
	stray := status(v1alpha1.PhaseRunning, watched)
	stray.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionStrayCopy, Status: metav1.ConditionTrue, Message: "remove it"}}
	stuck := status(v1alpha1.PhaseStarting, watched)
	stuck.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionPodProblem, Status: metav1.ConditionTrue, Message: "no image"}}

	for name, tc := range map[string]struct {
		before, after v1alpha1.MLRunStatus
		want          []string
	}{
		"waiting is no news": {before: status(v1alpha1.PhaseQueued), after: status(v1alpha1.PhaseDispatching)},
		"a run that is over when first seen": {
			after: status(v1alpha1.PhaseFailed, watched),
			want:  []string{"Normal AttemptStarted: Attempt 1 started on worker-a.", "Warning Failed: why"},
		},
		"an inferred attempt": {
			after: status(v1alpha1.PhaseRunning, guessed),
			want:  []string{"Warning AttemptInferred: Attempt 1 started on worker-a while the hub was not watching, so its run ID is unknown."},
		},
		"its upgrade is no second attempt": {before: status(v1alpha1.PhaseRunning, guessed), after: status(v1alpha1.PhaseRunning, watched)},
		"an older attempt comes to light": {
			before: status(v1alpha1.PhaseRunning, watched), after: status(v1alpha1.PhaseRunning, older, renumbered),
			want: []string{"Normal AttemptStarted: Attempt 1 started on worker-b."},
		},
		"a stray appears": {before: status(v1alpha1.PhaseRunning, watched), after: stray, want: []string{"Warning StrayCopy: remove it"}},
		"pods get stuck":  {before: status(v1alpha1.PhaseStarting, watched), after: stuck, want: []string{"Warning PodProblem: no image"}},
		"a stray lasts":   {before: stray, after: stray},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, n := range noticesOf(&tc.before, &tc.after) {
				got = append(got, n.eventType+" "+n.reason+": "+n.message)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("notices (-want +got):\n%s", diff)
			}
		})
	}
}
