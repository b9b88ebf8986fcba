package cli

import (
	"errors"
	"net/http"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestASweepSucceedsOnlyWhileAHubIsAtWork(t *testing.T) {
	for name, tc := range map[string]struct {
		phase    v1alpha1.Phase
		leaseAge time.Duration
		flags    string
		want     int
	}{
		"a hub is at work":    {v1alpha1.PhaseSucceeded, 0, "", 0},
		"it has stopped":      {v1alpha1.PhaseSucceeded, 2 * time.Hour, " --timeout 1s", exitTimedOut},
		"a failure is enough": {v1alpha1.PhaseFailed, 2 * time.Hour, "", exitFailed},
	} {
		manager := http.NewServeMux()
		manager.Handle("/", managerOf(v1alpha1.MLRunStatus{Phase: tc.phase}))
		manager.Handle("/apis/coordination.k8s.io/v1/namespaces/runhub-system/leases/runhub-hub", send(coordinationv1.Lease{
			TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
			Spec: coordinationv1.LeaseSpec{
				HolderIdentity: new("hub"), RenewTime: new(metav1.NewMicroTime(time.Now().Add(-tc.leaseAge))), LeaseDurationSeconds: new(int32(3600)),
			},
		}))
		_, stderr, err := execute(t, map[string]http.Handler{"manager": manager}, "wait -l !other"+tc.flags)
		if exit, _ := errors.AsType[*ExitError](err); (err == nil) != (tc.want == 0) || err != nil && (exit == nil || exit.Code != tc.want) {
			t.Errorf("%s: got %v, want exit code %d; it said %q", name, err, tc.want, stderr)
		}
	}
}
