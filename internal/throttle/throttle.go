// Package throttle gives each of many things an allowance of its own, so that a busy one cannot
// cause an unbounded number of requests, nor delay another.
package throttle

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// maxKeys is how many allowances are remembered. One that is forgotten has been idle for long.
const maxKeys = 4096

// Throttle is safe for concurrent use.
type Throttle[Key comparable] struct {
	burst int
	every time.Duration

	mu       sync.Mutex
	limiters *lru.Cache
}

// New returns a throttle that allows a burst, and then one in each interval.
func New[Key comparable](burst int, every time.Duration) *Throttle[Key] {
	return &Throttle[Key]{burst: burst, every: every, limiters: lru.New(maxKeys)}
}

// Take uses up one of a key's allowance, or returns how long it is until there is one.
func (t *Throttle[Key]) Take(key Key, now time.Time) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cached, _ := t.limiters.Get(key)
	limiter, found := cached.(*rate.Limiter)
	if !found {
		limiter = rate.NewLimiter(rate.Every(t.every), t.burst)
		t.limiters.Add(key, limiter)
	}
	if limiter.AllowN(now, 1) {
		return 0
	}
	return max(time.Millisecond, time.Duration((1-limiter.TokensAt(now))*float64(t.every)))
}
