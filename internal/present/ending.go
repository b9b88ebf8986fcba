package present

import (
	"fmt"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// StoppedBy returns the cause that took an attempt off its cluster. It is empty if the attempt is open, if its end
// reason says enough, or if nothing more is known.
func StoppedBy(a *v1alpha1.Attempt) v1alpha1.Cause {
	last := a.LastInterruption()
	switch {
	case a.EndReason != v1alpha1.EndDeleted && a.EndReason != v1alpha1.EndSuperseded, a.Result.Phase == v1alpha1.PhaseSucceeded:
		return ""
	case last == nil, last.Cause == v1alpha1.CauseUnknown, last.Cause == v1alpha1.CauseDeleted:
		return ""
	}
	recovered := a.ReadyAt != nil && a.ReadyAt.After(last.Last()) || slices.ContainsFunc(a.Intervals, func(i v1alpha1.Interval) bool {
		return i.Activity == v1alpha1.ActivityRunning && i.From.After(last.Last())
	})
	if recovered {
		return ""
	}
	return last.Cause
}

// EndText says how an attempt ended, and is empty if it is open. The end reasons Deleted and Superseded only say
// what became of the copy, so the cause comes first.
func EndText(run *v1alpha1.MLRun, a *v1alpha1.Attempt) string {
	cause, successor := string(StoppedBy(a)), "another attempt"
	if number := run.Status.CanonicalAttempt; number > 0 {
		successor = fmt.Sprint("attempt ", number)
	}
	switch {
	case a.EndReason == v1alpha1.EndDeleted && cause != "":
		return cause + ", and its copy was deleted"
	case a.EndReason == v1alpha1.EndDeleted:
		return "Deleted, with no known result"
	case a.EndReason == v1alpha1.EndSuperseded && cause != "":
		return cause + ", and superseded by " + successor
	case a.EndReason == v1alpha1.EndSuperseded:
		return "Superseded by " + successor
	}
	return string(a.EndReason)
}
