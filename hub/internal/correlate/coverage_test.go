package correlate

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// A worker is asked about a copy that it does not list, and its answer ends the attempt.
func TestWhoIsAskedAboutAMissingCopy(t *testing.T) {
	created := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	source := ledger.Sighting{Job: &model.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "train", UID: "source", CreationTimestamp: metav1.NewTime(created)}, ManagedBy: model.ManagedByMultiKueue,
	}}
	for name, tc := range map[string]struct {
		ranOn, leadsTo types.UID
		admittedTo     string
		want           bool
	}{
		"the cluster that it ran on":               {"one", "one", "a", true},
		"another, while Kueue counts on the copy":  {"one", "two", "a", false},
		"another, once Kueue has given up":         {"one", "two", "", true},
		"another, once Kueue has moved the job":    {"one", "two", "b", true},
		"a cluster whose role hides its UID":       {"one", "", "a", true},
		"any, for an attempt stored without a UID": {"", "two", "a", true},
	} {
		t.Run(name, func(t *testing.T) {
			run := NewRun(source.Job, kinds.JobSet().Traits)
			run.Status = v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, CanonicalAttempt: 1, Totals: v1alpha1.Totals{Attempts: 1}, Attempts: []v1alpha1.Attempt{
				{Number: 1, Cluster: "a", ClusterUID: tc.ranOn, UID: "copy", Evidence: v1alpha1.EvidenceWatch, CreatedAt: model.Stamp(created), State: v1alpha1.AttemptRunning},
			}}
			workload := &model.Workload{Owner: model.Owner{UID: source.UID}}
			workload.Name, workload.ClusterName = "workload", tc.admittedTo
			decision := Evaluate(Input{
				Run: run, Kind: kinds.JobSet().Traits, Now: created.Add(time.Hour), Clusters: map[string]Cluster{ledger.Manager: {Link: Up}, "a": {Link: Up, UID: tc.leadsTo}},
				Seen: ledger.Entry{Jobs: []ledger.Sighting{source}, Workloads: []ledger.WorkloadSighting{{WorkloadLife: model.WorkloadLife{Workload: workload}}}},
			})
			if got := len(decision.Verify) > 0; got != tc.want {
				t.Errorf("asked: %t, want %t", got, tc.want)
			}
		})
	}
}
