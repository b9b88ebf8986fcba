package correlate

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// markPodProblem lifts what the spoke finds wrong with the canonical attempt into a condition.
func markPodProblem(v *view, status *v1alpha1.MLRunStatus) {
	if a := status.Canonical(); a != nil && a.Open() && a.Placement.Problem != "" {
		setCondition(v, status, v1alpha1.ConditionPodProblem, true, conditionReason(a.Placement.Problem), a.Placement.Message)
	} else if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPodProblem) {
		setCondition(v, status, v1alpha1.ConditionPodProblem, false, "NoPodProblem", "The problem is gone, or its attempt is no longer the current one.")
	}
}

// conditionReason keeps a reason that no condition may have from failing every write of the run.
func conditionReason(problem v1alpha1.Reason) string {
	trial := metav1.Condition{Type: v1alpha1.ConditionPodProblem, Status: metav1.ConditionTrue, Reason: string(problem), LastTransitionTime: metav1.Unix(1, 0)}
	if len(validation.ValidateCondition(trial, nil)) > 0 {
		return "Other"
	}
	return trial.Reason
}

// describeFailure returns a sentence on the first failed pod, or nothing if none is known.
func describeFailure(failure v1alpha1.PodFailure) string {
	if failure.Pod == "" {
		return ""
	}
	sentence := "The first pod to fail was " + failure.Pod
	if failure.Container != "" {
		sentence += fmt.Sprintf(": container %s ended with exit code %d", failure.Container, failure.ExitCode)
	}
	if failure.Reason != "" {
		sentence += fmt.Sprintf(" (%s)", failure.Reason)
	}
	return sentence + "."
}
