// Package throttle gives each key a rate limit of its own, so that a busy key can neither cause an
// unbounded number of requests nor delay another key.
package throttle

import (
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

// maxKeys is how many keys' allowances are remembered. The key that has been idle longest is forgotten first.
const maxKeys = 4096

// Throttle keeps a token bucket for each key. It is safe for concurrent use.
type Throttle[Key comparable] struct {
	burst int
	every time.Duration

	mu       sync.Mutex
	limiters *lru.Cache
}

// New returns a throttle that allows each key a burst of requests, and then one request in each interval.
func New[Key comparable](burst int, every time.Duration) *Throttle[Key] {
	return &Throttle[Key]{burst: burst, every: every, limiters: lru.New(maxKeys)}
}

// Take uses one of a key's tokens and returns zero, or returns how long it is until the key has a token.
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
