package cli

import (
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestOutcome(t *testing.T) {
	for _, tc := range []struct {
		phase  v1alpha1.Phase
		reason v1alpha1.Reason
		code   int
		says   string
	}{
		{v1alpha1.PhaseFailed, "FailedJobs", 2, "failed (FailedJobs)"},
		{v1alpha1.PhaseCancelled, v1alpha1.ReasonJobSetDeleted, 3, "was cancelled (JobSetDeleted)"},
		{v1alpha1.PhaseCancelled, v1alpha1.ReasonOutcomeUnknown, 3, "unless later evidence"},
	} {
		err := outcome(&v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Phase: tc.phase, Reason: tc.reason}})
		if exit, ok := errors.AsType[*ExitError](err); !ok || exit.Code != tc.code || !strings.Contains(exit.Error(), tc.says) {
			t.Errorf("%s: got %#v, want exit code %d and %q", tc.reason, err, tc.code, tc.says)
		}
	}
}

func TestLastSeen(t *testing.T) {
	run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: "train-1"}, Status: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Message: "On worker-a."}}
	doubt := errors.New("a doubt")
	for want, awaited := range map[string]query.Awaited{
		"train-1 is Running: On worker-a.":                                        {Run: run},
		"train-1 was last recorded as Running, which may be out of date: a doubt": {Run: run, Doubt: doubt},
		"a doubt": {Doubt: doubt},
		"the hub has recorded nothing of train yet": {Run: &v1alpha1.MLRun{}},
	} {
		if got := lastSeen("train", awaited); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
