// Package ledger keeps what the watches saw, deletions included, until it is on an MLRun.
//
// A copy can come and go before its reconcile runs, so the caches alone are not enough. The ledger
// is also the index that joins the clusters: one look-up by a JobSet's name gives the manager's
// JobSet, its Workloads, and the JobSets and reports of that name on every worker.
package ledger

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/observe"
)

// Entry is all that was seen under one JobSet name, of any incarnation.
type Entry struct {
	// JobSets include the manager's parents, which are sources too.
	JobSets []observe.Sighting
	// Parents are the workers' copies of parents. They only tie their JobSets to a run.
	Parents   []observe.Sighting
	Workloads []observe.WorkloadSighting
	// Reports are only those in a cache. They outlive their JobSets by themselves, so none is a remnant.
	Reports []observe.ReportSighting
}

// Ledger is safe for concurrent use. Its live sightings share their objects with the caches, so
// only its remnants, the sightings of what is in no cache any more, need a bound.
type Ledger struct {
	maxRemnants int

	mu       sync.Mutex
	entries  map[types.NamespacedName]*entry
	remnants int
	dropped  int
}

type entry struct {
	Entry
	// neededAt is when it last gained a remnant, or failed to be recorded.
	neededAt time.Time
}

// New returns an empty ledger. Beyond maxRemnants it drops the oldest.
func New(maxRemnants int) *Ledger {
	return &Ledger{maxRemnants: maxRemnants, entries: map[types.NamespacedName]*entry{}}
}

// NoteJobSet records a change to a JobSet on a cluster.
func (l *Ledger) NoteJobSet(cluster string, change observe.Change[*observe.JobSet], now time.Time) {
	js := change.Object
	l.update(types.NamespacedName{Namespace: js.Namespace, Name: js.Name}, now, func(e *entry) {
		list := &e.JobSets
		if cluster != observe.Manager && !js.ParentKind.Empty() {
			list = &e.Parents
		}
		sighting := sightingIn(list, cluster, js.UID)
		*sighting = sighting.After(change, now)
	})
}

// NoteAbsence records that a live read did not find a JobSet. A watch that still has it will
// report the deletion itself, with the final state; the result is then false.
func (l *Ledger) NoteAbsence(cluster string, name types.NamespacedName, uid types.UID, now time.Time) (noted bool) {
	l.update(name, now, func(e *entry) {
		sighting := sightingIn(&e.JobSets, cluster, uid)
		last := sighting.JobSet
		if last == nil {
			last = &observe.JobSet{ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, UID: uid}}
		} else if sighting.Presence != observe.Unwatched {
			return
		}
		*sighting = sighting.After(observe.Change[*observe.JobSet]{Object: last, Gone: true}, now)
		noted = true
	})
	return noted
}

// NoteWorkload records a change to a manager's Workload under the JobSet that owns it.
func (l *Ledger) NoteWorkload(change observe.Change[*observe.Workload], now time.Time) {
	wl := change.Object
	l.update(types.NamespacedName{Namespace: wl.Namespace, Name: wl.OwnerName}, now, func(e *entry) {
		i := slices.IndexFunc(e.Workloads, func(s observe.WorkloadSighting) bool { return s.UID == wl.UID && s.OwnerUID == wl.OwnerUID })
		if i < 0 {
			i, e.Workloads = len(e.Workloads), append(e.Workloads, observe.WorkloadSighting{})
		}
		e.Workloads[i] = e.Workloads[i].After(change, now)
	})
}

// NoteReport records a change to a spoke's report under the JobSet that it tells of.
func (l *Ledger) NoteReport(cluster string, change observe.Change[*observe.Report]) {
	report := change.Object
	if previous := change.Previous; previous != nil && previous.Copy.Name != report.Copy.Name {
		l.NoteReport(cluster, observe.Change[*observe.Report]{Object: previous, Gone: true})
	}
	l.update(types.NamespacedName{Namespace: report.Namespace, Name: report.Copy.Name}, time.Time{}, func(e *entry) {
		e.Reports = slices.DeleteFunc(e.Reports, func(s observe.ReportSighting) bool { return s.Cluster == cluster && s.Name == report.Name })
		if !change.Gone {
			e.Reports = append(e.Reports, observe.ReportSighting{Report: report, Cluster: cluster})
		}
	})
}

// Unwatch records that a cluster's cache has stopped.
func (l *Ledger) Unwatch(cluster string, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name := range l.entries {
		l.edit(name, now, func(e *entry) {
			for _, list := range [][]observe.Sighting{e.JobSets, e.Parents} {
				for i, s := range list {
					if s.Cluster == cluster && s.Presence == observe.Present {
						list[i].Presence = observe.Unwatched
					}
				}
			}
			e.Reports = slices.DeleteFunc(e.Reports, func(s observe.ReportSighting) bool { return s.Cluster == cluster })
		})
	}
	l.enforceBound()
}

// Get returns a copy of the entry for a name.
func (l *Ledger) Get(name types.NamespacedName) Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[name]
	if e == nil {
		return Entry{}
	}
	return Entry{JobSets: slices.Clone(e.JobSets), Parents: slices.Clone(e.Parents), Workloads: slices.Clone(e.Workloads), Reports: slices.Clone(e.Reports)}
}

// Names returns every name that has an entry.
func (l *Ledger) Names() []types.NamespacedName {
	l.mu.Lock()
	defer l.mu.Unlock()
	names := make([]types.NamespacedName, 0, len(l.entries))
	for name := range l.entries {
		names = append(names, name)
	}
	return names
}

// Forget drops the remnants among recorded, unless they have changed since they were read.
func (l *Ledger) Forget(name types.NamespacedName, recorded Entry) {
	l.update(name, time.Time{}, func(e *entry) {
		e.JobSets = slices.DeleteFunc(e.JobSets, func(s observe.Sighting) bool { return jobSetRemnant(s) && slices.Contains(recorded.JobSets, s) })
		e.Workloads = slices.DeleteFunc(e.Workloads, func(s observe.WorkloadSighting) bool { return s.Gone && slices.Contains(recorded.Workloads, s) })
	})
}

func (l *Ledger) update(name types.NamespacedName, now time.Time, change func(*entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.edit(name, now, change)
	l.enforceBound()
}

// edit applies a change and keeps the books. The caller holds the lock.
func (l *Ledger) edit(name types.NamespacedName, now time.Time, change func(*entry)) {
	e := l.entries[name]
	if e == nil {
		e = &entry{}
		l.entries[name] = e
	}
	before := e.remnants()
	change(e)
	gained := e.remnants() - before
	l.remnants += gained
	if gained > 0 {
		e.neededAt = now
	}
	if len(e.JobSets)+len(e.Parents)+len(e.Workloads)+len(e.Reports) == 0 {
		delete(l.entries, name)
	}
}

// sightingIn returns the sighting of an object, which has no object yet if it is new.
func sightingIn(list *[]observe.Sighting, cluster string, uid types.UID) *observe.Sighting {
	i := slices.IndexFunc(*list, func(s observe.Sighting) bool { return s.Cluster == cluster && s.UID == uid })
	if i < 0 {
		i, *list = len(*list), append(*list, observe.Sighting{Cluster: cluster})
	}
	return &(*list)[i]
}
