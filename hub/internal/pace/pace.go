// Package pace spreads out work on old runs without blocking a controller's worker: each run is
// given a turn, and comes back then.
package pace

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
)

// abandoned is how long after its time a turn that nobody came back for is dropped.
const abandoned = 10 * time.Minute

// Pacer is safe for concurrent use.
type Pacer struct {
	mu      sync.Mutex
	limiter *rate.Limiter
	turns   map[types.UID]time.Time
	sweptAt time.Time
}

// New returns a pacer that gives out so many turns a second.
func New(perSecond int) *Pacer {
	return &Pacer{limiter: rate.NewLimiter(rate.Limit(perSecond), perSecond), turns: map[types.UID]time.Time{}}
}

// Wait returns how long the run has to wait for its turn. Zero uses the turn up.
func (p *Pacer) Wait(uid types.UID, now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(now)
	turn, waiting := p.turns[uid]
	if !waiting {
		turn = now.Add(p.limiter.ReserveN(now, 1).DelayFrom(now))
	}
	if !turn.After(now) {
		delete(p.turns, uid)
		return 0
	}
	p.turns[uid] = turn
	return turn.Sub(now)
}

// Pending returns how many runs wait for their turn.
func (p *Pacer) Pending(now time.Time) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweep(now)
	return len(p.turns)
}

func (p *Pacer) sweep(now time.Time) {
	if now.Sub(p.sweptAt) > time.Minute {
		p.sweptAt = now
		maps.DeleteFunc(p.turns, func(_ types.UID, turn time.Time) bool { return now.Sub(turn) > abandoned })
	}
}

// Sooner returns the shorter of two delays, where zero means never.
func Sooner(a, b time.Duration) time.Duration {
	if a == 0 || b != 0 && b < a {
		return b
	}
	return a
}
