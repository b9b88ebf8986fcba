package providers

import (
	"reflect"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/cluster"
)

// worker is what the provider's callers and one member's supervisor share.
type worker struct {
	changed func()
	wakeups wakeups

	mu      sync.RWMutex
	member  Member
	status  Status
	engaged cluster.Cluster
}

func newWorker(member Member, changed func()) *worker {
	return &worker{
		changed: changed, wakeups: newWakeups(),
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

func (w *worker) setEngaged(engaged cluster.Cluster) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.engaged = engaged
}

func (w *worker) engagedCluster() cluster.Cluster {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.engaged
}
