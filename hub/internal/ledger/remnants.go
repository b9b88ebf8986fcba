package ledger

import (
	"slices"
	"time"

	"runhub.dev/runhub/internal/model"
)

// Keep protects a key's remnants from Expire as if they were new, because recording them failed.
func (l *Ledger) Keep(key model.Key, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[key]; e != nil {
		e.neededAt = now
	}
}

// Expire drops the remnants that nobody has needed since cutoff. Those are of jobs that belong
// to no run or, on a standby, that the leader has recorded.
func (l *Ledger) Expire(cutoff time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, e := range l.entries {
		if e.neededAt.Before(cutoff) {
			l.edit(key, time.Time{}, (*entry).dropRemnants)
		}
	}
}

// Remnants returns how many remnants the ledger holds, and how many it has ever dropped to stay within its bound.
func (l *Ledger) Remnants() (held, dropped int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.remnants, l.dropped
}

// enforceBound drops the oldest remnants if there are too many. It frees a tenth of the room at once, so that it
// rarely has to sort. The caller holds the lock.
func (l *Ledger) enforceBound() {
	if l.remnants <= l.maxRemnants {
		return
	}
	var keys []model.Key
	for key, e := range l.entries {
		if e.remnants() > 0 {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b model.Key) int { return l.entries[a].neededAt.Compare(l.entries[b].neededAt) })
	before := l.remnants
	for _, key := range keys {
		if l.remnants <= l.maxRemnants-l.maxRemnants/10 {
			break
		}
		l.edit(key, time.Time{}, (*entry).dropRemnants)
	}
	l.dropped += before - l.remnants
}

func isRemnant(s Sighting) bool { return s.Presence != Present }

func (e *entry) remnants() (count int) {
	for _, list := range [][]Sighting{e.Jobs, e.Parents} {
		for _, s := range list {
			if isRemnant(s) {
				count++
			}
		}
	}
	for _, list := range [][]WorkloadSighting{e.Workloads, e.RemoteWorkloads} {
		for _, s := range list {
			if s.Gone {
				count++
			}
		}
	}
	return count
}

func (e *entry) dropRemnants() {
	e.Jobs, e.Parents = slices.DeleteFunc(e.Jobs, isRemnant), slices.DeleteFunc(e.Parents, isRemnant)
	e.dropWorkloads(func(WorkloadSighting) bool { return true })
}

// dropWorkloads drops the Workloads that are gone and for which fits returns true.
func (e *entry) dropWorkloads(fits func(WorkloadSighting) bool) {
	expendable := func(s WorkloadSighting) bool { return s.Gone && fits(s) }
	e.Workloads, e.RemoteWorkloads = slices.DeleteFunc(e.Workloads, expendable), slices.DeleteFunc(e.RemoteWorkloads, expendable)
}
