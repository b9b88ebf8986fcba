package model

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestTransitionsSince(t *testing.T) {
	type status = v1alpha1.MLRunStatus
	with := func(attempts ...v1alpha1.Attempt) status {
		return status{Phase: v1alpha1.PhaseRunning, Attempts: attempts}
	}
	problem := func(is metav1.ConditionStatus, message string) status {
		return status{Conditions: []metav1.Condition{{Type: v1alpha1.ConditionPodProblem, Status: is, Message: message}}}
	}
	first, second := v1alpha1.Attempt{ID: "a", Number: 1, Cluster: "east"}, v1alpha1.Attempt{ID: "b", Number: 2, Local: true}
	guessed, renumbered := first, first
	guessed.Evidence, renumbered.Number = v1alpha1.EvidenceInferred, 2
	for name, tc := range map[string]struct {
		before, after status
		want          []Transition
	}{
		"queued":          {after: status{Phase: v1alpha1.PhaseQueued}},
		"a first attempt": {status{}, with(first), []Transition{{Reason: "AttemptStarted", Attempt: "a", Message: "Attempt 1 started on east."}}},
		"a second":        {with(first), with(first, second), []Transition{{Reason: "AttemptStarted", Attempt: "b", Message: "Attempt 2 started on the manager."}}},
		"an inferred one": {status{}, with(guessed), []Transition{
			{Reason: "AttemptInferred", Attempt: "a", Warning: true, Message: "Attempt 1 started on east while the hub was not watching, so its run ID is unknown."},
		}},
		"that is seen after all": {before: with(guessed), after: with(first)},
		"a new number":           {before: with(first), after: with(renumbered)},
		"a trimmed attempt":      {before: with(first, second), after: with(second)},
		"requeued":               {with(first), status{Phase: v1alpha1.PhaseRequeued, Message: "m"}, []Transition{{Reason: "Requeued", Message: "m"}}},
		"succeeded":              {with(), status{Phase: v1alpha1.PhaseSucceeded, Message: "m"}, []Transition{{Reason: "Succeeded", Message: "m"}}},
		"failed":                 {with(), status{Phase: v1alpha1.PhaseFailed, Message: "m"}, []Transition{{Reason: "Failed", Warning: true, Message: "m"}}},
		"a problem":              {problem("False", ""), problem("True", "m"), []Transition{{Reason: "PodProblem", Warning: true, Message: "m"}}},
		"in other words":         {before: problem("True", "m"), after: problem("True", "n")},
		"that has gone":          {before: problem("True", "m"), after: problem("False", "")},
	} {
		if diff := cmp.Diff(tc.want, append([]Transition(nil), TransitionsSince(&tc.before, &tc.after)...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
