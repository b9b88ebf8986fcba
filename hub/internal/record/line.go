package record

import (
	"slices"
	"sync"
	"time"

	"runhub.dev/runhub/hub/internal/correlate"
)

// line tells a Kueue that is behind with its dispatches from one that is stuck. Kueue dispatches in about the
// order in which it reserved quota. While the runs ahead of one keep starting, that run only waits for its turn, and
// it would be wrong to blame a worker. It is safe for concurrent use.
type line struct {
	mu sync.Mutex
	// starts are the recent ones, oldest first.
	starts []start
}

// start is when a run got its first attempt, and when that run had got its quota.
type start struct{ at, reservedAt time.Time }

func (l *line) noteStart(reservedAt, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// An earlier start from no further ahead in the line says nothing that this one does not.
	l.starts = append(slices.DeleteFunc(l.starts, func(s start) bool {
		return now.Sub(s.at) >= correlate.StepPatience || !s.reservedAt.Before(reservedAt)
	}), start{now, reservedAt})
}

// patienceLeft returns how much longer a run that got its quota at reservedAt counts as waiting for its turn.
func (l *line) patienceLeft(reservedAt, now time.Time) (left time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.starts {
		if !s.reservedAt.After(reservedAt) {
			left = max(left, s.at.Add(correlate.StepPatience).Sub(now))
		}
	}
	return left
}
