package model

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/lag"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// maxSuspendChanges is the limit of the JobSetReport's schema.
const maxSuspendChanges = 16

// Heard is how a watcher learnt of one version of an object.
type Heard struct {
	// Gone is true if the object no longer exists.
	Gone bool
	// Listed is true if the version came from a list and not from a watch event, so earlier versions may have been missed.
	Listed bool
	// At is the watcher's present, and Lag how much earlier the event can have happened.
	At  time.Time
	Lag time.Duration
}

func (h Heard) prompt() bool { return !h.Listed && h.Lag == 0 }

// currentUntil returns until when the watcher is known to have missed nothing. It is zero if no lag is known, since
// nothing then tells when the watch lost track.
func (h Heard) currentUntil() time.Time {
	if h.Lag == 0 {
		return time.Time{}
	}
	return h.At.Add(-h.Lag - lag.Tolerance)
}

// Life is what the versions of one job have proved. A time is zero until the thing has happened. The
// slices are shared, and never modified.
type Life struct {
	// IdleAt is the latest time at which the job is known not to have started.
	IdleAt time.Time
	// StartedAt is when the job first had pods or, if that was missed, when it was unsuspended.
	StartedAt time.Time
	// ReadyAt is when the first version was written that showed all the pods it needed as ready.
	ReadyAt time.Time
	// SuspendChanges are in the order of their generations.
	SuspendChanges []spoke.SuspendChange
	Intervals      []v1alpha1.Interval

	// DeletedAt is when its deletion was heard of. If DeletionUnseen, that may have been long after,
	// and LastSeenAt is the latest time at which it is known to have existed.
	DeletedAt, LastSeenAt time.Time
	DeletionUnseen        bool
}

// Started reports whether the job has ever been seen with pods.
func (l Life) Started() bool { return !l.StartedAt.IsZero() }

// After returns the life after an event about a version of the job. Only a deletion is dated by the
// watcher's clock: everything else has a time of its own.
func (l Life) After(job *Job, heard Heard) Life {
	switch {
	case l.Started():
	case !job.ShowsStart() && (heard.prompt() || heard.Listed && !heard.Gone):
		l.IdleAt = heard.At
	case !job.ShowsStart():
		l.IdleAt = Later(l.IdleAt, job.WrittenAt)
	// A job is active before it is ready, ends or restarts, so only a version that is merely active dates the
	// start. If the first version with pods shows more, a new list has skipped the one before.
	case heard.prompt() && !l.IdleAt.IsZero() && !job.ReadinessUnknown && job.Ready == 0 && job.Done == 0 && job.Restarts == 0:
		l.StartedAt = job.WrittenAt
	case job.Suspension.Suspended:
		l.StartedAt = job.CreationTimestamp.Time
	default:
		l.StartedAt = job.Suspension.At.Time
	}
	if job.AllReady() && l.ReadyAt.IsZero() {
		l.ReadyAt = job.WrittenAt
	}
	// A job that is created suspended is only waiting for admission, so that is not recorded as a change.
	if change := job.Suspension; change.Generation > 1 || change.Generation == 1 && !change.Suspended {
		l.SuspendChanges = MergeSuspendChanges(l.SuspendChanges, []spoke.SuspendChange{change})
	}
	if l.Started() {
		l.Intervals = intervalsAfter(l, job, heard)
	}
	// A replaced Workload holds nothing from then on, even if the object remains.
	l.DeletedAt = cmp.Or(l.DeletedAt, job.ReplacedAt)
	if heard.Gone && l.DeletedAt.IsZero() {
		l.DeletedAt = heard.At
		// A job that was written a moment ago cannot have been deleted long ago.
		if l.DeletionUnseen = heard.Listed || !heard.prompt() && heard.At.Sub(job.WrittenAt) > lag.Tolerance; l.DeletionUnseen {
			l.LastSeenAt = Later(job.WrittenAt, heard.currentUntil())
		}
	}
	return l
}

// MergeSuspendChanges returns the latest changes of both lists, one for each generation. It modifies neither.
func MergeSuspendChanges(known, more []spoke.SuspendChange) []spoke.SuspendChange {
	for _, change := range more {
		i, found := slices.BinarySearchFunc(known, change.Generation, func(c spoke.SuspendChange, generation int64) int { return cmp.Compare(c.Generation, generation) })
		if !found {
			known = slices.Insert(slices.Clip(known), i, change)
		}
	}
	return known[max(0, len(known)-maxSuspendChanges):]
}
