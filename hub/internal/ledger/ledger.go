// Package ledger keeps what the watches saw, deletions included, until it is on an MLRun.
//
// A copy can come and go before its reconcile runs, so the caches alone are not enough. The ledger
// is also the index that joins the clusters: one look-up by a job's key gives the manager's job,
// and the copies, Workloads and reports of that kind and name on every cluster.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// Entry is all that was seen under one key, for every job that has had that name.
type Entry struct {
	// Jobs include the manager's parents, which are sources too.
	Jobs []Sighting
	// Parents are the workers' copies of parents. They only tie their children to a run.
	Parents []Sighting
	// Workloads are the manager's, and RemoteWorkloads the workers'.
	Workloads, RemoteWorkloads []WorkloadSighting
	// Reports are the spokes' reports that are in a cache now. A report outlives its job anyway, so the ledger
	// keeps no deleted ones.
	Reports []ReportSighting
}

// Ledger is safe for concurrent use. Its live sightings share their objects with the caches, so
// only its remnants, the sightings of what is in no cache any more, need a bound.
type Ledger struct {
	maxRemnants int

	mu      sync.Mutex
	entries map[model.Key]*Entry
	// neededAt has the entries with remnants, and when each last gained one, or last failed to be recorded. Every
	// event waits while the ledger is swept, so a sweep looks at these alone.
	neededAt map[model.Key]time.Time
	remnants int
	dropped  int
}

// New returns an empty ledger. When it holds more than maxRemnants remnants, it drops the oldest.
func New(maxRemnants int) *Ledger {
	return &Ledger{maxRemnants: maxRemnants, entries: map[model.Key]*Entry{}, neededAt: map[model.Key]time.Time{}}
}

// NoteJob records an event about a job on a cluster.
func (l *Ledger) NoteJob(cluster string, job *model.Job, heard model.Heard) {
	l.update(job.Key(), heard.At, func(e *Entry) {
		list := &e.Jobs
		if cluster != Manager && job.IsParent() {
			list = &e.Parents
		}
		sighting := sightingIn(list, cluster, job.UID)
		*sighting = sighting.After(job, heard)
	})
}

// NoteAbsence records that a live read did not find a job. A watch that still has it will report the
// deletion itself, with the final state; the result is then false.
func (l *Ledger) NoteAbsence(cluster string, key model.Key, uid types.UID, now time.Time) (noted bool) {
	l.update(key, now, func(e *Entry) {
		sighting := sightingIn(&e.Jobs, cluster, uid)
		last := sighting.Job
		if last == nil {
			last = &model.Job{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uid}}
		} else if sighting.Presence != Unwatched {
			return
		}
		*sighting, noted = sighting.After(last, model.Heard{Gone: true, Listed: true, At: now}), true
	})
	return noted
}

// NoteWorkload records an event about a Workload on a cluster, under the key of the job that it is for.
func (l *Ledger) NoteWorkload(cluster string, key model.Key, wl *model.Workload, heard model.Heard) {
	l.update(key, heard.At, func(e *Entry) {
		list := &e.RemoteWorkloads
		if cluster == Manager {
			list = &e.Workloads
		}
		// A worker's Workload gets its owner after its admission. The manager's can pass from one job to the next.
		i := slices.IndexFunc(*list, func(s WorkloadSighting) bool {
			return s.Cluster == cluster && s.UID == wl.UID && (cluster != Manager || s.Owner.UID == wl.Owner.UID)
		})
		if i < 0 {
			i, *list = len(*list), append(*list, WorkloadSighting{Cluster: cluster})
		}
		s := &(*list)[i]
		if *s = s.after(wl, heard); s.Gone && cluster != Manager && len(s.Grants)+len(s.SkippedTo) == 0 {
			*list = slices.Delete(*list, i, i+1) // The Workload was never admitted here: Kueue chose another worker.
		}
	})
}

// NoteReport records a spoke's report, or that it is gone, under the job that it tells of.
func (l *Ledger) NoteReport(cluster string, report *observe.Report, gone bool) {
	l.update(report.Copy.Key(), time.Time{}, func(e *Entry) {
		e.Reports = slices.DeleteFunc(e.Reports, func(s ReportSighting) bool { return s.Cluster == cluster && s.Name == report.Name })
		if !gone {
			e.Reports = append(e.Reports, ReportSighting{Report: report, Cluster: cluster})
		}
	})
}

// UnwatchJobs records that a cluster's cache of one kind of job has stopped.
func (l *Ledger) UnwatchJobs(cluster string, kind schema.GroupKind, now time.Time) {
	l.updateAll(now, func(e *Entry) {
		e.unwatch(cluster, func(job *model.Job) bool { return job.Kind == kind && job.StandsFor == "" })
	})
}

