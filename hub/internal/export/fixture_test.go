package export

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const (
	claimed  = v1alpha1.CloudRunClaimed
	tracked  = v1alpha1.CloudRunTracked
	closed   = v1alpha1.CloudRunClosed
	shared   = v1alpha1.CloudRunShared
	notFound = v1alpha1.CloudRunNotFound
	deleted  = v1alpha1.CloudRunDeleted

	succeeded  = v1alpha1.OutcomeSucceeded
	failed     = v1alpha1.OutcomeFailed
	cancelled  = v1alpha1.OutcomeCancelled
	superseded = v1alpha1.OutcomeSuperseded

	aDay = 24 * 60 * 60
)

// at returns the time so many seconds after the JobSet's creation.
func at(seconds int) time.Time { return time.Date(2026, 3, 1, 12, 0, seconds, 0, time.UTC) }

func stamp(seconds int) *metav1.Time { return &metav1.Time{Time: at(seconds)} }

func workerA() v1alpha1.ClusterIdentity {
	return v1alpha1.ClusterIdentity{Project: "proj-a", Location: "us-central1-b", Name: "gke-a"}
}

func workerB() v1alpha1.ClusterIdentity {
	return v1alpha1.ClusterIdentity{Project: "proj-b", Location: "europe-west4", Name: "gke-b"}
}

func inA(id string) mldiag.Name {
	return mldiag.Name{Destination: mldiag.Destination{Project: "proj-a", Region: "us-central1"}, ID: id}
}

// An edit changes a scenario. Those about an attempt change the latest.
type edit func(*subject)

// scenario starts from a JobSet whose one copy was made on worker-a at 10 s, and has run since 20 s.
// It is 60 s, and the mode is Create.
func scenario(edits ...edit) subject {
	run := &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "llm-abc", UID: "run-1"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: "llm", UID: "source-1", CreatedAt: *stamp(0)}},
	}
	s := subject{run: run, siblings: []*v1alpha1.MLRun{run}, now: at(60), policy: &Policy{
		Export: config.Export{
			Mode: config.ExportCreate, Kinds: config.Default().Export.Kinds, Since: config.Moment{At: at(-aDay)}, AllowedProjects: []string{"proj-a", "proj-b"},
			CreateAfter: config.Duration{Duration: 2 * time.Minute}, CloseDeadline: config.Duration{Duration: 24 * time.Hour},
		},
		jobSets: labels.Everything(), namespaces: labels.Everything(),
	}}
	dispatched(10, "id-1")(&s)
	for _, change := range edits {
		change(&s)
	}
	return s
}

func (s subject) first() *v1alpha1.Attempt { return &s.run.Status.Attempts[0] }

func (s subject) latest() *v1alpha1.Attempt {
	return &s.run.Status.Attempts[len(s.run.Status.Attempts)-1]
}

func dispatched(created int, id string) edit {
	return func(s *subject) {
		status := &s.run.Status
		status.Phase, status.CanonicalAttempt = v1alpha1.PhaseRunning, int32(len(status.Attempts)+1)
		status.Attempts = append(status.Attempts, v1alpha1.Attempt{
			Number: status.CanonicalAttempt, Cluster: "worker-a", Identity: workerA(), Evidence: v1alpha1.EvidenceWatch, UID: types.UID("copy-" + id),
			RunID: id, CreatedAt: stamp(created), StartedAt: stamp(created + 10), State: v1alpha1.AttemptRunning,
		})
	}
}

// recreated adds the MLRun of another JobSet of the same name.
func recreated(created int, edits ...edit) edit {
	return func(s *subject) {
		other := scenario(edits...).run
		other.Name, other.UID, other.Spec.Source.UID, other.Spec.Source.CreatedAt = "llm-def", "run-2", "source-2", *stamp(created)
		s.siblings = append(s.siblings, other)
	}
}

func now(seconds int) edit { return func(s *subject) { s.now = at(seconds) } }

func mode(m config.ExportMode) edit { return func(s *subject) { s.policy.Mode = m } }

func allowing(projects ...string) edit {
	return func(s *subject) { s.policy.AllowedProjects = projects }
}

func redirected(region string) edit {
	return func(s *subject) { s.policy.Destinations = []config.Redirect{{To: config.Target{Region: region}}} }
}

func asking(d v1alpha1.Diagnostics) edit { return func(s *subject) { s.run.Status.Diagnostics = d } }

