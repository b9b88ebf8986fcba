package model

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Transition is something worth telling of a run.
type Transition struct {
	// Reason and Attempt identify the transition within its run. Attempt is an attempt's key, or empty.
	Reason, Attempt string
	Warning         bool
	Message         string
}

// Transitions returns all that a status has to tell. They follow from what is stored, and not from the
// write that stored it, so whoever has missed that write can still find them.
func Transitions(status *v1alpha1.MLRunStatus) (transitions []Transition) {
	for i := range status.Attempts {
		a := &status.Attempts[i]
		started := Transition{Reason: "AttemptStarted", Attempt: a.Key(), Message: fmt.Sprintf("Attempt %d started on %s.", a.Number, a.Place())}
		if a.Evidence == v1alpha1.EvidenceInferred {
			started.Reason, started.Warning = "AttemptInferred", true
			started.Message = fmt.Sprintf("Attempt %d started on %s while the hub was not watching, so its run ID is unknown.", a.Number, a.Place())
		}
		transitions = append(transitions, started)
	}
	if phase := status.Phase; phase.Final() || phase == v1alpha1.PhaseRequeued {
		transitions = append(transitions, Transition{Reason: string(phase), Warning: phase == v1alpha1.PhaseFailed, Message: status.Message})
	}
	for _, warning := range []string{v1alpha1.ConditionStrayCopy, v1alpha1.ConditionPodProblem, v1alpha1.ConditionRanAgainAfterFinish, v1alpha1.ConditionFinishedWithoutRunning} {
		if meta.IsStatusConditionTrue(status.Conditions, warning) {
			transitions = append(transitions, Transition{Reason: warning, Warning: true, Message: meta.FindStatusCondition(status.Conditions, warning).Message})
		}
	}
	return transitions
}

// TransitionsSince returns the transitions of a status that an earlier status lacks. An attempt's start is reported
// only once, even if the attempt was inferred at first.
func TransitionsSince(before, after *v1alpha1.MLRunStatus) []Transition {
	told := Transitions(before)
	return slices.DeleteFunc(Transitions(after), func(is Transition) bool {
		return slices.ContainsFunc(told, func(was Transition) bool {
			return was.Attempt == is.Attempt && (was.Attempt != "" || was.Reason == is.Reason)
		})
	})
}
