package query

import (
	"net/http"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestHealth(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	lease := func(holder string, renewed time.Time) http.HandlerFunc {
		return send(http.StatusOK, coordinationv1.Lease{
			TypeMeta: metav1.TypeMeta{APIVersion: "coordination.k8s.io/v1", Kind: "Lease"},
			Spec:     coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: &metav1.MicroTime{Time: renewed}, LeaseDurationSeconds: new(int32(15))},
		})
	}
	worker := func(name string, connected metav1.ConditionStatus, since time.Time) http.HandlerFunc {
		return send(http.StatusOK, v1alpha1.WorkerClusterList{
			TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "WorkerClusterList"},
			Items: []v1alpha1.WorkerCluster{{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.WorkerClusterStatus{Conditions: []metav1.Condition{
				{Type: v1alpha1.ConditionConnected, Status: connected, Reason: "Why", LastTransitionTime: metav1.NewTime(since)},
			}}}},
		})
	}
	held, connected := lease("hub", ago(15)), worker("a", metav1.ConditionTrue, ago(900))
	run := &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Cluster: "a"}, {Cluster: "gone", EndedAt: &metav1.Time{}}, {Cluster: "a"}}}}

	for name, tc := range map[string]struct {
		lease, workers http.HandlerFunc
		warnings       []string
		seenUntil      time.Time
	}{
		"all is well":           {held, connected, nil, now},
		"expired":               {lease("hub", ago(16)), connected, []string{"last renewed at 2026-03-01T11:59:44Z"}, ago(16)},
		"released":              {lease("", ago(1)), connected, []string{"Lease has expired"}, ago(1)},
		"no Lease":              {refuse(http.StatusNotFound), connected, []string{"no hub has a Lease"}, time.Time{}},
		"a forbidden Lease":     {refuse(http.StatusForbidden), connected, []string{"Cannot tell whether a hub is running"}, time.Time{}},
		"disconnected":          {held, worker("a", metav1.ConditionFalse, ago(60)), []string{"Runs on a may be stale: the hub is not connected to it (Why)"}, ago(60)},
		"and then it stopped":   {lease("hub", ago(30)), worker("a", metav1.ConditionFalse, ago(60)), []string{"Lease has expired", "Runs on a"}, ago(60)},
		"a removed worker":      {held, worker("b", metav1.ConditionTrue, ago(60)), []string{"(Removed)"}, time.Time{}},
		"workers are forbidden": {held, refuse(http.StatusForbidden), []string{"runhub-fleet-viewer"}, now},
	} {
		t.Run(name, func(t *testing.T) {
			c := scripted(t, exchange{"/namespaces/runhub-system/leases/runhub-hub", tc.lease}, exchange{"/workerclusters", tc.workers})
			c.Clock = clocktesting.NewFakeClock(now)
			health := c.Health(t.Context())
			wantEqual(t, health.SeenUntil("a"), tc.seenUntil)
			warnings := health.Warnings(OpenOn(run))
			for i := range min(len(warnings), len(tc.warnings)) {
				if strings.Contains(warnings[i], tc.warnings[i]) {
					warnings[i] = tc.warnings[i]
				}
			}
			wantEqual(t, warnings, tc.warnings)
		})
	}
}
