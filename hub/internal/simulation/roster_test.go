package simulation

import (
	"context"
	"time"

	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/providers"
)

// The hub's defaults.
const (
	probeInterval = 10 * time.Second
	probeTimeout  = 5 * time.Second
)

// roster plays the provider's supervisors, and is the record's Fleet.
type roster struct {
	process *process
	links   map[string]*link
	changed func(name string)
}

// link is what one process has of one worker.
type link struct {
	status providers.Status
	// connection is nil until the first list.
	connection *connection
	// cut is true from the start of an outage until the watches are back.
	cut bool
}

func newRoster(p *process) *roster {
	r := &roster{process: p, links: map[string]*link{}}
	for _, worker := range p.h.workers {
		r.links[worker.name] = &link{status: providers.Status{State: providers.Connecting}, cut: true}
		p.after(p.h.luck.between(0, 3*time.Second), func() { r.reconnect(worker) })
		p.after(probeTimeout, func() { r.giveUp(worker) })
	}
	return r
}

func (r *roster) Names() (names []string) {
	for _, worker := range r.process.h.workers {
		names = append(names, worker.name)
	}
	return names
}

func (r *roster) Status(name string) (providers.Status, bool) {
	l, known := r.links[name]
	if !known {
		return providers.Status{}, false
	}
	if !l.cut { // The probes since have all succeeded.
		l.status.ConfirmedAt = l.status.ConfirmedAt.Add(r.process.h.now().Sub(l.status.ConfirmedAt).Truncate(probeInterval))
	}
	return l.status, true
}

func (r *roster) Subscribe(changed func(name string)) { r.changed = changed }

func (r *roster) set(worker *site, state providers.State) {
	status := &r.links[worker.name].status
	status.State, status.Identification.Identity = state, providers.Identity(worker.identity)
	r.process.h.note(r.process.name, "has %s as %s", worker, state)
	r.changed(worker.name)
}

// cut stops a worker's events at once. It takes two probes to notice.
func (r *roster) cut(worker *site, unnoticed time.Duration) {
	l := r.links[worker.name]
	if l.cut {
		return
	}
	l.status, _ = r.Status(worker.name)
	l.cut = true
	for _, informer := range l.connection.informers() {
		informer.hold(unnoticed)
	}
	r.process.after(r.process.h.luck.between(max(time.Second, unnoticed), 2*probeInterval), func() { r.giveUp(worker) })
}

func (r *roster) giveUp(worker *site) {
	if r.links[worker.name].cut {
		r.set(worker, providers.Unreachable)
	}
}

// reconnect resumes the watches where they stopped, lists again, or starts a new cache.
func (r *roster) reconnect(worker *site) {
	p, l := r.process, r.links[worker.name]
	if !l.cut || !p.reaches(worker) {
		return
	}
	afresh := l.connection == nil || l.status.State != providers.Connected && p.h.luck.oneIn(3)
	gap := afresh || p.h.luck.oneIn(2)
	p.h.note(p.name, "reaches %s; new cache: %t, gap: %t", worker, afresh, gap)
	if l.connection != nil {
		for _, informer := range l.connection.informers() {
			informer.stopped = afresh
			informer.release(gap)
		}
	}
	if afresh {
		l.connection = p.connect(worker)
		must(p.recorder.Workers.Engage(context.Background(), multicluster.ClusterName(worker.name), &providers.Cluster{Watches: l.connection}))
	}
	if l.cut, l.status.ConfirmedAt = false, p.h.now(); gap {
		l.connection.listedAt = p.h.now()
	}
	r.set(worker, providers.Connected)
}
