package simulation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
)

// A fault can destroy evidence: a copy comes and goes unwatched, or a hub dies with the only
// sighting of it. This file works out what survived from the events that were delivered, and never
// from what the hub made of them.

// A hub that is well has this long to record what it was told, and then to close a cloud run.
const (
	promptly  = 5 * time.Second
	closeTime = 15 * time.Second
)

// endWait is how long the end of a run may wait for its workers.
const endWait = 30 * time.Second

type fact struct {
	about *jobSet
	kind  factKind
}

type factKind string

const (
	existed  factKind = "existed"
	started  factKind = "started"
	finished factKind = "finished"
	deleted  factKind = "was deleted"
)

// shows returns what the JobSet's present state proves.
func (j *jobSet) shows() []fact {
	facts := []fact{{j, existed}}
	if j.started() && j.active+j.done+j.restarts > 0 {
		facts = append(facts, fact{j, started})
	}
	if j.result != "" {
		facts = append(facts, fact{j, finished})
	}
	if j.deleted() {
		facts = append(facts, fact{j, deleted})
	}
	return facts
}

func (p *process) hear(facts []fact) {
	for _, f := range facts {
		if _, known := p.heard[f]; !known {
			p.heard[f] = p.h.now()
		}
		if f.kind == deleted && f.about.site != p.h.manager && p.roster.links[f.about.site.name].status.State != providers.Connected {
			f.about.replayed = true
		}
	}
}

// noteHidden marks the copies that the process is cut off from as it fixes a run's phase, unless the
// manager tells it of them. To wait for every worker that is down would break I5.
func (p *process) noteHidden(source types.UID) {
	for _, c := range p.h.attemptsWhere(func(c *jobSet) bool { return c.job.source.uid == source && p.outages[c.site] > 0 }) {
		j := c.job
		told := c == j.copies[len(j.copies)-1] && j.workload != nil && j.workload.placedOn == c.site.name && p.calmFrom.Before(c.createdAt)
		c.hidden = !told
	}
	// Nor can it know a copy that is left only in another hub's memory.
	for _, c := range p.h.attemptsWhere(func(c *jobSet) bool { return c.job.source.uid == source && c.deleted() && !c.site.spoke }) {
		if _, heard := p.heard[fact{c, started}]; !heard && c.job.source.deleted() && !p.h.recorded(fact{c, started}) {
			c.hidden = true
		}
	}
	for _, j := range p.h.jobs {
		if _, heard := p.heard[fact{j.source, finished}]; j.source.uid == source && j.source.deleted() && !heard {
			j.source.hidden = true
		}
	}
}

// troubled excuses the process for a while. A sick worker or region is never an excuse.
func (p *process) troubled(lasting time.Duration) {
	if until := p.h.now().Add(lasting); until.After(p.calmFrom) {
		p.calmFrom = until
	}
}

// checkPromptness is I5: whatever else is down, a leader records what it is told.
func (h *history) checkPromptness() {
	deadline := h.now().Add(-promptly)
	for _, hub := range h.hubs {
		p := hub.process
		if !p.leads() || p.calmFrom.After(deadline) {
			continue
		}
		p.checkClosing()
		overdue := func(f fact) bool {
			at, heard := p.heard[f]
			return heard && at.Before(deadline)
		}
		for _, j := range h.jobs {
			if !overdue(fact{j.source, existed}) && !h.survived[fact{j.source, existed}] {
				continue
			}
			// If the hub first hears of a run after its end, then its first write waits with that.
			if since := deadline.Add(-endWait); h.runs.bySource[j.source.uid] == nil && j.source.ended() && !j.local &&
				(p.calmFrom.After(since) || p.heard[fact{j.source, existed}].After(since)) {
				continue
			}
			for _, about := range append([]*jobSet{j.source}, j.copies...) {
				for _, kind := range []factKind{existed, started, finished, deleted} {
					if f := (fact{about, kind}); !h.survived[f] && overdue(f) {
						h.survived[f] = true
						h.require(h.recorded(f), "I5", "%s was told %.0f s ago that %s %s, and has not recorded it", p.name, h.now().Sub(p.heard[f]).Seconds(), about, kind)
					}
				}
			}
		}
	}
}

func (p *process) checkClosing() {
	h, deadline := p.h, p.h.now().Add(-closeTime)
	if len(h.cloud.closeDue) == 0 || p.calmFrom.After(deadline) {
		return
	}
	for _, c := range h.attemptsWhere(func(c *jobSet) bool { return !h.cloud.sick[c.site.region] }) {
		since, due := h.cloud.closeDue[c.uid]
		h.require(!due || since.After(deadline), "I5", "%s has not closed the cloud run of %s, whose region is well", p.name, c)
	}
}

// recorded reports whether the MLRun has a fact, or need not have it yet.
func (h *history) recorded(f fact) bool {
	j := f.about.job
	run := h.runs.bySource[j.source.uid]
	if run == nil {
		return false
	}
	if f.about == j.source && !j.local {
		if f.kind != existed && !run.Status.Phase.Final() {
			delete(h.survived, f) // The end of a run may wait for its workers, and be lost meanwhile.
		}
		return true
	}
	switch a := attemptOf(run, f.about); f.kind {
	case started:
		return a != nil
	case finished:
		return a != nil && a.Result.Phase == f.about.result
	case deleted:
		return a == nil || !a.Open()
	default:
		return true
	}
}

// known reports whether the evidence of a fact survived, in a hub or in a spoke's report.
func (h *history) known(about *jobSet, kind factKind) bool {
	happened := kind == existed || kind == started && about.started() || kind == finished && about.result != "" || kind == deleted && about.deleted()
	return happened && (about.site.spoke || h.survived[fact{about, kind}] || h.faults.injected == 0)
}

func attemptOf(run *v1alpha1.MLRun, c *jobSet) *v1alpha1.Attempt {
	if i := slices.IndexFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.UID == c.uid }); i >= 0 {
		return &run.Status.Attempts[i]
	}
	return nil
}
