package integration

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// placed is a JobSet where its pods run.
type placed struct {
	*jobset.JobSet
	on *sandbox.Cluster
}

// sdkRunID is what the SDK in those pods derives. It deliberately does not use package runid.
func (p placed) sdkRunID() string {
	raw := strings.Join([]string{p.on.Identity.Name, p.Namespace, "JobSet", p.Name, p.CreationTimestamp.UTC().Format("20060102-150405")}, "_")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(raw)))
}

// expectation says what is wrong with a status, if anything.
type expectation func(*v1alpha1.MLRunStatus) error

func (r *rig) runsOf(t *testing.T, source metav1.Object) []v1alpha1.MLRun {
	t.Helper()
	var runs v1alpha1.MLRunList
	must(t, r.Manager.Client.List(t.Context(), &runs, client.InNamespace(source.GetNamespace()), client.MatchingLabels{v1alpha1.SourceUIDLabel: string(source.GetUID())}))
	return runs.Items
}

// awaitRun waits until a job's one MLRun meets all the expectations at once.
func (r *rig) awaitRun(t *testing.T, source metav1.Object, expectations ...expectation) (run *v1alpha1.MLRun) {
	t.Helper()
	eventually(t, func() error {
		runs := r.runsOf(t, source)
		if len(runs) > 1 {
			t.Fatalf("%s has %d MLRuns", source.GetName(), len(runs))
		} else if len(runs) == 0 {
			return fmt.Errorf("%s has no MLRun", source.GetName())
		}
		run = &runs[0]
		var errs []error
		for _, expect := range expectations {
			errs = append(errs, expect(&run.Status))
		}
		if err := errors.Join(errs...); err != nil {
			return &unmetError{run, err}
		}
		return nil
	})
	return run
}

// unmetError prints its run only when asked to. YAML is slow under the race detector, and most polls fail.
type unmetError struct {
	run   *v1alpha1.MLRun
	cause error
}

func (e *unmetError) Error() string {
	status, _ := yaml.Marshal(e.run.Status)
	return fmt.Sprintf("MLRun %s/%s: %v\n%s", e.run.Namespace, e.run.Name, e.cause, status)
}

func equal[T any](what string, got, want T) error {
	if diff := cmp.Diff(want, got); diff != "" {
		return fmt.Errorf("%s (-want +got):\n%s", what, diff)
	}
	return nil
}

func phase(want v1alpha1.Phase) expectation {
	return func(s *v1alpha1.MLRunStatus) error { return equal("phase", s.Phase, want) }
}

func because(want v1alpha1.Reason, mentions ...string) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		for _, part := range mentions {
			if !strings.Contains(s.Message, part) {
				return fmt.Errorf("the message lacks %q", part)
			}
		}
		return equal("reason", s.Reason, want)
	}
}

func condition(conditionType string, want bool) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		return equal(conditionType, meta.IsStatusConditionTrue(s.Conditions, conditionType), want)
	}
}

// attempts expects exactly these copies, each with its own cluster, UID, creation time and run ID.
func attempts(copies ...placed) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		var got, want []v1alpha1.Attempt
		for _, a := range s.Attempts {
			got = append(got, v1alpha1.Attempt{
				Number: a.Number, Cluster: a.Cluster, Local: a.Local, Identity: a.Identity, Evidence: a.Evidence, UID: a.UID, CreatedAt: a.CreatedAt, RunID: a.RunID,
			})
		}
		for _, c := range copies {
			want = append(want, v1alpha1.Attempt{
				Number: int32(len(want) + 1), Cluster: c.workerName(), Local: c.workerName() == "", Identity: c.on.Identity,
				Evidence: v1alpha1.EvidenceWatch, UID: c.UID, CreatedAt: &c.CreationTimestamp, RunID: c.sdkRunID(),
			})
		}
		return errors.Join(equal("attempts", got, want), equal("totals.attempts", int(s.Totals.Attempts), len(copies)))
	}
}

func (p placed) workerName() string {
	if !strings.HasPrefix(p.on.Name, "worker") {
		return ""
	}
	return p.on.Name
}

// canonical expects the run to stand for this copy, with a link to it on its own cluster.
func canonical(c placed) expectation {
	id := c.on.Identity
	link := fmt.Sprintf("https://console.cloud.google.com/kubernetes/aiml/jobset/%s/GKE_CLUSTER/%s/%s/%s/%s/overview?project=%[1]s",
		id.Project, id.Location, id.Name, c.Namespace, c.Name)
	return func(s *v1alpha1.MLRunStatus) error {
		if a := s.Canonical(); a == nil || a.UID != c.UID {
			return fmt.Errorf("the canonical attempt is not copy %s", c.UID)
		}
		return equal("cluster, runID and link", []string{s.Cluster, s.RunID, s.Links.JobSet}, []string{c.workerName(), c.sdkRunID(), link})
	}
}

// open stands for an attempt that has not ended, in ends.
const open v1alpha1.EndReason = ""

func ends(want ...v1alpha1.EndReason) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		var got []v1alpha1.EndReason
		for _, a := range s.Attempts {
			if a.Open() != (a.EndReason == open) {
				return fmt.Errorf("attempt %d has endedAt %v, but endReason %q", a.Number, a.EndedAt, a.EndReason)
			}
			got = append(got, a.EndReason)
		}
		return equal("end reasons", got, want)
	}
}

// inferredOn expects the latest attempt to be inferred, and to claim nothing that only a copy knows.
func inferredOn(worker *sandbox.Cluster) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		if len(s.Attempts) == 0 {
			return errors.New("there is no attempt")
		}
		a := s.Attempts[len(s.Attempts)-1]
		return errors.Join(equal("status.runID", s.RunID, ""), equal("the latest attempt",
			v1alpha1.Attempt{Cluster: a.Cluster, Identity: a.Identity, Evidence: a.Evidence, UID: a.UID, CreatedAt: a.CreatedAt, RunID: a.RunID},
			v1alpha1.Attempt{Cluster: worker.Name, Identity: worker.Identity, Evidence: v1alpha1.EvidenceInferred}))
	}
}

func (r *rig) eventReasons(t *testing.T, run *v1alpha1.MLRun) (reasons []string) {
	t.Helper()
	var events eventsv1.EventList
	must(t, r.Manager.Client.List(t.Context(), &events, client.InNamespace(run.Namespace)))
	for _, event := range events.Items {
		if event.Regarding.UID == run.UID {
			reasons = append(reasons, event.Reason)
		}
	}
	return reasons
}

func (r *rig) awaitEvents(t *testing.T, run *v1alpha1.MLRun, want ...string) {
	t.Helper()
	eventually(t, func() error {
		got := r.eventReasons(t, run)
		if slices.ContainsFunc(want, func(reason string) bool { return !slices.Contains(got, reason) }) {
			return fmt.Errorf("MLRun %s has Events %v, want %v", run.Name, got, want)
		}
		return nil
	})
}
