package verdict

import (
	"slices"
	"time"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
)

// What a daemon is granted, on a small and busy machine.
const (
	// lag is for seeing an event, or making a write.
	lag = 5 * time.Second
	// recovery is for resuming after an outage.
	recovery = 15 * time.Second
	// takeover is for the Lease of a killed predecessor to run out.
	takeover = 20 * time.Second
)

// Span is a stretch of time. To is zero while it lasts.
type Span struct{ From, To time.Time }

// Ended reports whether the span is over.
func (s Span) Ended() bool { return !s.To.IsZero() }

// Timeline says when each daemon ran, and when the ways to the clusters were broken.
type Timeline struct {
	// Lives has a span for each process, from when it was ready.
	Lives   map[plan.Target][]Span
	Outages map[plan.Target][]Span
}

// owes reports whether a daemon had to record what a cluster showed during a span: one and the same
// process could see it then, and could write afterwards. What it sees is only in its memory until then.
func (t Timeline) owes(daemon plan.Target, cluster string, shown Span) bool {
	if !shown.Ended() {
		return true
	}
	for _, life := range t.Lives[daemon] {
		for at := shown.From; !at.After(shown.To); at = at.Add(time.Second) {
			if t.reaches(daemon, life, cluster, at) && t.writesAfter(daemon, life, at) {
				return true
			}
		}
	}
	return false
}

func (t Timeline) writesAfter(daemon plan.Target, life Span, at time.Time) bool {
	if !life.Ended() {
		return true // It has outlasted the faults.
	}
	for ; at.Before(life.To); at = at.Add(time.Second) {
		if at.Sub(life.From) >= takeover && t.reaches(daemon, life, daemon.Cluster, at) {
			return true
		}
	}
	return false
}

// reaches reports whether a process was at work on a cluster at that time, and for long enough after.
func (t Timeline) reaches(daemon plan.Target, life Span, cluster string, at time.Time) bool {
	if at.Sub(life.From) < lag || life.Ended() && life.To.Sub(at) < lag {
		return false
	}
	outages := t.Outages[plan.Target{Part: plan.APIServer, Cluster: cluster}]
	if daemon.Part == plan.Hub {
		outages = slices.Concat(outages, t.Outages[plan.Target{Part: plan.HubLink, Cluster: cluster}])
	}
	return !slices.ContainsFunc(outages, func(outage Span) bool {
		return outage.From.Sub(at) < lag && (!outage.Ended() || at.Sub(outage.To) < recovery)
	})
}
