package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
)

const (
	// maxUsers is how many users' quotas are remembered. The user who has been idle longest is forgotten first.
	maxUsers = 4096
	// writeTimeout drops a client that has stopped reading.
	writeTimeout = time.Minute
)

// Limits keep one reader from slowing down other readers, or the recording of runs.
type Limits struct {
	// These limits apply to each user separately.
	RequestsPerSecond, Burst, Queries, Watches, Streams int
	// AllQueries is how many queries run at once, across all users. Further queries wait, and the wait counts toward QueryTime.
	AllQueries int
	QueryTime  time.Duration
	// Rows is the most rows that a usage report may have.
	Rows int
}

// DefaultLimits returns the limits that every hub uses.
func DefaultLimits() Limits {
	return Limits{RequestsPerSecond: 20, Burst: 100, Queries: 3, Watches: 8, Streams: 64, AllQueries: 4, QueryTime: 30 * time.Second, Rows: 50_000}
}

type quotas struct {
	limits Limits
	clock  clock.PassiveClock
	turns  *semaphore.Weighted

	mu    sync.Mutex
	users *lru.Cache
}

type quota struct {
	requests                  *rate.Limiter
	queries, watches, streams *semaphore.Weighted
}

func newQuotas(limits Limits, clock clock.PassiveClock) *quotas {
	return &quotas{limits: limits, clock: clock, turns: semaphore.NewWeighted(int64(limits.AllQueries)), users: lru.New(maxUsers)}
}

func (q *quotas) of(user string) quota {
	q.mu.Lock()
	defer q.mu.Unlock()
	cached, _ := q.users.Get(user)
	own, found := cached.(quota)
	if !found {
		own = quota{
			requests: rate.NewLimiter(rate.Limit(q.limits.RequestsPerSecond), q.limits.Burst),
			queries:  semaphore.NewWeighted(int64(q.limits.Queries)), watches: semaphore.NewWeighted(int64(q.limits.Watches)),
			streams: semaphore.NewWeighted(int64(q.limits.Streams)),
		}
		q.users.Add(user, own)
	}
	return own
}

func (q *quotas) admit(user string) error {
	if !q.of(user).requests.AllowN(q.clock.Now(), 1) {
		return refusal(http.StatusTooManyRequests, "%s has sent more than %d requests a second; wait a second, and go on more slowly", user, q.limits.RequestsPerSecond)
	}
	return nil
}

// startQuery waits for a turn at the database. No user may hold all the turns, so one user cannot lock out the others.
func (q *quotas) startQuery(ctx context.Context, user string) (done func(), err error) {
	own := q.of(user).queries
	if err := own.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := q.turns.Acquire(ctx, 1); err != nil {
		own.Release(1)
		return nil, err
	}
	return func() { q.turns.Release(1); own.Release(1) }, nil
}

func (q *quotas) startWatch(user string) (done func(), err error) {
	own := q.of(user).watches
	if !own.TryAcquire(1) {
		return nil, refusal(http.StatusTooManyRequests, "%s has %d watches open, which is the most; close one", user, q.limits.Watches)
	}
	return func() { own.Release(1) }, nil
}

func (q *quotas) startStream(user string) (done func(), err error) {
	own := q.of(user).streams
	if !own.TryAcquire(1) {
		return nil, refusal(http.StatusTooManyRequests, "%s has %d requests open that the hub relays, which is the most; read fewer containers at once", user, q.limits.Streams)
	}
	return func() { own.Release(1) }, nil
}
