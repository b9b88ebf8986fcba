package record

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// announce reports a write in Events, counters and the log. If quiet is true, it emits no Events.
func (r *reconciler) announce(before *v1alpha1.MLRunStatus, run *v1alpha1.MLRun, quiet bool) {
	after := &run.Status
	if !quiet {
		for _, transition := range model.TransitionsSince(before, after) {
			eventType := corev1.EventTypeNormal
			if transition.Warning {
				eventType = corev1.EventTypeWarning
			}
			// The recorder merges Events that differ only in their text, so the action sets them apart.
			r.Events.Eventf(run, nil, eventType, transition.Reason, "Record"+transition.Attempt, "%s", transition.Message)
		}
	}
	for _, attempt := range newAttempts(before, after) {
		r.counters.attempts.WithLabelValues(attempt.Cluster, string(attempt.Evidence)).Inc()
	}
	r.countInterruptions(before, after)
	r.Log.V(1).Info("Wrote MLRun", "namespace", run.Namespace, "name", run.Name, "phase", after.Phase, "reason", after.Reason)
	// A run is counted once, when its phase can no longer change.
	if after.OutcomeKnown() && !before.OutcomeKnown() {
		r.counters.finished.WithLabelValues(string(after.Phase)).Inc()
	}
	switch {
	case after.Phase.Final() && !before.Phase.Final():
		if !after.OutcomeKnown() {
			r.counters.unknown.Inc()
		}
		r.logEnd("Run finished", run)
	case after.OutcomeKnown() && !before.OutcomeKnown():
		r.logEnd("Run's outcome found", run)
	}
}

func (r *reconciler) logEnd(message string, run *v1alpha1.MLRun) {
	status := &run.Status
	r.Log.Info(message, "namespace", run.Namespace, "name", run.Name, "source", run.Spec.Source,
		"phase", status.Phase, "reason", status.Reason, "endedAt", status.EndedAt, "endUnseen", status.EndUnseen, "queue", status.Queue, "cluster", status.Cluster,
		"runID", status.RunID, "podSets", status.PodSets, "totals", status.Totals, "attempts", withoutMessages(status.Attempts))
}

// countInterruptions counts each new interruption under the cause that it was first written with.
func (r *reconciler) countInterruptions(before, after *v1alpha1.MLRunStatus) {
	for i := range after.Attempts {
		a, was := &after.Attempts[i], &v1alpha1.Attempt{}
		if j := slices.IndexFunc(before.Attempts, func(b v1alpha1.Attempt) bool { return b.Key() == a.Key() }); j >= 0 {
			was = &before.Attempts[j]
		}
		total := func(a *v1alpha1.Attempt) int32 { return a.TrimmedInterruptions.Count + model.CountOf(a.Interruptions) }
		uncounted := total(a) - total(was) // An entry that takes the place of another is not new.
		for _, is := range slices.Backward(a.Interruptions) {
			fresh := 1 + is.Repeats
			if j := slices.IndexFunc(was.Interruptions, func(known v1alpha1.Interruption) bool { return known.ID == is.ID }); j >= 0 {
				fresh -= 1 + was.Interruptions[j].Repeats
			}
			if fresh = min(fresh, uncounted); fresh > 0 {
				r.counters.interruptions.WithLabelValues(string(is.Cause), a.Cluster).Add(float64(fresh))
				uncounted -= fresh
			}
		}
	}
}

func newAttempts(before, after *v1alpha1.MLRunStatus) []v1alpha1.Attempt {
	return slices.DeleteFunc(slices.Clone(after.Attempts), func(is v1alpha1.Attempt) bool {
		return slices.ContainsFunc(before.Attempts, func(was v1alpha1.Attempt) bool { return was.Key() == is.Key() })
	})
}

// withoutMessages keeps what containers wrote, which may hold a secret, out of the hub's log.
func withoutMessages(attempts []v1alpha1.Attempt) []v1alpha1.Attempt {
	attempts = slices.Clone(attempts)
	for i := range attempts {
		attempts[i].Interruptions = slices.Clone(attempts[i].Interruptions)
		for j := range attempts[i].Interruptions {
			attempts[i].Interruptions[j].Message = ""
		}
	}
	return attempts
}
