package correlate

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// A pause is dated by the copy's own Suspended condition, whenever and by whomever that was seen.
// Each suspension and each resumption is one generation of the copy, so a generation that nobody saw
// shows that changes may be missing. The span in which they lie becomes a partial pause.

// maxPauses is the schema's limit.
const maxPauses = 8

// pauseLog is an attempt's pauses, as far as one change of its Suspended condition.
type pauseLog struct {
	pauses []v1alpha1.Pause
	last   spoke.SuspendChange
}

// mergePauses records when an attempt's copy was suspended, so that the time is not charged.
func mergePauses(a *v1alpha1.Attempt, changes []spoke.SuspendChange, isNew bool) {
	if len(changes) == 0 {
		return
	}
	log := logSinceCreation(a, changes)
	// A log with no gaps replaces the stored pauses, which may have gaps. An incomplete log only extends them.
	whole := log.last.Generation >= a.ObservedGeneration && !slices.ContainsFunc(log.pauses, isPartial) && slices.ContainsFunc(changes, isResumption)
	if !whole && !isNew {
		log = storedLog(a).after(changes)
	}
	a.Pauses, a.ObservedGeneration = bounded(pausesSince(model.Started(a), *a.CreatedAt, log.pauses)), log.last.Generation
}

func isPartial(p v1alpha1.Pause) bool { return p.Partial }

func isResumption(c spoke.SuspendChange) bool { return !c.Suspended }

func logSinceCreation(a *v1alpha1.Attempt, changes []spoke.SuspendChange) pauseLog {
	createdAt := *a.CreatedAt
	if changes[0].Generation == 1 { // Only a JobSet that is created unsuspended has a change at generation 1.
		return pauseLog{last: changes[0]}.after(changes)
	}
	log := pauseLog{[]v1alpha1.Pause{{From: createdAt}}, spoke.SuspendChange{Suspended: true, At: createdAt, Generation: 1}}.after(changes)
	switch first := &log.pauses[0]; {
	case first.To == nil || first.Partial:
	case first.To.After(model.Started(a).Add(model.ClockSkew)):
		// The copy had pods before this resumption, so it was resumed more than once.
		first.Partial = true
	default:
		log.pauses = log.pauses[1:] // The first suspension is the wait for admission, not a pause.
	}
	return log
}

func storedLog(a *v1alpha1.Attempt) pauseLog {
	log := pauseLog{slices.Clone(a.Pauses), spoke.SuspendChange{At: metav1.NewTime(model.Started(a)), Generation: a.ObservedGeneration}}
	if n := len(a.Pauses); n > 0 {
		latest := a.Pauses[n-1]
		log.last.Suspended, log.last.At.Time = latest.To == nil, model.Later(cmp.Or(latest.To, &latest.From).Time, model.Started(a))
	}
	return log
}

func (l pauseLog) after(changes []spoke.SuspendChange) pauseLog {
	for _, change := range changes {
		// An attempt that an older release stored has no generation, so assume that no change was missed.
		follows := change.Generation == l.last.Generation+1 || l.last.Generation == 0
		toggles := change.Suspended != l.last.Suspended
		at := model.Stamp(model.Later(change.At.Time, l.last.At.Time))
		switch {
		case change.Generation <= l.last.Generation:
			continue
		// Something else in the copy's spec has changed, such as its size. A single generation cannot hide both a
		// suspension and a resumption.
		case !toggles && (at.Equal(&l.last.At) || follows && (l.last.Generation > 0 || !at.After(l.last.At.Add(model.ClockSkew)))):
			l.last.Generation = change.Generation
			continue
		case l.last.Suspended:
			open := &l.pauses[len(l.pauses)-1]
			open.To, open.Partial = at, !toggles || !follows
		case !toggles || !follows:
			l.pauses = append(l.pauses, v1alpha1.Pause{From: l.last.At, To: at, Partial: true})
		}
		if l.last = (spoke.SuspendChange{Suspended: change.Suspended, At: *at, Generation: change.Generation}); change.Suspended {
			l.pauses = append(l.pauses, v1alpha1.Pause{From: *at})
		}
	}
	return l
}

// bounded joins all pauses from the seventh on into a partial one. The latest stays exact, since it may be open.
func bounded(pauses []v1alpha1.Pause) []v1alpha1.Pause {
	n := len(pauses)
	if n <= maxPauses {
		return pauses
	}
	return slices.Replace(pauses, maxPauses-2, n-1, v1alpha1.Pause{From: pauses[maxPauses-2].From, To: pauses[n-2].To, Partial: true})
}

// pausesSince makes all the time before the known start one partial pause, if it has any pause. The
// copy had been unsuspended before that, and may have had pods that nobody saw.
func pausesSince(startedAt time.Time, createdAt metav1.Time, pauses []v1alpha1.Pause) []v1alpha1.Pause {
	early := 0
	for early < len(pauses) && pauses[early].To != nil && pauses[early].From.Time.Before(startedAt) && !pauses[early].To.After(startedAt) {
		early++
	}
	if early > 0 {
		pauses = slices.Replace(pauses, 0, early, v1alpha1.Pause{From: createdAt, To: model.Stamp(startedAt), Partial: true})
	}
	if len(pauses) == 0 {
		return nil
	}
	return pauses
}

// precedesResumption reports whether a start at that time belongs to an earlier stretch of running
// than the attempt's own does. Within one stretch, two watchers' starts differ by nothing that matters.
func precedesResumption(start time.Time, a *v1alpha1.Attempt, changes []spoke.SuspendChange) bool {
	return !start.IsZero() && slices.ContainsFunc(changes, func(c spoke.SuspendChange) bool {
		return !c.Suspended && c.Generation > 2 && start.Before(c.At.Time) && !c.At.After(model.Started(a))
	})
}
