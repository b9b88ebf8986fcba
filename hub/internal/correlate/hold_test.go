package correlate

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestHoldFor(t *testing.T) {
	explained := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	queued := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued, ExplainedAt: model.Stamp(explained)}
	dispatching := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseDispatching, Reason: v1alpha1.ReasonWaitingForWorker, WorkloadName: "w"}
	for name, tc := range map[string]struct {
		stored, wanted v1alpha1.MLRunStatus
		after, want    time.Duration
	}{
		"the next step, at once": {queued, dispatching, 500 * time.Millisecond, 3500 * time.Millisecond},
		"the next step, later":   {queued, dispatching, 4 * time.Second, 0},
		"the first status":       {v1alpha1.MLRunStatus{}, dispatching, 0, 0},
		"an attempt":             {queued, v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseStarting, Attempts: make([]v1alpha1.Attempt, 1)}, 0, 0},
		"the end":                {queued, v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseCancelled}, 0, 0},
		"an eviction's count":    {queued, v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRequeued, Totals: v1alpha1.Totals{Evictions: 1}}, 0, 0},
	} {
		if got := holdFor(&tc.stored, &tc.wanted, time.Time{}, explained.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestPlacementWaitsForItsCopy(t *testing.T) {
	placed := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	dispatching := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseDispatching, ExplainedAt: model.Stamp(placed.Add(-time.Minute))}
	starting := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseStarting}
	for name, tc := range map[string]struct{ after, want time.Duration }{
		"just placed":                  {time.Second, 3 * time.Second},
		"the copy is late":             {4 * time.Second, 0},
		"the manager's clock is ahead": {-time.Hour, 0},
	} {
		if got := holdFor(&dispatching, &starting, placed, placed.Add(tc.after)); got != tc.want {
			t.Errorf("%s: got %s, want %s", name, got, tc.want)
		}
	}
}

func TestOnlyKueuesOwnStepsCountAsASlowDispatch(t *testing.T) {
	for _, test := range []struct {
		stored, wanted v1alpha1.Reason
		attempts       int
		want           bool
	}{
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonWaitingForWorker, 0, true},
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonWorkloadNotCopied, 0, true},
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonCopyNotCreated, 0, true},
		{v1alpha1.ReasonWaitingForPods, v1alpha1.ReasonCopySuspended, 0, true},
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonCopyNotCreated, 1, false},
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonNameTakenOnWorker, 0, false},
		{v1alpha1.ReasonWaitingForWorker, v1alpha1.ReasonNotAdmittedByWorker, 0, false},
		{v1alpha1.ReasonWaitingForQuota, v1alpha1.ReasonWaitingForWorker, 0, false},
		{v1alpha1.ReasonCopyNotCreated, v1alpha1.ReasonWaitingForWorker, 0, false},
	} {
		stored := v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseDispatching, Reason: test.stored, ExplainedAt: &metav1.Time{}}
		wanted := stored
		wanted.Reason, wanted.Message, wanted.Attempts = test.wanted, "new", make([]v1alpha1.Attempt, test.attempts)
		if got := isSlowDispatch(&stored, &wanted); got != test.want {
			t.Errorf("%+v: got %t", test, got)
		}
	}
}
