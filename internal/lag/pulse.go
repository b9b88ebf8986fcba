// Package lag tells whether a watch event is heard as it happens, or may be old.
//
// A deletion has no time of its own in Kubernetes, so the time of hearing has to stand in for it.
// That is true only while events flow. After a frozen process thaws, or a broken link is mended, the
// API server replays old events, and nothing in them says so.
package lag

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

const (
	// Tolerance is the longest delay that still counts as hearing an event at once. A healthy watch
	// takes milliseconds, and a busy one a second or two.
	Tolerance = 3 * time.Second
	// ReplayTime is how long after an interruption events may still come from its backlog.
	ReplayTime = 5 * time.Second
	// processPeriod is how often a process proves to itself that it is running.
	processPeriod = time.Second
)

// interruption is the latest span in which events did not flow. An event that arrives before replayedBy
// may date from as early as since.
type interruption struct{ since, replayedBy time.Time }

// note records an interruption that has just ended. It is merged with the previous one if that one's
// backlog was still arriving.
func (i *interruption) note(since, now time.Time) {
	if since.After(i.replayedBy) || since.Before(i.since) {
		i.since = since
	}
	i.replayedBy = now.Add(ReplayTime)
}

func (i interruption) lag(now time.Time) time.Duration {
	if now.Before(i.replayedBy) {
		return now.Sub(i.since)
	}
	return 0
}

// Pulse follows something that happens once in each period while all is well.
type Pulse struct {
	clock  clock.PassiveClock
	period time.Duration

	mu     sync.Mutex
	last   time.Time
	missed interruption
}

// NewPulse returns a pulse that expects a Beat in each period, from the first one on.
func NewPulse(clock clock.PassiveClock, period time.Duration) *Pulse {
	return &Pulse{clock: clock, period: period}
}

// ProcessPulse beats until ctx ends. It misses beats when the process is stopped, starved or suspended.
func ProcessPulse(ctx context.Context, clock clock.WithTicker) *Pulse {
	p, ticker := NewPulse(clock, processPeriod), clock.NewTicker(processPeriod)
	p.Beat()
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C():
				p.Beat()
			case <-ctx.Done():
				return
			}
		}
	}()
	return p
}

// Beat records that all is well now.
func (p *Pulse) Beat() {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := wallTime(p.clock)
	p.missed, p.last = p.missedAsOf(now), now
}

// Lag returns how old an event that is heard now can be. It is zero unless a beat is overdue, or was
// a moment ago.
func (p *Pulse) Lag() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := wallTime(p.clock)
	return p.missedAsOf(now).lag(now)
}

// missedAsOf returns the latest interruption, counting a beat that is overdue now. When a frozen process
// resumes, an event can arrive before the next beat.
func (p *Pulse) missedAsOf(now time.Time) interruption {
	missed := p.missed
	if !p.last.IsZero() && now.Sub(p.last) > p.period+Tolerance {
		missed.note(p.last, now)
	}
	return missed
}

func (p *Pulse) lastBeat() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// wallTime drops the monotonic reading, which stands still while a machine is suspended.
func wallTime(clock clock.PassiveClock) time.Time { return clock.Now().Round(0) }
