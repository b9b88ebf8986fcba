package simulation

import (
	"time"

	"runhub.dev/runhub/internal/lag"
)

// This file plays package lag, whose own beats would be most of a history's events.

// How long each kind of interruption can last before it shows.
const (
	// A cut closes the watch. That shows at once, and is forgotten if the watch is back in time.
	cutShows = 0
	// A freeze shows in a missed beat of the process.
	freezeShows = time.Second + lag.Tolerance
	// A hang shows in a missed probe.
	hangShows = probeInterval + time.Second + lag.Tolerance
)

// interruption is the latest time in which an informer got no events.
type interruption struct {
	beganAt, showsAt time.Time
	// Once it has shown and ended, events may date from since until replayedBy.
	since, replayedBy time.Time
}

func (i *interruption) begin(now time.Time, unnoticed time.Duration, first bool) {
	if first {
		i.beganAt = now
	}
	if showsAt := now.Add(unnoticed); first || showsAt.Before(i.showsAt) {
		i.showsAt = showsAt
	}
}

func (i *interruption) end(now time.Time) {
	if now.Before(i.showsAt) || now.Sub(i.beganAt) <= lag.Tolerance {
		return
	}
	if i.beganAt.After(i.replayedBy) {
		i.since = i.beganAt
	}
	i.replayedBy = now.Add(lag.ReplayTime)
}

func (i *interruption) lag(now time.Time, lasts bool) time.Duration {
	switch {
	case now.Before(i.replayedBy):
		return now.Sub(i.since)
	case lasts && !now.Before(i.showsAt):
		return now.Sub(i.beganAt)
	}
	return 0
}

func (p *process) lagOf(cluster, resource string) time.Duration {
	c := p.manager
	if link := p.roster.links[cluster]; link != nil {
		c = link.connection
	}
	if c == nil {
		return 0
	}
	for _, w := range c.watches {
		if w.Resource.Resource == resource {
			return w.informer.lag()
		}
	}
	return 0
}
