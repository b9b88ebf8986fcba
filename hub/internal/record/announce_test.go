package record

import (
	"testing"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestEvents(t *testing.T) {
	status := func(phase v1alpha1.Phase, attempts ...v1alpha1.Attempt) v1alpha1.MLRunStatus {
		return v1alpha1.MLRunStatus{Phase: phase, Message: "why", Attempts: attempts, Totals: v1alpha1.Totals{Attempts: int32(len(attempts))}}
	}
	watched := v1alpha1.Attempt{Number: 1, Cluster: "worker-a", UID: "first", Evidence: v1alpha1.EvidenceWatch}
	guessed := v1alpha1.Attempt{Number: 1, Cluster: "worker-a", Evidence: v1alpha1.EvidenceInferred}
	upgraded := watched
	upgraded.ID = guessed.Key()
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
			want:  []string{"Normal AttemptStarted Attempt 1 started on worker-a.", "Warning Failed why"},
		},
		"an inferred attempt": {
			after: status(v1alpha1.PhaseRunning, guessed),
			want:  []string{"Warning AttemptInferred Attempt 1 started on worker-a while the hub was not watching, so its run ID is unknown."},
		},
		"its upgrade is no second attempt": {before: status(v1alpha1.PhaseRunning, guessed), after: status(v1alpha1.PhaseRunning, upgraded)},
		"an older attempt comes to light": {
			before: status(v1alpha1.PhaseRunning, watched), after: status(v1alpha1.PhaseRunning, older, renumbered),
			want: []string{"Normal AttemptStarted Attempt 1 started on worker-b."},
		},
		"a stray appears": {before: status(v1alpha1.PhaseRunning, watched), after: stray, want: []string{"Warning StrayCopy remove it"}},
		"pods get stuck":  {before: status(v1alpha1.PhaseStarting, watched), after: stuck, want: []string{"Warning PodProblem no image"}},
		"a stray lasts":   {before: stray, after: stray},
	} {
		t.Run(name, func(t *testing.T) {
			recorder := events.NewFakeRecorder(10)
			r := &reconciler{Options: Options{Log: logr.Discard(), Events: recorder}, counters: newCounters()}
			r.announce(&tc.before, &v1alpha1.MLRun{Status: tc.after}, false)
			var got []string
			for len(recorder.Events) > 0 {
				got = append(got, <-recorder.Events)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("Events (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARunIsCountedAsFinishedOnce(t *testing.T) {
	var (
		running   = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning}
		unknown   = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseCancelled, Reason: v1alpha1.ReasonOutcomeUnknown}
		cancelled = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseCancelled, Reason: v1alpha1.ReasonJobSetDeleted}
		succeeded = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseSucceeded}
	)
	type counts struct{ Succeeded, Cancelled float64 }
	for name, tc := range map[string]struct {
		writes []v1alpha1.MLRunStatus
		want   counts
	}{
		"it succeeds":                  {[]v1alpha1.MLRunStatus{running, succeeded, succeeded}, counts{Succeeded: 1}},
		"it turns out to have done so": {[]v1alpha1.MLRunStatus{running, unknown, unknown, succeeded}, counts{Succeeded: 1}},
		"or to have been cancelled":    {[]v1alpha1.MLRunStatus{unknown, cancelled}, counts{Cancelled: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r, before := &reconciler{Options: Options{Log: logr.Discard()}, counters: newCounters()}, v1alpha1.MLRunStatus{}
			for _, after := range tc.writes {
				r.announce(&before, &v1alpha1.MLRun{Status: after}, true)
				before = after
			}
			finished := func(phase v1alpha1.Phase) float64 {
				return testutil.ToFloat64(r.counters.finished.WithLabelValues(string(phase)))
			}
			if got := (counts{finished(v1alpha1.PhaseSucceeded), finished(v1alpha1.PhaseCancelled)}); got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}
