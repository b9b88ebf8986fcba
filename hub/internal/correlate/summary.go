package correlate

import (
	"fmt"
	"net/url"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// labelEnds says how each ended attempt ended, which depends on how the run did.
func labelEnds(v *view, status *v1alpha1.MLRunStatus) {
	final := status.Phase.Final()
	for i := range status.Attempts {
		switch a := &status.Attempts[i]; {
		case a.Open():
		case final && a.Number != status.CanonicalAttempt:
			a.EndReason = v1alpha1.EndSuperseded
		case a.Result.Phase != "":
			a.EndReason = endReasonOf(a.Result.Phase)
		case final && a.EndUnseen && status.Phase != v1alpha1.PhaseCancelled:
			a.EndReason = endReasonOf(status.Phase)
			// If the manager's result is this copy's, the copy had ended by then.
			if ended := model.Later(endedAt(v, status), model.Started(a)); ended.Before(a.EndedAt.Time) && onlyPossibleDecider(status, a) {
				a.EndedAt = model.Stamp(ended)
			}
		default:
			a.EndReason = v1alpha1.EndDeleted
		}
	}
}

// onlyPossibleDecider reports whether every other copy is known, and is known not to have had the run's result.
func onlyPossibleDecider(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	rival := lastAttempt(status, func(other *v1alpha1.Attempt) bool {
		return other != a && (other.Open() || other.EndUnseen || other.Result.Phase == status.Phase)
	})
	return rival == nil && status.Totals.Evictions < status.Totals.Attempts
}

func endReasonOf(phase v1alpha1.Phase) v1alpha1.EndReason {
	if phase == v1alpha1.PhaseSucceeded {
		return v1alpha1.EndSucceeded
	}
	return v1alpha1.EndFailed
}

// markReruns points out work that was done twice.
func markReruns(v *view, status *v1alpha1.MLRunStatus) {
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionRanAgainAfterFinish) {
		return
	}
	latest := latestAttempt(status)
	finished := lastAttempt(status, func(a *v1alpha1.Attempt) bool {
		return a != latest && a.Result.Phase != "" && (model.Began(latest).IsZero() || !model.Began(latest).Before(a.EndedAt.Time))
	})
	if finished != nil {
		setCondition(v, status, v1alpha1.ConditionRanAgainAfterFinish, true, "ResultNotCollected", fmt.Sprintf(
			"A copy finished on %s, and Kueue ran the job again without taking its result. Either it could not reach that worker, or ttlSecondsAfterFinished removed the copy first; if the job has that, remove it.",
			finished.Place()))
	}
}

// liftCanonical lifts the canonical attempt's facts to the top of the status.
func liftCanonical(v *view, status *v1alpha1.MLRunStatus) {
	a := status.Canonical()
	if a == nil {
		if status.Cluster = ""; status.Phase == v1alpha1.PhaseStarting && len(status.WaitingFor) > 0 {
			status.Cluster = status.WaitingFor[0].Cluster
		}
		return
	}
	status.Cluster, status.RunID, status.Links.JobSet = a.Cluster, a.RunID, ""
	if id := a.Identity; id.Known() && v.Kind.ConsolePage != "" {
		status.Links.JobSet = fmt.Sprintf("https://console.cloud.google.com/kubernetes/aiml/%s/%s/GKE_CLUSTER/%s/%s/%s/%s/overview?project=%s",
			v.Kind.ConsolePage, url.PathEscape(id.Project), url.PathEscape(id.Location), url.PathEscape(id.Name),
			url.PathEscape(v.Run.Namespace), url.PathEscape(v.Run.Spec.Source.Name), url.QueryEscape(id.Project))
	}
}

func setCondition(v *view, status *v1alpha1.MLRunStatus, conditionType string, holds bool, reason, message string) {
	value := metav1.ConditionFalse
	if holds {
		value = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&status.Conditions, metav1.Condition{
		Type: conditionType, Status: value, Reason: reason, Message: model.Clip(message, model.MaxMessage), LastTransitionTime: *model.Stamp(v.Now),
	})
}
