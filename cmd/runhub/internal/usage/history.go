package usage

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Activity is what a run, or one of its attempts, was doing.
type Activity string

// The activities. Starting, Running and Stray are the time that counts as held.
const (
	Waiting  Activity = "waiting"
	Starting Activity = "starting"
	Running  Activity = "running"
	Paused   Activity = "paused"
	Stray    Activity = "stray"
	Unknown  Activity = "unknown"
)

// Stretch is a span with one activity.
type Stretch struct {
	Span
	Activity Activity
	// Attempt is nil for the run as a whole.
	Attempt *v1alpha1.Attempt
}

// History divides a run's life by the rules of the usage figures, oldest first.
func History(run *v1alpha1.MLRun, now time.Time, seenUntil SeenUntil) (history []Stretch) {
	add := func(a *v1alpha1.Attempt, activity Activity, during spans) {
		for _, span := range during {
			history = append(history, Stretch{span, activity, a})
		}
	}
	status, submitted := &run.Status, run.Spec.Source.CreatedAt.Time
	ended := now
	if status.EndedAt != nil {
		ended = status.EndedAt.Time
	}
	idle, unseen := between(submitted, ended), unseenTime(status, submitted, ended, seenUntil)
	if status.Reason != v1alpha1.ReasonOutcomeUnknown {
		idle = idle.without(afterLastWait(status, submitted, ended))
	}
	if trimmed := status.Totals.Trimmed; trimmed.From != nil && trimmed.Until != nil {
		unseen = unseen.with(between(trimmed.From.Time, trimmed.Until.Time))
	} else if trimmed.Attempts > 0 {
		unseen = idle
	}

	for i := range status.Attempts {
		a := &status.Attempts[i]
		held, unknown := timeOf(a, submitted, now, seenUntil(a.Cluster))
		idle = idle.without(held).without(unknown)
		if a.StartedAt != nil {
			end := now
			if !a.Open() {
				end = a.EndedAt.Time
			}
			add(a, Paused, between(a.StartedAt.Time, end).without(held).without(unknown))
		}
		var starting, stray spans
		if a.Stray && a.DisplacedAt != nil {
			stray = held.within(between(a.DisplacedAt.Time, now))
		}
		if a.ReadyAt != nil {
			starting = held.within(between(time.Time{}, a.ReadyAt.Time))
		} else if a.Result.Phase != v1alpha1.PhaseSucceeded { // A short Job can succeed before it is seen ready.
			starting = held
		}
		add(a, Starting, starting.without(stray))
		add(a, Running, held.without(starting).without(stray))
		add(a, Stray, stray)
		add(a, Unknown, unknown)
	}
	add(nil, Waiting, idle.without(unseen))
	add(nil, Unknown, idle.within(unseen))
	slices.SortStableFunc(history, func(a, b Stretch) int { return cmp.Or(a.From.Compare(b.From), a.To.Compare(b.To)) })
	return history
}
