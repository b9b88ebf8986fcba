package simulation

import (
	"errors"
	"time"
)

var errReplyLost = errors.New("connection reset")

type faults struct {
	// oneIn is how many moves there are to a fault, or zero for none.
	oneIn    int
	injected int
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
	if h.faults.oneIn == 0 || !h.luck.oneIn(h.faults.oneIn) {
		return
	}
	hub, lasting := pick(h.luck, h.hubs...), h.faultTime()
	p := hub.process
	if p.dead {
		return
	}
	switch h.luck.IntN(10) {
	case 0:
		h.fault("crash", hub.name, lasting)
		hub.crash(lasting)
	case 1, 2:
		for range h.luck.IntN(3) {
			p.mishaps = append(p.mishaps, replyArrives)
		}
		p.mishaps = append(p.mishaps, pick(h.luck, replyLost, crashAfterWrite))
	case 3, 4:
		h.cutOff(hub, pick(h.luck, h.workers...), lasting)
	case 5:
		h.fault("manager outage", hub.name, lasting)
		hub.outages[h.manager]++
		h.after(lasting, func() { hub.outages[h.manager]-- })
		p.stall(lasting, p.manager.informers...)
	case 6, 7:
		stale := pick(h.luck, p.manager.informers...)
		h.fault("stale cache of "+stale.stream.kind, hub.name, lasting)
		p.stall(lasting, stale)
	case 8:
		h.fault("full queue", hub.name, lasting)
		p.busyUntil = h.now().Add(lasting)
		p.troubled(lasting)
	default:
		if worker := pick(h.luck, h.workers...); h.cloud.enabled() {
			h.fault("cloud outage", worker.region, lasting)
			h.cloud.takeDown(worker.region, lasting)
		}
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

func (h *history) cutOff(hub *hub, worker *site, lasting time.Duration) {
	if !h.atRest {
		h.fault("worker outage", hub.name+" to "+worker.name, lasting)
	}
	hub.outages[worker]++
	hub.process.roster.cut(worker)
	h.after(lasting, func() {
		hub.outages[worker]--
		hub.process.roster.reconnect(worker)
	})
}

// stall holds back caches of the manager, and does not tell the hub.
func (p *process) stall(lasting time.Duration, informers ...*informer) {
	p.troubled(lasting)
	for _, informer := range informers {
		informer.holds++
		p.after(lasting, func() {
			gap := p.h.luck.oneIn(2)
			p.h.note(p.name, "catches up with the manager's %s; gap: %t", informer.stream.kind, gap)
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
