package export

import (
	"sync"
	"time"

	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/pace"
)

const (
	// visitsPerDestination bounds the load on a region, and the workers that a hung one can hold.
	visitsPerDestination = 4
	// busyRetry is when to ask a busy destination again.
	busyRetry = 500 * time.Millisecond
	// The pause after a failure doubles from firstBackoff to maxBackoff.
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 2 * time.Minute
	// failuresToReport keeps a blip in the service from writing every MLRun.
	failuresToReport = 3
)

func backoff(failures int) time.Duration {
	return min(firstBackoff<<min(failures-1, 10), maxBackoff)
}

// gate limits the visits to one destination. It never blocks: a visit that may not start is told
// when to come back, so that a sick region holds up no other.
type gate struct {
	// oldRuns paces the runs that ended long ago, so that a backlog leaves room for live ones.
	oldRuns *pace.Pacer

	mu       sync.Mutex
	visits   int
	failures int // In a row.
	outage   *mldiag.Error
	reopenAt time.Time
}

// enter starts a visit, and returns a wait of zero. Otherwise it returns how long to wait and, if
// that is because of a lasting outage, the outage.
func (g *gate) enter(now time.Time) (wait time.Duration, outage *mldiag.Error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit := visitsPerDestination
	if g.failures >= failuresToReport {
		limit, outage = 1, g.outage // One visit is enough to notice the end of the outage.
	}
	if g.visits >= limit || now.Before(g.reopenAt) {
		return max(g.reopenAt.Sub(now), busyRetry<<min(g.failures, 4)), outage
	}
	g.visits++
	return 0, nil
}

// leave ends a visit, with the failure that ended it, if any.
func (g *gate) leave(failure *mldiag.Error, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.visits--
	if failure == nil || !wholeDestination(failure.Cause) {
		return
	}
	// Visits that fail during the same pause count as one failure.
	if g.failures == 0 || !now.Before(g.reopenAt) {
		g.failures++
	}
	g.outage = failure
	if at := now.Add(max(failure.RetryAfter, backoff(g.failures))); at.After(g.reopenAt) {
		g.reopenAt = at
	}
}

// answered notes that the service has handled a request.
func (g *gate) answered() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.failures = 0
}

// wholeDestination reports whether every other request to the same destination would fail for this cause too.
func wholeDestination(cause mldiag.Cause) bool {
	return cause.Transient() || cause == mldiag.NoCredentials
}

// gates has a gate for each destination that has been visited.
type gates struct {
	oldRunsPerSecond int

	mu  sync.Mutex
	all map[mldiag.Destination]*gate
}

func (g *gates) of(destination mldiag.Destination) *gate {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.all[destination] == nil {
		g.all[destination] = &gate{oldRuns: pace.New(g.oldRunsPerSecond)}
	}
	return g.all[destination]
}
