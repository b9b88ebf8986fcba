package correlate

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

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
