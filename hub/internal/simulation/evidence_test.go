package simulation

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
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
	about *instance
	kind  factKind
}

type factKind string

const (
	existed  factKind = "existed"
	started  factKind = "started"
	finished factKind = "finished"
	deleted  factKind = "was deleted"
	// tied is what a second object proves, without which the rest means nothing: a copy's parent, or an original's Workload.
	tied factKind = "is tied to a run"
)

// shows returns what its present state proves.
func (j *instance) shows() []fact {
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

func (p *process) hear(facts []fact, knownLate bool) {
	for _, f := range facts {
		if _, known := p.heard[f]; !known {
			p.heard[f] = p.h.now()
		}
		if f.kind != deleted {
			continue
		}
		if f.about.replayed = f.about.replayed || knownLate; !knownLate {
			f.about.misdated = max(f.about.misdated, p.h.now().Sub(f.about.deletedAt))
		}
	}
}

// heardOf returns since when the process has had all that it takes to know a fact.
func (p *process) heardOf(f fact) (time.Time, bool) {
	at, heard := p.heard[f]
	if k, original := f.about.job.kind, f.about == f.about.job.source; original && (k == batchJob || k == leaderWorkerSet) || k == trainJob && f.about.runsHere() {
		tiedAt, isTied := p.heard[fact{f.about, tied}]
		return latest(at, tiedAt), heard && isTied
	}
	return at, heard
}

// missedNothing reports whether no fault can have touched a job. One with another kind's watch has not.
func (h *history) missedNothing(j *job) bool {
	return h.faults.injected == 0 && !h.faults.unwatched[j.kind.runsAs()]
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
			at, heard := p.heardOf(f)
			return heard && at.Before(deadline)
		}
		for _, j := range h.jobs {
			calmFrom := latest(p.calmFrom, p.blindUntil[j.kind.runsAs()])
			if calmFrom.After(deadline) {
				continue
			}
			heardAt, _ := p.heardOf(fact{j.source, existed})
			if !overdue(fact{j.source, existed}) && !h.survived[fact{j.source, existed}] {
				continue
			}
			// If the hub first hears of a run after its end, then its first write waits with that.
			if since := deadline.Add(-endWait); h.runs.bySource[j.source.uid] == nil && j.source.ended() && !j.local &&
				(calmFrom.After(since) || heardAt.After(since)) {
				continue
			}
			for _, about := range append([]*instance{j.source}, j.copies...) {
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
	for _, c := range h.attemptsWhere(func(c *instance) bool { return !h.cloud.sick[c.site.region] }) {
		since, due := h.cloud.closeDue[c.attemptUID()]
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
func (h *history) known(about *instance, kind factKind) bool {
	happened := kind == existed || kind == started && about.started() || kind == finished && about.result != "" || kind == deleted && about.deleted()
	return happened && (about.reported() || h.survived[fact{about, kind}] || h.missedNothing(about.job))
}

func attemptOf(run *v1alpha1.MLRun, c *instance) *v1alpha1.Attempt {
	if i := slices.IndexFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.UID == c.attemptUID() }); i >= 0 {
		return &run.Status.Attempts[i]
	}
	return nil
}
