package ledger

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// Manager is the cluster name under which the manager's own jobs are sighted.
const Manager = ""

// Presence is what is known of an object's existence.
type Presence int

const (
	// Present means that the cluster's cache holds the object.
	Present Presence = iota
	// Unwatched means that the cache held the object when the cache was stopped.
	Unwatched
	// Deleted means that the hub saw its deletion, and so its last state, although perhaps late.
	Deleted
	// Missing means that the hub found it gone, and does not know when or in what state it went.
	Missing
)

// Sighting is the latest state of one job on one cluster, with what its earlier states proved.
type Sighting struct {
	*model.Job
	model.Life
	Cluster  string
	Presence Presence
	// EndSeenAt is when the hub first heard that the job was terminal or gone.
	EndSeenAt time.Time
}

// Same reports whether no event lies between two sightings.
func (s Sighting) Same(other Sighting) bool {
	return s.Job == other.Job && s.Cluster == other.Cluster && s.Presence == other.Presence
}

// Gone reports whether the job is known not to exist any more.
func (s Sighting) Gone() bool { return s.Presence == Deleted || s.Presence == Missing }

// OnlyAbsent reports whether the sighting only records that a live read did not find the job, and so has no details of it.
func (s Sighting) OnlyAbsent() bool { return s.CreationTimestamp.IsZero() }

// After returns the sighting after an event about a version of the job.
func (s Sighting) After(job *model.Job, heard model.Heard) Sighting {
	s.Job, s.Life, s.Presence = job, s.Life.After(job, heard), Present
	if heard.Gone && heard.Listed {
		s.Presence = Missing
	} else if heard.Gone {
		s.Presence = Deleted
	}
	if (job.Finished() || s.Gone()) && s.EndSeenAt.IsZero() {
		s.EndSeenAt = heard.At
	}
	return s
}

// WorkloadSighting is the latest state of a Workload on one cluster, while it was for one job.
type WorkloadSighting struct {
	model.WorkloadLife
	Cluster string
	// SkippedTo has the times of those admissions and evictions before which the watch missed another.
	// The slice is shared, and never modified.
	SkippedTo []time.Time
}

// maxSkips bounds SkippedTo. It is far more gaps than can occur between two reconciles.
const maxSkips = 8

// after returns the sighting after an event about a version of the Workload.
func (s WorkloadSighting) after(wl *model.Workload, heard model.Heard) WorkloadSighting {
	if turnsOf(wl) > turnsOf(s.Workload)+1 {
		s.SkippedTo = append(slices.Clip(s.SkippedTo[max(0, len(s.SkippedTo)+1-maxSkips):]), cmp.Or(wl.AdmittedAt, wl.ReleasedAt))
	}
	s.WorkloadLife = s.After(wl, heard)
	return s
}

// turnsOf counts the admissions of a Workload, which may be nil, and their ends.
func turnsOf(wl *model.Workload) int32 {
	switch {
	case wl == nil:
		return 0
	case wl.AdmittedAt.IsZero():
		return 2 * wl.Evictions
	case wl.Eviction != nil: // Kueue has counted the eviction, and waits for the pods to stop.
		return 2*wl.Evictions - 1
	}
	return 2*wl.Evictions + 1
}

// Same reports whether no event lies between two sightings.
func (s WorkloadSighting) Same(other WorkloadSighting) bool {
	return s.Workload == other.Workload && s.Cluster == other.Cluster && s.Gone == other.Gone
}

// ReportSighting is a report in one worker's cache.
type ReportSighting struct {
	*observe.Report
	Cluster string
}

// AsCopy returns the sighting that a watch in the spoke's place would have left.
func (r ReportSighting) AsCopy() Sighting {
	s := Sighting{Job: r.Copy, Cluster: r.Cluster, Life: r.Life, Presence: Deleted, EndSeenAt: r.DeletedAt}
	if r.DeletedAt.IsZero() {
		s.Presence = Unwatched
	} else if r.DeletionUnseen {
		s.Presence = Missing
	}
	return s
}
