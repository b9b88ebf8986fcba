package correlate

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// keptAttempts is how many stay in the list, unless more than that are open, here or in the cloud.
	keptAttempts = 32
	// maxAttempts is the schema's limit, which even open attempts cannot pass.
	maxAttempts = 64
	// openAttemptGrace is how long an attempt that never ends, or is never closed in the cloud, can keep its run beyond retention.
	openAttemptGrace = 7 * 24 * time.Hour
)

// trimAttempts drops attempts from the middle of a long history, and adds them to the totals.
func (e *evaluation) trimAttempts() {
	e.trimTo(keptAttempts, func(a *v1alpha1.Attempt) bool { return !a.Open() && !a.Export.Unclosed() })
	e.trimTo(maxAttempts, func(*v1alpha1.Attempt) bool { return true })
}

func (e *evaluation) trimTo(limit int, expendable func(*v1alpha1.Attempt) bool) {
	for i := 1; len(e.status.Attempts) > limit && i < len(e.status.Attempts)-1; {
		a := &e.status.Attempts[i]
		if !expendable(a) || a.Number == e.status.CanonicalAttempt {
			i++
			continue
		}
		e.addToTrimmed(a)
		e.status.Attempts = slices.Delete(e.status.Attempts, i, i+1)
	}
}

func (e *evaluation) addToTrimmed(a *v1alpha1.Attempt) {
	trimmed, submitted := &e.status.Totals.Trimmed, e.Run.Spec.Source.CreatedAt.Time
	from, until := notBefore(started(a), submitted), cmp.Or(a.EndedAt, stamp(e.Now))
	// Totals that were begun without bounds stay without.
	if first := trimmed.Attempts == 0; first || trimmed.From != nil && trimmed.Until != nil {
		if first || from.Before(trimmed.From.Time) {
			trimmed.From = stamp(from)
		}
		if first || until.After(trimmed.Until.Time) {
			trimmed.Until = until
		}
	}
	trimmed.Attempts++
	trimmed.Through.Time = notBefore(began(a), notBefore(trimmed.Through.Time, submitted))
	if held, known := timeHeld(a); known {
		trimmed.Seconds += int64(held.Seconds())
	} else {
		trimmed.Untimed++
	}
}

// trimmedAway reports whether a copy created then may be in the totals already.
func (e *evaluation) trimmedAway(createdAt time.Time) bool {
	trimmed := e.stored.Totals.Trimmed
	return trimmed.Attempts > 0 && !createdAt.After(trimmed.Through.Time)
}

// applyRetention expires a run that ended long ago. One whose JobSet is neither gone nor terminal
// stays, or that JobSet would be recorded anew.
func (e *evaluation) applyRetention() {
	if !e.status.Phase.Final() || e.source != nil && !e.source.Gone() && !e.source.Finished() {
		return
	}
	expiry := e.endedAt().Add(e.Retention)
	if e.lastAttempt(func(a *v1alpha1.Attempt) bool { return a.Open() || a.Export.Unclosed() }) != nil {
		expiry = expiry.Add(openAttemptGrace)
	}
	e.decision.Expired = e.reached(expiry)
}
