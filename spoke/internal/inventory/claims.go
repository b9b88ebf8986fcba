package inventory

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/placement"
)

// claim is one Job's presence in a domain.
type claim struct {
	job   *placement.Job
	since time.Time
}

func (c claim) compare(other claim) int {
	return cmp.Or(c.since.Compare(other.since), c.job.CreationTimestamp.Compare(other.job.CreationTimestamp.Time), cmp.Compare(c.job.UID, other.job.UID))
}

// Claim records where a Job is, and returns the earliest other Job in that domain, or nil.
func (v *Inventory) Claim(job *placement.Job, verdict placement.Verdict) *placement.Neighbour {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entryOf(job)
	if entry == nil {
		return nil
	}
	domain := verdict.Domain
	if domain.Value == "" {
		domain = placement.Domain{}
	}
	own, held := v.claims[domain][job.UID]
	// A Job that stays keeps its place in the order, even when it gets a new leader.
	if !held {
		if entry.domain != domain {
			v.editReport(jobSetOf(job), false, func(*reportEntry) {})
		}
		v.unclaim(entry)
		if domain.Value == "" {
			return nil
		}
		if v.claims[domain] == nil {
			v.claims[domain] = map[types.UID]claim{}
		}
		own = claim{job, verdict.Since}
		entry.domain, v.claims[domain][job.UID] = domain, own
		v.wakeNeighbours(domain, own)
	}
	var first *claim
	for _, other := range v.claims[domain] {
		if other.job.UID != job.UID && other.job.JobKey != job.JobKey && (first == nil || other.compare(*first) < 0) {
			first = &other
		}
	}
	if first == nil {
		return nil
	}
	return &placement.Neighbour{Job: first.job, Earlier: first.compare(own) < 0}
}

func (v *Inventory) unclaim(entry *jobEntry) {
	domain := entry.domain
	own, held := v.claims[domain][entry.job.UID]
	if !held {
		return
	}
	entry.domain = placement.Domain{}
	if delete(v.claims[domain], own.job.UID); len(v.claims[domain]) == 0 {
		delete(v.claims, domain)
	}
	v.wakeNeighbours(domain, own)
}

// wakeNeighbours has the other Jobs of a domain judged again after a claim is added or removed. Each Job is
// compared with the earliest other Job, so the change matters only if the claim is among the two earliest.
func (v *Inventory) wakeNeighbours(domain placement.Domain, changed claim) {
	earlier := 0
	for _, other := range v.claims[domain] {
		if other.compare(changed) < 0 {
			earlier++
		}
	}
	for _, other := range v.claims[domain] {
		if earlier < 2 && other.job.UID != changed.job.UID {
			v.groupChanged(GroupOf(other.job))
		}
	}
}

// Assess keeps a decision about a Job, for use in the next decision and on the report.
func (v *Inventory) Assess(job *placement.Job, decision placement.Decision) {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.entryOf(job)
	if entry == nil {
		return
	}
	entry.noticed = decision.Noticed
	if !entry.assessed || !slices.Equal(entry.findings, decision.Findings) {
		entry.findings, entry.assessed = decision.Findings, true
		v.editReport(jobSetOf(job), false, func(*reportEntry) {})
	}
}

// NoteRepair keeps a repair until it is on the report.
func (v *Inventory) NoteRepair(job *placement.Job, repair v1alpha1.Repair) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.editReport(jobSetOf(job), true, func(js *reportEntry) {
		if js.sighting.Job != nil { // A Job without a JobSet has no report to wait for.
			js.repairs = append(js.repairs, repair)
		}
	})
}

// Problems counts the Jobs that have each lasting problem.
func (v *Inventory) Problems() map[v1alpha1.ProblemReason]int {
	v.mu.Lock()
	defer v.mu.Unlock()
	counts := map[v1alpha1.ProblemReason]int{}
	for _, g := range v.groups {
		for _, entry := range g.jobs {
			for _, finding := range entry.findings {
				if !finding.Tentative {
					counts[finding.Reason]++
				}
			}
		}
	}
	return counts
}

func (v *Inventory) entryOf(job *placement.Job) *jobEntry {
	if g := v.groups[GroupOf(job)]; g != nil {
		return g.jobs[job.UID]
	}
	return nil
}