// UnwatchWorkloads records that a cluster's cache of Workloads has stopped.
func (l *Ledger) UnwatchWorkloads(cluster string, now time.Time) {
	l.updateAll(now, func(e *Entry) { e.unwatchWorkloads(cluster, now) })
}

// UnwatchReports records that a worker's cache of reports has stopped.
func (l *Ledger) UnwatchReports(cluster string) {
	l.updateAll(time.Time{}, func(e *Entry) { e.dropReports(cluster) })
}

// UnwatchCluster records that all of a worker's caches have stopped.
func (l *Ledger) UnwatchCluster(cluster string, now time.Time) {
	l.updateAll(now, func(e *Entry) {
		e.unwatch(cluster, func(*model.Job) bool { return true })
		e.unwatchWorkloads(cluster, now)
		e.dropReports(cluster)
	})
}

func (e *Entry) unwatchWorkloads(cluster string, now time.Time) {
	e.unwatch(cluster, func(job *model.Job) bool { return job.StandsFor != "" })
	for _, list := range [][]WorkloadSighting{e.Workloads, e.RemoteWorkloads} {
		for i, s := range list {
			if s.Cluster == cluster && !s.Gone {
				list[i].WorkloadLife = s.After(s.Workload, model.Heard{Gone: true, Listed: true, At: now})
			}
		}
	}
}

func (e *Entry) dropReports(cluster string) {
	e.Reports = slices.DeleteFunc(e.Reports, func(s ReportSighting) bool { return s.Cluster == cluster })
}

func (e *Entry) unwatch(cluster string, cached func(*model.Job) bool) {
	for _, list := range [][]Sighting{e.Jobs, e.Parents} {
		for i, s := range list {
			if s.Cluster == cluster && s.Presence == Present && cached(s.Job) {
				list[i].Presence = Unwatched
			}
		}
	}
}

// Get returns a copy of the entry for a key.
func (l *Ledger) Get(key model.Key) Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[key]
	if e == nil {
		return Entry{}
	}
	return Entry{
		Jobs: slices.Clone(e.Jobs), Parents: slices.Clone(e.Parents),
		Workloads: slices.Clone(e.Workloads), RemoteWorkloads: slices.Clone(e.RemoteWorkloads), Reports: slices.Clone(e.Reports),
	}
}

// Keys returns every key that has an entry.
func (l *Ledger) Keys() []model.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Keys(l.entries), func(a, b model.Key) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind.Kind, b.Kind.Kind))
	})
}

// Forget drops the remnants among recorded, unless they have changed since they were read.
func (l *Ledger) Forget(key model.Key, recorded Entry) {
	l.update(key, time.Time{}, func(e *Entry) {
		e.Jobs = slices.DeleteFunc(e.Jobs, func(s Sighting) bool {
			return isRemnant(s) && slices.ContainsFunc(recorded.Jobs, s.Same)
		})
		e.dropWorkloads(func(s WorkloadSighting) bool {
			return slices.ContainsFunc(recorded.Workloads, s.Same) || slices.ContainsFunc(recorded.RemoteWorkloads, s.Same)
		})
	})
}

func (l *Ledger) update(key model.Key, now time.Time, change func(*Entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.edit(key, now, change)
	l.enforceBound()
}

func (l *Ledger) updateAll(now time.Time, change func(*Entry)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for key := range l.entries {
		l.edit(key, now, change)
	}
	l.enforceBound()
}

// edit applies a change to a key's entry, updates the count of remnants, and drops the entry if it is empty. The
// caller holds the lock.
func (l *Ledger) edit(key model.Key, now time.Time, change func(*Entry)) {
	e := l.entries[key]
	if e == nil {
		e = &Entry{}
		l.entries[key] = e
	}
	before := e.remnants()
	change(e)
	after := e.remnants()
	if l.remnants += after - before; after > before {
		l.neededAt[key] = now
	} else if after == 0 {
		delete(l.neededAt, key)
	}
	if len(e.Jobs)+len(e.Parents)+len(e.Workloads)+len(e.RemoteWorkloads)+len(e.Reports) == 0 {
		delete(l.entries, key)
	}
}

// sightingIn finds an object's sighting in a list, or appends a new sighting whose Job is still nil.
func sightingIn(list *[]Sighting, cluster string, uid types.UID) *Sighting {
	i := slices.IndexFunc(*list, func(s Sighting) bool { return s.Cluster == cluster && s.UID == uid })
	if i < 0 {
		i, *list = len(*list), append(*list, Sighting{Cluster: cluster})
	}
	return &(*list)[i]
}
