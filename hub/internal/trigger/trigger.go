// Package trigger lets code that runs before a controller, or without one, put keys on its queue.
package trigger

import (
	"context"
	"errors"
	"sync/atomic"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"runhub.dev/runhub/hub/internal/lease"
)

// Source is a controller's source. Keys that are added before the controller starts are dropped;
// Initial makes up for them.
type Source[Key comparable] struct {
	// Initial adds every key that exists. It is called once the controller has started and Ready
	// has returned.
	Initial func()
	// Ready holds back the controller's first reconcile until it returns.
	Ready func(context.Context) error

	lease *lease.Lease // Nil if keys are wanted on a standby too.
	queue atomic.Pointer[priorityqueue.PriorityQueue[Key]]
}

// ForLeader returns a source that drops keys on a standby, so that its queue does not grow, and calls
// Initial again at the start of each term.
func ForLeader[Key comparable](leader *lease.Lease) *Source[Key] {
	s := &Source[Key]{lease: leader}
	leader.OnAcquire(func() { s.Initial() })
	return s
}

// Start implements source.TypedSource.
func (s *Source[Key]) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[Key]) error {
	prioritized, ok := queue.(priorityqueue.PriorityQueue[Key])
	if !ok {
		return errors.New("the controller needs a priority queue")
	}
	s.queue.Store(&prioritized)
	return nil
}

// WaitForSync implements source.TypedSyncingSource.
func (s *Source[Key]) WaitForSync(ctx context.Context) error {
	if err := s.Ready(ctx); err != nil {
		return err
	}
	s.Initial()
	return nil
}

// Add queues a key.
func (s *Source[Key]) Add(key Key) { s.add(key, 0) }

// AddSoon queues a key behind all that were queued with Add.
func (s *Source[Key]) AddSoon(key Key) { s.add(key, handler.LowPriority/2) }

// AddLast queues a key behind all others.
func (s *Source[Key]) AddLast(key Key) { s.add(key, handler.LowPriority) }

func (s *Source[Key]) add(key Key, priority int) {
	if queue := s.queue.Load(); queue != nil && (s.lease == nil || s.lease.Held()) {
		(*queue).AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, key)
	}
}
