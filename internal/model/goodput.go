package model

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// This file says what each interruption cost.

// causeAt returns the cause of the interruption that left an attempt holding pods without running. It is empty
// during a run's first start, and during the start of a later stage of the job.
func causeAt(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt, activity v1alpha1.Activity, t time.Time) v1alpha1.Cause {
	var own v1alpha1.Cause
	for i := range a.Interruptions {
		// A job's status can show the loss of a pod a moment before the pod does.
		if at := a.Interruptions[i].At.Time; !at.After(t) || own == "" && activity != v1alpha1.ActivityStarting && !at.After(t.Add(ClockSkew)) {
			own = a.Interruptions[i].Cause
		}
	}
	switch {
	case activity == v1alpha1.ActivityRecovering, activity == Stray:
		return cmp.Or(own, v1alpha1.CauseUnknown)
	case activity != v1alpha1.ActivityStarting, a.ReadyAt != nil && !t.Before(a.ReadyAt.Time):
		return ""
	case own != "" || a.Number <= 1:
		return own
	}
	if i := slices.IndexFunc(status.Attempts, func(other v1alpha1.Attempt) bool { return other.Number == a.Number-1 }); i >= 0 && status.Attempts[i].Interruptions != nil {
		return status.Attempts[i].LastInterruption().Cause
	}
	return v1alpha1.CauseUnknown
}

// CheckpointInterval returns how often a job says that it saves its work. It is zero if it does not, or
// if that is no positive duration.
func CheckpointInterval(status *v1alpha1.MLRunStatus) time.Duration {
	interval, _ := time.ParseDuration(status.CheckpointInterval)
	return max(0, interval)
}

// setback is some interruptions of one cause, at one time.
type setback struct {
	at    time.Time
	cause v1alpha1.Cause
	count int
	// redone is the estimate of the work that had to be done again.
	redone Hours
	// node is where the interruption began. For a crash loop, only the last node is known.
	node, nodeProblem string
}

// setbacksOf returns an attempt's interruptions with their cost. Each is dated within the run's extent, so that a
// window which ends with the run includes the last interruption.
func setbacksOf(run *v1alpha1.MLRun, a *v1alpha1.Attempt, intervals []Interval) (setbacks []setback) {
	extent := Extent(run)
	within := func(t time.Time) time.Time { return Later(extent.From, Earlier(t, extent.To.Add(-time.Second))) }
	if trimmed := a.TrimmedInterruptions; trimmed.Count > 0 {
		setbacks = append(setbacks, setback{at: within(trimmed.Through.Time), cause: v1alpha1.CauseUnknown, count: int(trimmed.Count)})
	}
	since := a.TrimmedInterruptions.Through.Time
	for n := range a.Interruptions {
		i := &a.Interruptions[n]
		first := setback{at: within(i.At.Time), cause: i.Cause, count: 1}
		// No work is redone after the interruption that ends the run.
		if ends := run.Status.Phase.Final() && run.Status.Phase != v1alpha1.PhaseSucceeded && a.Number == run.Status.CanonicalAttempt && i == a.LastInterruption(); !ends {
			first.redone = unsaved(intervals, Span{since, i.At.Time}, CheckpointInterval(&run.Status))
		}
		if setbacks, since = append(setbacks, first), i.Last(); i.Repeats > 0 {
			setbacks = append(setbacks, setback{at: within(i.Last()), cause: i.Cause, count: int(i.Repeats)})
		}
		setbacks[len(setbacks)-1].node, setbacks[len(setbacks)-1].nodeProblem = i.Node, i.NodeProblem
	}
	return setbacks
}

// unsaved estimates the work that was done since the last checkpoint, at the end of a span. That is all of the
// span's work until the first checkpoint is due, and half a checkpoint interval on average from then on.
func unsaved(intervals []Interval, span Span, checkpointInterval time.Duration) (lost Hours) {
	if checkpointInterval == 0 {
		return lost
	}
	var ran Hours
	for _, interval := range intervals {
		if interval.Activity == v1alpha1.ActivityRunning {
			ran.add(Spans{interval.Span}.Within(Spans{span}).Hours(), DevicesOf(interval.Held), 0)
		}
	}
	if ran.Run < checkpointInterval.Hours() {
		return ran
	}
	lost = Hours{Run: checkpointInterval.Hours() / 2, Devices: Devices{}}
	lost.Devices.Add(ran.Devices, lost.Run/ran.Run)
	return lost
}
