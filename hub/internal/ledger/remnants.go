package ledger

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/observe"
)

// Keep protects a name's remnants from Expire as if they were new, because recording them failed.
func (l *Ledger) Keep(name types.NamespacedName, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[name]; e != nil {
		e.neededAt = now
	}
}

// Expire drops the remnants that nobody has needed since cutoff. Those are of JobSets that belong
// to no run or, on a standby, that the leader has recorded.
func (l *Ledger) Expire(cutoff time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, e := range l.entries {
		if e.neededAt.Before(cutoff) {
			l.edit(name, time.Time{}, (*entry).dropRemnants)
		}
	}
}

// Remnants returns how many are held, and how many the bound has ever forced out.
func (l *Ledger) Remnants() (held, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remnants, l.dropped
}

// enforceBound frees a tenth of the room at once, so that its sort is rare. The caller holds the lock.
func (l *Ledger) enforceBound() {
	if l.remnants <= l.maxRemnants {
		return
	}
	var names []types.NamespacedName
	for name, e := range l.entries {
		if e.remnants() > 0 {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b types.NamespacedName) int { return l.entries[a].neededAt.Compare(l.entries[b].neededAt) })
	before := l.remnants
	for _, name := range names {
		if l.remnants <= l.maxRemnants-l.maxRemnants/10 {
			break
		}
		l.edit(name, time.Time{}, (*entry).dropRemnants)
	}
	l.dropped += before - l.remnants
}

func jobSetRemnant(s observe.Sighting) bool { return s.Presence != observe.Present }

func (e *entry) remnants() (count int) {
	for _, list := range [][]observe.Sighting{e.JobSets, e.Parents} {
		for _, s := range list {
			if jobSetRemnant(s) {
				count++
			}
		}
	}
	for _, s := range e.Workloads {
		if s.Gone {
			count++
		}
	}
	return count
}

func (e *entry) dropRemnants() {
	e.JobSets, e.Parents = slices.DeleteFunc(e.JobSets, jobSetRemnant), slices.DeleteFunc(e.Parents, jobSetRemnant)
	e.Workloads = slices.DeleteFunc(e.Workloads, func(s observe.WorkloadSighting) bool { return s.Gone })
}
