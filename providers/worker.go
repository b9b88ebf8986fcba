package providers

import (
	"reflect"
	"sync"

	"runhub.dev/runhub/internal/lag"
)

// worker is what the provider's callers and one member's supervisor share.
type worker struct {
	changed func()
	wakeups wakeups
	link    *lag.Link

	mu      sync.RWMutex
	member  Member
	status  Status
	engaged *Cluster
}

func newWorker(member Member, link *lag.Link, changed func()) *worker {
	return &worker{
		changed: changed, wakeups: newWakeups(), link: link,
		member: member, status: Status{State: Connecting, Message: "The hub is connecting."},
	}
}

// wakeups ask the supervisor for a check ahead of its schedule.
type wakeups chan struct{}

func newWakeups() wakeups { return make(wakeups, 1) }

func (w wakeups) wake() {
	select {
	case w <- struct{}{}:
	default:
	}
}

func (w *worker) setMember(member Member) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !reflect.DeepEqual(w.member, member) {
		w.member = member
		w.wakeups.wake()
	}
}

func (w *worker) currentMember() Member {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.member
}

func (w *worker) setStatus(status Status) {
	w.mu.Lock()
	before := w.status
	w.status = status
	w.mu.Unlock()

	before.ConfirmedAt = status.ConfirmedAt
	if before != status {
		w.changed()
	}
}

func (w *worker) currentStatus() Status {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.status
}

func (w *worker) setEngaged(engaged *Cluster) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.engaged = engaged
}

func (w *worker) engagedCluster() *Cluster {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.engaged
}
