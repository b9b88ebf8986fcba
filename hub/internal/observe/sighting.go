package observe

import "time"

// Manager is the cluster name under which the manager's own JobSets are sighted.
const Manager = ""

// Presence is what is known of an object's existence.
type Presence int

const (
	// Present means that the cluster's cache holds it.
	Present Presence = iota
	// Unwatched means that the cache was stopped while it held it.
	Unwatched
	// Deleted means that the hub saw its deletion.
	Deleted
	// Missing means that the hub found it gone, and does not know when or in what state it went.
	Missing
)

// Sighting is the latest state of one JobSet on one cluster, with what its earlier states proved.
// The times are on the hub's clock, and zero until the thing has happened.
type Sighting struct {
	*JobSet
	Cluster  string
	Presence Presence

	// IdleAt is when it was last seen not to have started.
	IdleAt    time.Time
	StartedAt time.Time
	ReadyAt   time.Time
	// EndSeenAt is when it was first seen to be terminal or gone.
	EndSeenAt time.Time
}

// Started reports whether it has ever been seen with pods.
func (s Sighting) Started() bool { return !s.StartedAt.IsZero() }

// Gone reports whether it is known not to exist any more.
func (s Sighting) Gone() bool { return s.Presence == Deleted || s.Presence == Missing }

// After returns the sighting after a change that was seen at now.
func (s Sighting) After(change Change[*JobSet], now time.Time) Sighting {
	js := change.Object
	s.JobSet, s.Presence = js, presenceAfter(change)
	switch {
	case s.Started():
	case !js.ShowsStart():
		s.IdleAt = now
	case (change.Witnessed && !s.IdleAt.IsZero()) || js.UnsuspendedAt.IsZero():
		s.StartedAt = now
	default:
		s.StartedAt = js.UnsuspendedAt
	}
	if js.Ready > 0 && s.ReadyAt.IsZero() {
		s.ReadyAt = now
	}
	if (js.Finished() || s.Gone()) && s.EndSeenAt.IsZero() {
		s.EndSeenAt = now
	}
	return s
}

// WorkloadSighting is the latest state of a Workload on the manager, while one JobSet owned it.
type WorkloadSighting struct {
	*Workload
	// Gone is true once it is deleted, or has lost that owner.
	Gone bool
	// EndSeenAt is when it was first seen to be finished or gone.
	EndSeenAt time.Time
}

// After returns the sighting after a change that was seen at now.
func (s WorkloadSighting) After(change Change[*Workload], now time.Time) WorkloadSighting {
	s.Workload, s.Gone = change.Object, change.Gone
	if (s.Finish != nil || s.Gone) && s.EndSeenAt.IsZero() {
		s.EndSeenAt = now
	}
	return s
}

func presenceAfter(change Change[*JobSet]) Presence {
	switch {
	case !change.Gone:
		return Present
	case change.Witnessed:
		return Deleted
	}
	return Missing
}
