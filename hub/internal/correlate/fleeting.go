package correlate

import (
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// dispatchPace is how long one account of a run's wait stands before the next may replace it. Kueue
// takes an unhindered run through four of them in less.
const dispatchPace = 4 * time.Second

// HoldFor returns how long to put off a write that only tells of the next step on a run's way to
// its first attempt. Nothing is lost meanwhile: all of it is worked out again from the manager.
func HoldFor(stored, wanted *v1alpha1.MLRunStatus, now time.Time) time.Duration {
	if stored.ExplainedAt == nil || len(wanted.Attempts) > 0 || wanted.Phase.Final() {
		return 0
	}
	rest := *wanted
	rest.Phase, rest.Reason, rest.Message, rest.ExplainedAt, rest.WorkloadName = stored.Phase, stored.Reason, stored.Message, stored.ExplainedAt, stored.WorkloadName
	if !equality.Semantic.DeepEqual(&rest, stored) {
		return 0
	}
	if wait := stored.ExplainedAt.Add(dispatchPace).Sub(now); wait > 0 && wait <= dispatchPace { // Beyond that, another hub's clock is ahead.
		return wait
	}
	return 0
}
