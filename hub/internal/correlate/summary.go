package correlate

import (
	"fmt"
	"net/url"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// labelEnds says how each ended attempt ended, which depends on how the run did.
func (e *evaluation) labelEnds() {
	final := e.status.Phase.Final()
	for i := range e.status.Attempts {
		switch a := &e.status.Attempts[i]; {
		case a.Open():
		case final && a.Number != e.status.CanonicalAttempt:
			a.EndReason = v1alpha1.EndSuperseded
		case a.Result.Phase != "":
			a.EndReason = endReasonOf(a.Result.Phase)
		case final && a.EndUnseen && e.status.Phase != v1alpha1.PhaseCancelled:
			// The manager's result is this copy's, so the copy had ended by then.
			a.EndReason = endReasonOf(e.status.Phase)
			if ended := notBefore(e.endedAt(), started(a)); ended.Before(a.EndedAt.Time) {
				a.EndedAt = stamp(ended)
			}
		default:
			a.EndReason = v1alpha1.EndDeleted
		}
	}
}

func endReasonOf(phase v1alpha1.Phase) v1alpha1.EndReason {
	if phase == v1alpha1.PhaseSucceeded {
		return v1alpha1.EndSucceeded
	}
	return v1alpha1.EndFailed
}

// markReruns points out work that was done twice.
func (e *evaluation) markReruns() {
	if meta.IsStatusConditionTrue(e.status.Conditions, v1alpha1.ConditionRanAgainAfterFinish) {
		return
	}
	latest := e.latestAttempt()
	finished := e.lastAttempt(func(a *v1alpha1.Attempt) bool {
		return a != latest && a.Result.Phase != "" && (began(latest).IsZero() || !began(latest).Before(a.EndedAt.Time))
	})
	if finished != nil {
		e.setCondition(v1alpha1.ConditionRanAgainAfterFinish, true, "ResultNotCollected", fmt.Sprintf(
			"A copy finished on %s, and Kueue ran the job again without taking its result. Either it could not reach that worker, or ttlSecondsAfterFinished removed the copy first; if the JobSet has that, remove it.",
			finished.Place()))
	}
}

// summarize lifts the canonical attempt's facts to the top of the status.
func (e *evaluation) summarize() {
	a := e.status.Canonical()
	if a == nil {
		return
	}
	e.status.Cluster, e.status.RunID, e.status.Links.JobSet = a.Cluster, a.RunID, ""
	if id := a.Identity; id.Known() {
		e.status.Links.JobSet = fmt.Sprintf("https://console.cloud.google.com/kubernetes/aiml/jobset/%s/GKE_CLUSTER/%s/%s/%s/%s/overview?project=%s",
			url.PathEscape(id.Project), url.PathEscape(id.Location), url.PathEscape(id.Name),
			url.PathEscape(e.Run.Namespace), url.PathEscape(e.Run.Spec.Source.Name), url.QueryEscape(id.Project))
	}
}

func (e *evaluation) setCondition(conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&e.status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: observe.Clip(message, maxMessage), LastTransitionTime: *stamp(e.Now),
	})
}
