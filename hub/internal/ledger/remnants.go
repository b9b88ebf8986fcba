package ledger

import (
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/internal/model"
)

// Keep protects a key's remnants from Expire as if they were new, because recording them failed.
func (l *Ledger) Keep(key model.Key, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, found := l.neededAt[key]; found {
		l.neededAt[key] = now
	}
}

// Expire drops the remnants that nobody has needed since cutoff. Those are of jobs that belong
// to no run or, on a standby, that the leader has recorded.
func (l *Ledger) Expire(cutoff time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key, neededAt := range l.neededAt {
		if neededAt.Before(cutoff) {
			l.edit(key, time.Time{}, (*Entry).dropRemnants)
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
	keys := slices.SortedFunc(maps.Keys(l.neededAt), func(a, b model.Key) int { return l.neededAt[a].Compare(l.neededAt[b]) })
	before := l.remnants
	for _, key := range keys {
		if l.remnants <= l.maxRemnants-l.maxRemnants/10 {
			break
		}
		l.edit(key, time.Time{}, (*Entry).dropRemnants)
	}
	l.dropped += before - l.remnants
}

func isRemnant(s Sighting) bool { return s.Presence != Present }

func (e *Entry) remnants() (count int) {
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

func (e *Entry) dropRemnants() {
	e.Jobs, e.Parents = slices.DeleteFunc(e.Jobs, isRemnant), slices.DeleteFunc(e.Parents, isRemnant)
	e.dropWorkloads(func(WorkloadSighting) bool { return true })
}

// dropWorkloads drops the Workloads that are gone and for which fits returns true.
func (e *Entry) dropWorkloads(fits func(WorkloadSighting) bool) {
	expendable := func(s WorkloadSighting) bool { return s.Gone && fits(s) }
	e.Workloads, e.RemoteWorkloads = slices.DeleteFunc(e.Workloads, expendable), slices.DeleteFunc(e.RemoteWorkloads, expendable)
}
