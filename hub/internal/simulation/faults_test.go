package simulation

import (
	"errors"
	"slices"
	"time"
)

var errReplyLost = errors.New("connection reset")

type faults struct {
	// oneIn is how many moves there are to a fault, or zero for none.
	oneIn    int
	injected int
	// unwatched has the kinds whose own watch was stopped, which is no fault to any other kind.
	unwatched map[kind]bool
	// churns is true if watches come and go.
	churns bool
	// deletesRuns is true if MLRuns are deleted. Otherwise databases go down.
	deletesRuns bool
}

// mishap is what follows a write, to the manager or the cloud, that has taken effect.
type mishap int

const (
	replyArrives mishap = iota
	replyLost
	crashAfterWrite
)

// tempt may inject a fault. Each heals by itself.
func (h *history) tempt() {
	h.temptArchive()
	if h.faults.churns && h.luck.oneIn(15) {
		h.churn(pick(h.luck, jobSet, trainJob, batchJob, leaderWorkerSet), h.faultTime())
	}
	if h.faults.oneIn == 0 || !h.luck.oneIn(h.faults.oneIn) {
		return
	}
	hub, lasting := pick(h.luck, h.hubs...), h.faultTime()
	p := hub.process
	if p.dead {
		return
	}
	switch h.luck.IntN(12) {
	case 0:
		h.fault("crash", hub.name, lasting)
		hub.crash(lasting)
	case 1, 2:
		for range h.luck.IntN(3) {
			p.mishaps = append(p.mishaps, replyArrives)
		}
		p.mishaps = append(p.mishaps, pick(h.luck, replyLost, crashAfterWrite))
	case 3, 4:
		h.cutOff(hub, pick(h.luck, h.workers...), lasting, h.luck.oneIn(2))
	case 5:
		kind, unnoticed := outage(h.luck.oneIn(2))
		h.fault("manager "+kind, hub.name, lasting)
		hub.outages[h.manager]++
		h.after(lasting, func() { hub.outages[h.manager]-- })
		p.stall(lasting, unnoticed, p.manager.informers()...)
	case 6, 7:
		stale := pick(h.luck, p.manager.informers()...)
		h.fault("stale cache of "+stale.stream.kind.Name, hub.name, lasting)
		p.stall(lasting, cutShows, stale)
	case 8:
		h.fault("full queue", hub.name, lasting)
		p.busyUntil = h.now().Add(max(lasting, p.busyUntil.Sub(h.now())))
		p.troubled(lasting)
	case 9, 10:
		h.fault("freeze", hub.name, lasting)
		p.freeze(lasting)
	default:
		if worker := pick(h.luck, h.workers...); h.cloud.enabled() {
			h.fault("cloud outage", worker.region, lasting)
			h.cloud.takeDown(worker.region, lasting)
		}
	}
}

// churn stops one hub's watch of a kind on one cluster, as a new version of its CRD does, and starts another later.
func (h *history) churn(k kind, lasting time.Duration) {
	p := pick(h.luck, h.hubs...).process
	c := pick(h.luck, p.manager, p.roster.links[h.workers[0].name].connection, p.roster.links[h.workers[1].name].connection)
	if p.dead || c == nil {
		return
	}
	w := c.find(k.groupVersion().WithResource(k.resource()).GroupResource())
	if w.informer == nil {
		return
	}
	h.counts["watches stopped"]++
	h.note(p.name, "stops watching %s on %s", k.resource(), c.site)
	h.faults.unwatched[k.runsAs()] = true
	c.stop(w)
	var restart func()
	restart = func() {
		if c.site == h.manager {
			p.blindUntil[k.runsAs()] = latest(p.blindUntil[k.runsAs()], h.now().Add(time.Second))
		}
		if slices.ContainsFunc(c.informers(), func(i *informer) bool { return i.stopped }) {
			return // The hub has a new connection.
		} else if slices.ContainsFunc(c.informers(), func(i *informer) bool { return i.holds > 0 }) {
			p.after(time.Second, restart)
			return
		}
		h.note(p.name, "watches %s on %s again", k.resource(), c.site)
		c.start(w)
	}
	if p.after(lasting, restart); c.site == h.manager {
		p.blindUntil[k.runsAs()] = latest(p.blindUntil[k.runsAs()], h.now().Add(lasting))
	}
}

func (h *history) faultTime() time.Duration {
	return h.luck.between(100*time.Millisecond, pick(h.luck, 3*time.Second, 20*time.Second, 2*time.Minute))
}

func (h *history) fault(kind, victim string, lasting time.Duration) {
	h.faults.injected++
	h.counts["fault: "+kind]++
	h.note("FAULT", "%s: %s, for %.1f s", kind, victim, lasting.Seconds())
}

func (h *history) cutOff(hub *hub, worker *site, lasting time.Duration, hangs bool) {
	kind, unnoticed := outage(hangs)
	if !h.atRest {
		h.fault("worker "+kind, hub.name+" to "+worker.name, lasting)
	}
	hub.outages[worker]++
	hub.process.roster.cut(worker, unnoticed)
	h.after(lasting, func() {
		hub.outages[worker]--
		hub.process.roster.reconnect(worker)
	})
}

func outage(hangs bool) (kind string, unnoticed time.Duration) {
	if hangs {
		return "hangs", hangShows
	}
	return "is cut", cutShows
}

// freeze is SIGSTOP. Every cluster's events pile up, and are heard in no particular order after the thaw.
func (p *process) freeze(lasting time.Duration) {
	if until := p.h.now().Add(lasting); until.After(p.busyUntil) {
		p.busyUntil = until
	}
	p.troubled(lasting + time.Second)
	informers := p.manager.informers()
	for _, worker := range p.h.workers {
		if c := p.roster.links[worker.name].connection; c != nil {
			informers = append(informers, c.informers()...)
		}
	}
	for _, informer := range informers {
		informer.hold(freezeShows)
		p.after(lasting+p.lag(), func() { informer.release(false) })
	}
}

// stall holds back caches of the manager.
func (p *process) stall(lasting, unnoticed time.Duration, informers ...*informer) {
	p.troubled(lasting)
	for _, informer := range informers {
		informer.hold(unnoticed)
		p.after(lasting, func() {
			gap := p.h.luck.oneIn(2)
			p.h.note(p.name, "catches up with the manager's %s; gap: %t", informer.stream.kind.Name, gap)
			informer.release(gap)
		})
	}
}

// wrote follows each write that took effect, and returns the error that the hub gets for it.
func (p *process) wrote() error {
	if len(p.mishaps) == 0 {
		return nil
	}
	next := p.mishaps[0]
	switch p.mishaps = p.mishaps[1:]; next {
	case replyLost:
		p.h.fault("lost reply", p.name, 0)
	case crashAfterWrite:
		lasting := p.h.faultTime()
		p.h.fault("crash after a write", p.name, lasting)
		p.crash(lasting)
	default:
		return nil
	}
	return errReplyLost
}
