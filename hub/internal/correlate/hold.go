package correlate

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// dispatchPace is how long a write about the next step of a dispatch is put off, counted from the last write and
// from Kueue's choice of a worker. Kueue starts an unhindered run in less time, so its steps are not written one by
// one.
const dispatchPace = 4 * time.Second

// onlyNextStep reports whether a write would only tell of the next step on a run's way to its first attempt. If such
// a write is put off, nothing is lost: all of it is worked out again from the manager.
func onlyNextStep(stored, wanted *v1alpha1.MLRunStatus) bool {
	if stored.ExplainedAt == nil || len(wanted.Attempts) > 0 || wanted.Phase.Final() || addsDetail(stored, wanted) {
		return false
	}
	rest := *wanted
	rest.Phase, rest.Reason, rest.Message, rest.ExplainedAt, rest.WorkloadName = stored.Phase, stored.Reason, stored.Message, stored.ExplainedAt, stored.WorkloadName
	rest.WaitingFor, rest.Cluster = stored.WaitingFor, stored.Cluster
	return equality.Semantic.DeepEqual(&rest, stored)
}

// isSlowDispatch reports whether a write would only say at which step Kueue is, in a dispatch that the run already shows.
// A worker that refuses the run is no such step.
func isSlowDispatch(stored, wanted *v1alpha1.MLRunStatus) bool {
	steps := []v1alpha1.Reason{v1alpha1.ReasonWorkloadNotCopied, v1alpha1.ReasonCopyNotCreated, v1alpha1.ReasonCopySuspended}
	switch stored.Reason {
	case v1alpha1.ReasonWaitingForWorker:
		steps = append(steps, stored.Reason)
	case v1alpha1.ReasonWaitingForPods, v1alpha1.ReasonWorkloadNotCopied, v1alpha1.ReasonCopyNotCreated:
	default:
		return false
	}
	return slices.Contains(steps, wanted.Reason) && onlyNextStep(stored, wanted)
}

// holdFor returns how long to put off a write that only tells of the next step.
func holdFor(stored, wanted *v1alpha1.MLRunStatus, placedAt, now time.Time) (hold time.Duration) {
	if !onlyNextStep(stored, wanted) {
		return 0
	}
	for _, since := range []time.Time{stored.ExplainedAt.Time, placedAt} {
		// A longer wait means that the time came from a clock that is ahead.
		if wait := since.Add(dispatchPace).Sub(now); wait <= dispatchPace {
			hold = max(hold, wait)
		}
	}
	return hold
}

// isRoutine reports whether a write would tell of no more than a restart or a change of readiness, of which
// a pod that keeps crashing has any number.
func isRoutine(stored, wanted *v1alpha1.MLRunStatus) bool {
	live := func(s *v1alpha1.MLRunStatus) bool {
		return s.Phase == v1alpha1.PhaseStarting || s.Phase == v1alpha1.PhaseRunning
	}
	return live(stored) && live(wanted) && len(stored.Attempts) > 0 && stored.CanonicalAttempt == wanted.CanonicalAttempt &&
		slices.EqualFunc(stored.Attempts, wanted.Attempts, func(was, is v1alpha1.Attempt) bool {
			return was.Open() == is.Open() && len(was.Pauses) == len(is.Pauses)
		})
}
