package record

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// announce tells of a write in Events, counters and the log. An old run gets no Events.
func (r *reconciler) announce(before *v1alpha1.MLRunStatus, run *v1alpha1.MLRun, old bool) {
	after := &run.Status
	if !old {
		for _, n := range noticesOf(before, after) {
			// The recorder merges Events that differ only in their text, so the action sets them apart.
			r.events.Eventf(run, nil, n.eventType, n.reason, cmp.Or(n.action, "Record"), "%s", n.message)
		}
	}
	for _, attempt := range newAttempts(before, after) {
		r.counters.attempts.WithLabelValues(attempt.Cluster, string(attempt.Evidence)).Inc()
	}
	r.Log.V(1).Info("Wrote MLRun", "namespace", run.Namespace, "name", run.Name, "phase", after.Phase, "reason", after.Reason)
	if after.Phase.Final() && after.Phase != before.Phase {
		r.counters.finished.WithLabelValues(string(after.Phase)).Inc()
		r.Log.Info("Run finished", "namespace", run.Namespace, "name", run.Name, "source", run.Spec.Source,
			"phase", after.Phase, "reason", after.Reason, "endedAt", after.EndedAt, "queue", after.Queue, "cluster", after.Cluster,
			"runID", after.RunID, "podSets", after.PodSets, "totals", after.Totals, "attempts", after.Attempts)
	}
}

// notice is an Event on an MLRun.
type notice struct {
	eventType, reason, action, message string
}

// noticesOf returns the Events that a change of status deserves.
func noticesOf(before, after *v1alpha1.MLRunStatus) (notices []notice) {
	for _, a := range newAttempts(before, after) {
		n := notice{corev1.EventTypeNormal, "AttemptStarted", fmt.Sprint("RecordAttempt", a.Number), fmt.Sprintf("Attempt %d started on %s.", a.Number, a.Place())}
		if a.Evidence == v1alpha1.EvidenceInferred {
			n.eventType, n.reason = corev1.EventTypeWarning, "AttemptInferred"
			n.message = fmt.Sprintf("Attempt %d started on %s while the hub was not watching, so its run ID is unknown.", a.Number, a.Place())
		}
		notices = append(notices, n)
	}
	if phase := after.Phase; phase != before.Phase && (phase.Final() || phase == v1alpha1.PhaseRequeued) {
		n := notice{eventType: corev1.EventTypeNormal, reason: string(phase), message: after.Message}
		if phase == v1alpha1.PhaseFailed {
			n.eventType = corev1.EventTypeWarning
		}
		notices = append(notices, n)
	}
	for _, warning := range []string{v1alpha1.ConditionStrayCopy, v1alpha1.ConditionPodProblem, v1alpha1.ConditionRanAgainAfterFinish, v1alpha1.ConditionFinishedWithoutRunning} {
		if meta.IsStatusConditionTrue(after.Conditions, warning) && !meta.IsStatusConditionTrue(before.Conditions, warning) {
			notices = append(notices, notice{eventType: corev1.EventTypeWarning, reason: warning, message: meta.FindStatusCondition(after.Conditions, warning).Message})
		}
	}
	return notices
}

// newAttempts leaves out an inferred attempt that has only been upgraded.
func newAttempts(before, after *v1alpha1.MLRunStatus) []v1alpha1.Attempt {
	if after.Totals.Attempts == before.Totals.Attempts {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(after.Attempts), func(is v1alpha1.Attempt) bool {
		return slices.ContainsFunc(before.Attempts, func(was v1alpha1.Attempt) bool {
			return was.UID != "" && was.UID == is.UID || was.UID == "" && was.Cluster == is.Cluster && was.AdmittedAt.Equal(is.AdmittedAt)
		})
	})
}
