// Package lease decides which hub writes.
//
// controller-runtime's own election ends the process when the Lease is lost, and with it the watches
// on the workers and all that they have seen. Correctness does not rest on the Lease here, so a hub
// that loses it becomes a standby, and tries again.
package lease

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// Name is the name of the Lease. All hubs of a manager compete for the same Lease.
const Name = "runhub-hub"

// Kubernetes' own components use these timings.
const (
	duration    = 15 * time.Second
	retryPeriod = 2 * time.Second
	// RenewDeadline is how long a leader goes on writing without renewing.
	RenewDeadline = 10 * time.Second
)

// Lease is a manager.Runnable.
type Lease struct {
	lock resourcelock.Interface
	log  logr.Logger

	mu          sync.Mutex
	termEnded   <-chan struct{} // Nil before the first term.
	subscribers []func()
}

// New returns a lease on lock. With a nil lock, it is held from the start.
func New(lock resourcelock.Interface, log logr.Logger) *Lease {
	return &Lease{lock: lock, log: log}
}

// Start campaigns until ctx ends, and then gives the Lease up.
func (l *Lease) Start(ctx context.Context) error {
	if l.lock == nil {
		l.lead(ctx)
		return nil
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: l.lock, LeaseDuration: duration, RenewDeadline: RenewDeadline, RetryPeriod: retryPeriod,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: l.lead, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return err
		}
		if elector.Run(ctx); ctx.Err() == nil {
			l.log.Info("Lost the Lease; watching on as a standby")
		} else if elector.IsLeader() {
			l.release(context.WithoutCancel(ctx))
		}
	}
	return nil
}

// release lets a standby take over at once. client-go's ReleaseOnCancel also runs after a failed
// renewal, where it prolongs the term past the Lease's duration, and can evict the next holder.
func (l *Lease) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, retryPeriod) // The Lease will soon expire anyway.
	defer cancel()
	record, _, err := l.lock.Get(ctx)
	if err == nil && record.HolderIdentity == l.lock.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		err = l.lock.Update(ctx, *record)
	}
	if err != nil {
		l.log.Error(err, "Could not give up the Lease; a standby will wait for it to expire")
	}
}

func (l *Lease) lead(term context.Context) {
	l.mu.Lock()
	l.termEnded = term.Done()
	subscribers := slices.Clone(l.subscribers)
	l.mu.Unlock()
	l.log.Info("Recording runs")
	for _, acquired := range subscribers {
		acquired()
	}
}

// Held reports whether this hub should write.
func (l *Lease) Held() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.termEnded:
		return false
	default:
		return l.termEnded != nil
	}
}

// OnAcquire registers a function to call each time this hub becomes the leader.
func (l *Lease) OnAcquire(acquired func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.subscribers = append(l.subscribers, acquired)
}
