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
	"runhub.dev/runhub/internal/model"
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
		"workers are forbidden": {held, refuse(http.StatusForbidden), nil, now},
	} {
		t.Run(name, func(t *testing.T) {
			c := scripted(t, exchange{"/namespaces/runhub-system/leases/runhub-hub", tc.lease}, exchange{"/workerclusters", tc.workers})
			c.Clock = clocktesting.NewFakeClock(now)
			health := c.Health(t.Context())
			wantEqual(t, health.SeenUntil("a"), tc.seenUntil)
			warnings := health.Warnings(model.OpenOn(run))
			for i := range min(len(warnings), len(tc.warnings)) {
				if strings.Contains(warnings[i], tc.warnings[i]) {
					warnings[i] = tc.warnings[i]
				}
			}
			wantEqual(t, warnings, tc.warnings)
		})
	}
}

func TestALiveRunOfAnUnwatchedKindIsNotSeen(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	explained, unknown := now.Add(-time.Hour), time.Time{}
	for name, tc := range map[string]struct {
		kind, annotation string
		ended            bool
		manager, worker  time.Time
	}{
		"on the manager":               {"Job.batch", `[{"kind":"Job","reason":"Forbidden"}]`, false, explained, unknown},
		"on a worker":                  {"Job.batch", `[{"kind":"Job","reason":"Failing","onWorker":true}]`, false, now, unknown},
		"excluded, as it was spelt":    {"Job.batch", `[{"kind":"jobs.batch","reason":"Excluded"}]`, false, explained, unknown},
		"since a known time":           {"Job.batch", `[{"kind":"Job","reason":"Forbidden","since":"2026-03-01T11:30:00Z"}]`, false, now.Add(-time.Hour / 2), now.Add(-time.Hour / 2)},
		"another kind":                 {"Job.batch", `[{"kind":"RayJob","reason":"Forbidden"}]`, false, now, now},
		"a run that has ended":         {"Job.batch", `[{"kind":"Job","reason":"Forbidden"}]`, true, now, now},
		"a parent's child":             {"TrainJob.trainer.kubeflow.org", `[{"kind":"JobSet","reason":"Forbidden","onWorker":true}]`, false, now, unknown},
		"a child that is excluded":     {"TrainJob.trainer.kubeflow.org", `[{"kind":"JobSet","reason":"Excluded"}]`, false, now, now},
		"Workloads, for a pod":         {"Pod", `[{"kind":"Workload","reason":"Forbidden"}]`, false, explained, unknown},
		"a list that cannot be parsed": {"Job.batch", `[`, false, now, now},
	} {
		t.Run(name, func(t *testing.T) {
			h := &Health{At: now, WorkersErr: &Error{}}
			h.judgeLease(&coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{v1alpha1.UnwatchedKindsAnnotation: tc.annotation}},
				Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("hub"), RenewTime: &metav1.MicroTime{Time: now}},
			}, nil, "runhub-system")
			run := runOf(tc.kind, "uid", 0)
			if run.Status.ExplainedAt = &(metav1.Time{Time: explained}); tc.ended {
				run.Status.Phase = v1alpha1.PhaseSucceeded
			}
			seenUntil := h.RunSeenUntil(run)
			wantEqual(t, []time.Time{seenUntil(""), seenUntil("a")}, []time.Time{tc.manager, tc.worker})
			wantEqual(t, len(h.Unwatched), 1)
			wantEqual(t, len(h.HubWarnings()) == 0, strings.Contains(tc.annotation, "Excluded"))
			if h.Unwatched[0].OnWorker { // A worker whose own status lacks no kind is not the one.
				h.Workers = []v1alpha1.WorkerCluster{{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
				h.Workers[0].Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionConnected, Status: metav1.ConditionTrue}}
				wantEqual(t, h.RunSeenUntil(run)("a"), now)
			}
		})
	}
}
