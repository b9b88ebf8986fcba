package correlate

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// markPodProblem lifts what the spoke finds wrong with the present copy into a condition.
func markPodProblem(v *view, status *v1alpha1.MLRunStatus) {
	var found v1alpha1.Placement
	if status.Reason == v1alpha1.ReasonWaitingForPods && len(status.WaitingFor) > 0 {
		worker := status.WaitingFor[0].Cluster
		if v.Clusters[worker].Link != Up && slices.Equal(status.WaitingFor, v.stored.WaitingFor) {
			return // Losing sight of the worker does not fix the problem, so the condition stays.
		}
		found = v.problemBeforeStart(status, worker)
	} else if a := status.Canonical(); a != nil && a.Open() {
		found = a.Placement
	}
	if found.Problem != "" {
		setCondition(v, status, v1alpha1.ConditionPodProblem, true, conditionReason(found.Problem), found.Message)
	} else if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionPodProblem) {
		setCondition(v, status, v1alpha1.ConditionPodProblem, false, "NoPodProblem", "The problem is gone, or its attempt is no longer the current one.")
	}
}

// problemBeforeStart returns what the spoke says of a copy that has had no pod, and so is no attempt.
func (v *view) problemBeforeStart(status *v1alpha1.MLRunStatus, worker string) v1alpha1.Placement {
	if holder := v.nameHolder(worker); v.owns(holder) && attemptOf(status, holder.UID) == nil {
		if report := v.reportOf(worker, holder.UID); report != nil {
			return report.Placement
		}
	}
	return v1alpha1.Placement{}
}

// conditionReason replaces a reason that is invalid in a condition with "Other", since it would fail every write of the run.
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
