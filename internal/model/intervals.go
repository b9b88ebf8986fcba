package model

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The activities that follow from a record's times, beside those that its intervals store.
const (
	Waiting v1alpha1.Activity = "Waiting"
	Paused  v1alpha1.Activity = "Paused"
	Stray   v1alpha1.Activity = "Stray"
	Unknown v1alpha1.Activity = "Unknown"
)

// Activities returns all that an Interval can have.
func Activities() []v1alpha1.Activity {
	return []v1alpha1.Activity{Waiting, v1alpha1.ActivityStarting, v1alpha1.ActivityRunning, v1alpha1.ActivityRecovering, Paused, Stray, Unknown}
}

// Interval is a span with one activity, and the pods that were held in it.
type Interval struct {
	Span
	Activity v1alpha1.Activity
	// Cause is the cause of the interruption that kept the attempt from running, if there was one.
	Cause v1alpha1.Cause
	// Attempt is nil for the run as a whole.
	Attempt *v1alpha1.Attempt
	// Held is what was certainly held, and AtMost what may have been. Both have the same pod sets.
	Held, AtMost []v1alpha1.PodSet
}

// Holds reports whether pods were certainly held.
func (i Interval) Holds() bool {
	return i.Activity != Waiting && i.Activity != Paused && i.Activity != Unknown
}

// Intervals divides a run's life by activity and by what was held, oldest first.
func Intervals(run *v1alpha1.MLRun, now time.Time, seenUntil SeenUntil) (intervals []Interval) {
	account := AccountOf(run, now, seenUntil)
	waiting := account.Waiting
	if trimmed := run.Status.Totals.Trimmed; trimmed.Attempts > 0 {
		waiting = waiting.Without(trimmedBounds(trimmed, account.Life))
	}
	for _, attempt := range account.Attempts {
		intervals = append(intervals, attemptIntervals(&run.Status, attempt, now)...)
	}
	for _, span := range waiting {
		intervals = append(intervals, Interval{Span: span, Activity: Waiting})
	}
	for _, span := range account.Unseen.With(account.Waiting.Without(waiting)) {
		intervals = append(intervals, Interval{Span: span, Activity: Unknown})
	}
	slices.SortStableFunc(intervals, func(a, b Interval) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) })
	return intervals
}

func attemptIntervals(status *v1alpha1.MLRunStatus, account AttemptAccount, now time.Time) (intervals []Interval) {
	a := account.Attempt
	if a.StartedAt != nil {
		for _, span := range Between(a.StartedAt.Time, cmp.Or(TimeOf(a.EndedAt), now)).Without(account.Held).Without(account.Unknown) {
			intervals = append(intervals, Interval{Span: span, Activity: Paused, Attempt: a})
		}
	}
	changes := changesOf(a)
	for _, span := range account.Held.SplitAt(changes) {
		next := Interval{Span: span, Activity: activityAt(a, span.From), Attempt: a}
		if next.Held, next.AtMost = heldAt(status, a, span.From); next.Held == nil && Admitted(a.Allocations) {
			next.Activity = Paused // Its pods are gated again.
		}
		next.Cause = causeAt(status, a, next.Activity, span.From)
		intervals = extended(intervals, next)
	}
	for _, span := range account.Unknown.SplitAt(changes) {
		next := Interval{Span: span, Activity: Unknown, Attempt: a}
		next.AtMost = atMostUnseen(status, a, span.From)
		intervals = extended(intervals, next)
	}
	return intervals
}

// extended adds an interval, or lengthens the last one if nothing has changed.
func extended(intervals []Interval, next Interval) []Interval {
	if n := len(intervals); n > 0 {
		if last := &intervals[n-1]; last.To.Equal(next.From) && last.Activity == next.Activity && last.Cause == next.Cause && samePodSets(last.Held, next.Held) && samePodSets(last.AtMost, next.AtMost) {
			last.To = next.To
			return intervals
		}
	}
	return append(intervals, next)
}

// activityAt returns what an attempt did at a time at which it held pods.
func activityAt(a *v1alpha1.Attempt, t time.Time) v1alpha1.Activity {
	i, last := intervalAt(a, t), len(a.Intervals)-1
	switch {
	case a.Stray && a.DisplacedAt != nil && !t.Before(a.DisplacedAt.Time):
		return Stray
	case a.ReadinessUnknown:
		return v1alpha1.ActivityRunning
	// Only readyAt is known of an attempt that an earlier release watched.
	case i <= 0 && a.ReadyAt != nil && !t.Before(a.ReadyAt.Time) && (i == last || a.Intervals[i+1].StartUnseen):
		return v1alpha1.ActivityRunning
	// A pod stops being ready before it counts as succeeded, and a short one may never be seen ready.
	case i == last && a.Result.Phase == v1alpha1.PhaseSucceeded && (i > 0 || a.ReadyAt == nil):
		return v1alpha1.ActivityRunning
	case i < 0:
		return v1alpha1.ActivityStarting
	}
	return a.Intervals[i].Activity
}
