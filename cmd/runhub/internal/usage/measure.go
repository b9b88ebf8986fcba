// Package usage adds up what runs held, and how long they waited, within a window of time.
//
// It is pure. Time that the record does not pin down is counted apart, as an upper bound.
package usage

import (
	"cmp"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// stint is what one attempt did within the window, in hours.
type stint struct {
	attempt *v1alpha1.Attempt // Nil for all the trimmed ones, and for any that the hub missed.
	// lost is a part of held. unknown is not.
	held, lost, unknown float64
}

// measurement is what one run did within the window, in hours.
type measurement struct {
	stints []stint
	// queued is when the run was not over, and certainly held nothing.
	queued float64
}

// SeenUntil returns the latest time at which the hub is known to have seen a cluster. The manager
// has the empty name.
type SeenUntil func(cluster string) time.Time

func measure(run *v1alpha1.MLRun, window Span, now time.Time, seenUntil SeenUntil) (m measurement) {
	inWindow, status := between(window.From, earlier(window.To, now)), &run.Status
	submitted, ended := run.Spec.Source.CreatedAt.Time, now
	if status.EndedAt != nil {
		ended = status.EndedAt.Time
	}
	waiting := between(submitted, ended).within(inWindow)
	unseen := waiting.within(unseenTime(status, submitted, ended, seenUntil))
	waiting = waiting.without(unseen).without(afterLastWait(status, submitted, ended))

	for i := range status.Attempts {
		a := &status.Attempts[i]
		held, unknown := timeOf(a, submitted, now, seenUntil(a.Cluster))
		held, unknown = held.within(inWindow), unknown.within(inWindow)
		lost := held
		if !isLost(status, a) {
			lost = held.without(between(time.Time{}, ended)) // It ran on after a cancellation.
		}
		m.stints = append(m.stints, stint{a, held.hours(), lost.hours(), unknown.hours()})
		waiting, unseen = waiting.without(held).without(unknown), unseen.without(held).without(unknown)
	}

	if trimmed := status.Totals.Trimmed; trimmed.Attempts > 0 {
		bounds := between(submitted, ended)
		if trimmed.From != nil && trimmed.Until != nil {
			bounds = between(trimmed.From.Time, trimmed.Until.Time)
		}
		s, exact := measureTrimmed(trimmed, bounds, inWindow)
		m.stints = append(m.stints, s)
		if gaps := waiting.within(bounds); exact && gaps.hours() == bounds.hours() {
			m.queued = max(0, gaps.hours()-s.held) // No kept attempt ran among them.
		}
		waiting, unseen = waiting.without(bounds), unseen.without(bounds)
	}
	if hours := unseen.hours(); hours > 0 {
		m.stints = append(m.stints, stint{unknown: hours})
	}
	m.queued += waiting.hours()
	return m
}

// unseenTime returns when a run may have had an attempt that the hub knows nothing of.
func unseenTime(status *v1alpha1.MLRunStatus, submitted, ended time.Time, seenUntil SeenUntil) spans {
	switch {
	case status.EndedAt == nil:
		return between(seenUntil(""), ended)
	case status.Reason == v1alpha1.ReasonOutcomeUnknown:
		return afterLastWait(status, submitted, ended)
	}
	return nil
}

// afterLastWait returns the end of a run's life in which it is not known to have waited for a place.
func afterLastWait(status *v1alpha1.MLRunStatus, submitted, ended time.Time) spans {
	switch a := status.Canonical(); {
	case status.Reason == v1alpha1.ReasonOutcomeUnknown && a == nil:
		return between(submitted, ended) // Its end is only when the hub came back.
	case a == nil || a.Open():
	case status.Reason == v1alpha1.ReasonOutcomeUnknown, a.Result.Phase != "" && (status.Phase.Final() || status.Reason == v1alpha1.ReasonAwaitingResult):
		return between(a.EndedAt.Time, ended)
	}
	return nil
}

// timeOf returns when an attempt certainly held its pods, and when it may have.
func timeOf(a *v1alpha1.Attempt, submitted, now, seenUntil time.Time) (held, unknown spans) {
	from, to := submitted, now
	if known := cmp.Or(a.StartedAt, a.CreatedAt, a.AdmittedAt); known != nil {
		from = known.Time
	}
	if !a.Open() {
		to = a.EndedAt.Time
	}
	held = between(from, to)
	certainUntil := to
	switch {
	case a.StartedAt == nil:
		return nil, held
	case a.EndUnseen:
		certainUntil = lastSeen(a)
	case a.Open():
		certainUntil = later(seenUntil, lastSeen(a))
	}
	unknown = held.within(between(certainUntil, to))
	for _, pause := range a.Pauses {
		span := between(pause.From.Time, to)
		if pause.To != nil {
			span = between(pause.From.Time, pause.To.Time)
		}
		if pause.Partial {
			unknown = unknown.with(held.within(span))
		}
		held = held.without(span)
	}
	return held.without(unknown), unknown
}

// lastSeen is the latest of an attempt's own times before its end.
func lastSeen(a *v1alpha1.Attempt) time.Time {
	seen := later(a.StartedAt.Time, cmp.Or(a.ReadyAt, a.StartedAt).Time)
	for _, pause := range a.Pauses {
		seen = later(seen, cmp.Or(pause.To, &pause.From).Time)
	}
	return seen
}

// isLost reports whether an attempt's work does not count towards the run's result.
func isLost(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	return a.Number != status.CanonicalAttempt || !status.Phase.Final() && !a.Open() && a.Result.Phase == ""
}

// measureTrimmed has only a sum and its bounds, so it cannot split the sum at the window's edge.
func measureTrimmed(trimmed v1alpha1.TrimmedAttempts, bounds, inWindow spans) (s stint, exact bool) {
	inside, sum := bounds.within(inWindow).hours(), (time.Duration(trimmed.Seconds) * time.Second).Hours()
	switch {
	case inside == 0:
	case len(bounds.without(inWindow)) == 0:
		s.held, s.lost = sum, sum
		if trimmed.Untimed > 0 {
			s.unknown = max(0, inside-sum)
		}
		return s, trimmed.Untimed == 0
	case trimmed.Untimed > 0:
		s.unknown = inside
	default:
		s.unknown = min(inside, sum)
	}
	return s, false
}
