package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/events"

	"runhub.dev/runhub/hub/internal/export"
	filing "runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/tools/emulator"
)

// leaseTime is how long a standby waits for a leader that has crashed.
const leaseTime = 15 * time.Second

// hub is a machine that runs one process after another.
type hub struct {
	h    *history
	name string
	// elects is false for a hub that writes whatever the other does.
	elects   bool
	process  *process
	database *database
	// outages counts the faults that keep it from each cluster.
	outages map[*site]int
}

// process is one life of a hub: the real controllers, with all that they hold in memory.
type process struct {
	*hub
	dead     bool
	lease    *lease.Lease
	endTerm  func()
	manager  *connection
	roster   *roster
	recorder *record.Controller
	archive  *archive

	// mishaps befall its next writes, one each.
	mishaps      []mishap
	busyUntil    time.Time
	inBackground bool

	// heard has when it was first told each fact, and calmFrom is when the last trouble ends that
	// can excuse it for not recording one.
	heard    map[fact]time.Time
	calmFrom time.Time
	// blindUntil is the same for one kind, whose watch on the manager was stopped.
	blindUntil map[kind]time.Time
}

func (h *history) startHubs() {
	h.faults.oneIn = pick(h.luck, 0, 30, 15, 15, 8, 8, 4)
	h.faults.churns, h.faults.unwatched = h.luck.oneIn(3), map[kind]bool{}
	h.faults.deletesRuns = h.luck.oneIn(2)
	count, elects := pick(h.luck, 1, 1, 2), h.luck.oneIn(2)
	h.note("fleet", "has %d hubs, electing: %t; a fault in %d moves", count, elects, h.faults.oneIn)
	if count > 1 {
		h.counts["histories with two hubs"]++
	}
	if h.faults.oneIn == 0 {
		h.counts["histories without faults"]++
	}
	for n := range count {
		hub := &hub{h: h, name: fmt.Sprint("hub", n+1), elects: elects && count > 1, outages: map[*site]int{}, database: &database{entries: map[string]filing.Entry{}}}
		h.hubs = append(h.hubs, hub)
		hub.start()
	}
}

func (b *hub) start() {
	h, ctx := b.h, context.Background()
	if b.outages[h.manager] > 0 {
		h.after(time.Second, b.start)
		return
	}
	h.note(b.name, "starts")
	p := &process{hub: b, lease: lease.New(nil, logr.Discard()), endTerm: func() {}, heard: map[fact]time.Time{}, blindUntil: map[kind]time.Time{}}
	b.process, p.manager, p.roster = p, p.connect(h.manager), newRoster(p)

	runs, err := store.New(watch.NewFeed[*store.Cached](p.manager.Informer(mlRuns())), managerClient{process: p}, noMetrics{})
	must(err)
	p.archive = newArchive(p)
	p.recorder, err = record.New(ctx, record.Options{
		Runs: runs, History: p.archive, Fleet: p.roster, Lag: p.lagOf, Lease: p.lease, Manager: p.manager, ManagerIdentity: h.manager.identity, Origin: origin,
		Destinations: []record.Destination{export.Claims{}}, Retention: h.retention, BackfillRate: 20, ReadTimeout: probeTimeout,
		Clock: h.clock, Events: &events.FakeRecorder{}, Log: logr.Discard(), Metrics: noMetrics{},
	}, p.background)
	must(err)
	exporter, err := export.New(ctx, managerClient{process: p}, export.Options{
		Policy: h.cloud.policy, Runs: runs, Lease: p.lease, Cloud: mldiag.Options{Endpoint: emulator.InProcessEndpoint, Transport: cloudLink{p}},
		OldRunsPerSecond: 20, Clock: h.clock, Log: logr.Discard(), Metrics: noMetrics{},
	})
	must(err)
	p.archive.step()
	drive(p, p.recorder.Queue, p.recorder)
	drive(p, exporter.SettleQueue, exporter.Settler)
	if h.cloud.enabled() {
		drive(p, exporter.VisitQueue, exporter.Visitor)
	}
	p.campaign()
}

// campaign takes the Lease, unless another hub has it.
func (p *process) campaign() {
	for _, other := range p.h.hubs {
		if p.elects && other.process.leads() || p.leads() {
			return
		}
	}
	p.h.note(p.name, "leads")
	p.troubled(0)
	term, end := context.WithCancel(context.Background())
	p.endTerm = end
	must(p.lease.Start(term))
}

func (p *process) leads() bool { return !p.dead && p.lease.Held() }

// crash loses all that the hub holds in memory. What is left of a reconcile reaches nothing.
func (b *hub) crash(downtime time.Duration) {
	if b.process.dead {
		return
	}
	b.h.note(b.name, "crashes")
	b.process.dead = true
	b.process.endTerm()
	b.h.after(downtime, b.start)
	for _, other := range b.h.hubs {
		other.process.after(leaseTime, other.process.campaign)
	}
}

// after schedules something that dies with the process.
func (p *process) after(d time.Duration, do func()) {
	p.h.after(d, func() {
		if !p.dead {
			do()
		}
	})
}

func (p *process) background(read func()) {
	p.after(p.lag(), func() {
		p.inBackground = true
		read()
		p.inBackground = false
	})
}

// lag is the delay of a healthy watch or read. It lets one cluster's news overtake another's.
func (p *process) lag() time.Duration {
	if p.h.luck.oneIn(20) {
		return p.h.luck.between(0, time.Second)
	}
	return p.h.luck.between(0, 50*time.Millisecond)
}

func (p *process) reaches(s *site) bool { return !p.dead && p.outages[s] == 0 }

// noMetrics spares each start a registry.
type noMetrics struct{ prometheus.Registerer }

func (noMetrics) Register(prometheus.Collector) error { return nil }
