package providers

import (
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"runhub.dev/runhub/internal/watch"
)

// slotHold caps how long a worker keeps a sync slot, which is its turn to make its first lists. That is long
// enough to stagger healthy workers, and short enough that hung workers in every slot barely delay the others.
const slotHold = time.Second

// engagement is one set of a worker's watches, and its hand-over to the multicluster manager.
type engagement struct {
	watches *watch.Set
	cancel  context.CancelFunc
	// notices ask the supervisor for a check. Each engagement has its own channel, so that the watches of
	// an abandoned engagement cannot cut a back-off short.
	notices wakeups

	settled chan struct{} // Closed when the hand-over has ended, either way.
	err     error         // Set before settled is closed.
}

// handedOver reports whether the hand-over has ended, and how.
func (e *engagement) handedOver() (bool, error) {
	select {
	case <-e.settled:
		return true, e.err
	default:
		return false, nil
	}
}

// engage makes the worker's watches, and hands them over in the background so that the probes go on meanwhile.
func (s *supervisor) engage(ctx context.Context) error {
	releaseSlot, notices := s.takeSyncSlot(ctx), newWakeups()
	// The informers log every broken connection, so they log at V(1). The worker's change of state reports the outage once.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, s.log.V(1)))
	plain, err := cluster.New(s.connection.Config(), func(o *cluster.Options) { o.Logger, o.HTTPClient = s.log, s.connection.HTTPClient() })
	if err != nil {
		cancel()
		releaseSlot()
		return err
	}
	e := &engagement{cancel: cancel, notices: notices, settled: make(chan struct{}), watches: watch.NewSet(ctx, watch.Options{
		Client: s.connection.Client(), Kinds: slices.Concat(s.options.Kinds, s.options.Auxiliary), Timeout: s.options.SyncTimeout, Clock: s.options.Clock, Notify: notices.wake,
	})}
	engaged := &Cluster{Cluster: plain, Watches: e.watches}
	s.engagement = e
	s.worker.setEngaged(engaged)
	go func() { _ = plain.Start(ctx) }()
	go func() {
		defer notices.wake()
		defer close(e.settled)
		defer releaseSlot()
		e.err = s.aware.Engage(ctx, s.name, engaged)
	}()
	return nil
}

// takeSyncSlot waits for a turn to list. A worker that was watched before does not wait, since waiting
// would lengthen the time in which the hub misses its events.
func (s *supervisor) takeSyncSlot(ctx context.Context) (release func()) {
	if !s.status.ConfirmedAt.IsZero() || s.syncSlots.Acquire(ctx, 1) != nil {
		return func() {}
	}
	turn, release := context.WithTimeout(ctx, slotHold)
	context.AfterFunc(turn, func() { s.syncSlots.Release(1) })
	return release
}

// disengage stops the watches. The worker stops counting as connected first, so that nobody takes
// the missing cache for an empty cluster.
func (s *supervisor) disengage() {
	if s.engagement == nil {
		return
	}
	if s.status.State == Connected {
		s.status.State, s.status.Message = Connecting, "The hub is connecting."
		s.worker.setStatus(s.status)
	}
	s.engagement.cancel()
	<-s.engagement.settled
	s.worker.setEngaged(nil)
	s.engagement = nil
}