func inPhase(phase v1alpha1.Phase) edit { return func(s *subject) { s.run.Status.Phase = phase } }

func deletedAt(seconds int) edit {
	return func(s *subject) { s.run.DeletionTimestamp = stamp(seconds) }
}

func final(seconds int, phase v1alpha1.Phase) edit {
	return func(s *subject) { s.run.Status.Phase, s.run.Status.EndedAt = phase, stamp(seconds) }
}

// evicted ends the copy without a result.
func evicted(seconds int) edit {
	return func(s *subject) {
		s.latest().EndedAt, s.latest().State, s.run.Status.Phase = stamp(seconds), "", v1alpha1.PhaseRequeued
	}
}

// finished ends the copy and the run with one result.
func finished(seconds int, phase v1alpha1.Phase) edit {
	return func(s *subject) {
		evicted(seconds)(s)
		final(seconds, phase)(s)
		s.latest().Result = v1alpha1.Result{Phase: phase, Reason: "Reason", Message: "message"}
	}
}

// stored puts the attempt's run in a state at 30 s.
func stored(state v1alpha1.CloudRunState, id string) edit {
	return func(s *subject) {
		s.latest().Export = v1alpha1.CloudRun{State: state, Since: stamp(30)}
		if ref := &s.latest().Export; id != "" {
			ref.Project, ref.Region, ref.ID = "proj-a", "us-central1", id
		}
	}
}

func closedFor(outcome v1alpha1.Outcome) edit {
	return func(s *subject) {
		stored(closed, "id-1")(s)
		s.latest().Export.Outcome = outcome
	}
}

func failing(cause mldiag.Cause) edit {
	return func(s *subject) { s.latest().Export.Reason, s.latest().Export.Message = string(cause), "the fix" }
}

func confirmedAt(seconds int) edit { return func(s *subject) { s.confirmedAt = at(seconds) } }

func frozen(s *subject) { s.latest().Export.Frozen = true }

func ofTrainJob(s *subject) {
	s.run.Spec.Source.APIGroup, s.run.Spec.Source.Kind = "trainer.kubeflow.org", "TrainJob"
}

func endUnseen(s *subject)    { s.latest().EndUnseen = true }
func unselected(s *subject)   { s.policy.jobSets = labels.Nothing() }
func onWorkerB(s *subject)    { s.latest().Cluster, s.latest().Identity = "worker-b", workerB() }
func unidentified(s *subject) { s.latest().Identity, s.latest().RunID = v1alpha1.ClusterIdentity{}, "" }

func inferred(s *subject) {
	a := s.latest()
	a.Evidence, a.UID, a.RunID, a.CreatedAt, a.StartedAt = v1alpha1.EvidenceInferred, "", "", nil, nil
}

// cloudRun returns another producer's active run for the scenario's first copy, with the fields of
// overrides, which is JSON.
func cloudRun(t *testing.T, id, overrides string) *mldiag.Run {
	t.Helper()
	s := scenario()
	document := documentOf(t, mldiag.NewRun(id, s.workloadOf(s.first())))
	if overrides != "" {
		must(t, json.Unmarshal([]byte(overrides), &document))
	}
	content, err := json.Marshal(document)
	must(t, err)
	run := &mldiag.Run{}
	must(t, json.Unmarshal(content, run))
	return run
}

// timedRun returns an active run about the scenario's JobSet on worker-a. Its producer gave the workload
// the time stamp, and the service dates the run itself at made.
func timedRun(t *testing.T, id string, stamp, made int) *mldiag.Run {
	t.Helper()
	return cloudRun(t, id, fmt.Sprintf(
		`{"createTime": %q, "workloadDetails": {"gke": {"cluster": "gke-a", "namespace": "team", "kind": "JobSet", "id": "llm", "createTime": %q}}}`,
		at(made).Format(time.RFC3339), at(stamp).Format(time.RFC3339)))
}

func documentOf(t *testing.T, run *mldiag.Run) (document map[string]any) {
	t.Helper()
	content, err := json.Marshal(run)
	must(t, err)
	must(t, json.Unmarshal(content, &document))
	return document
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect[T any](t *testing.T, what string, got, want T) {
	if reflect.DeepEqual(got, want) { // Far cheaper than cmp, and never more lenient.
		return
	}
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(goal{}, problem{}, lineup{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
