package inventory

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

// Reference names a job in an Event.
func Reference(kind schema.GroupVersionKind, namespace, name string, uid types.UID) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind, Namespace: namespace, Name: name, UID: uid}
}

// Sighting is a job's latest state, with the history that the spoke has gathered from its earlier states.
type Sighting struct {
	*model.Job
	model.Life
}

type reportEntry struct {
	sighting Sighting
	jobs     map[types.UID]*jobEntry
	pods     map[types.UID]*placement.Pod
	log      cause.Log
	repairs  []v1alpha1.Repair // The repairs that are not on the report yet.
}

// Account is a snapshot of all that goes on one report.
type Account struct {
	// Sighting has no Job if the spoke has not seen the job.
	Sighting
	Allocations []hub.Allocation
	// Evictions are the evictions of the job's Workloads, oldest first.
	Evictions     []model.Eviction
	Interruptions cause.Log
	// Pods are in no order. Jobs is how many Jobs a JobSet has.
	Pods []*placement.Pod
	Jobs int
	// Assessed is false until the placement of each of the JobSet's Jobs has been judged. Domains and
	// Findings, which are sorted by Job, are incomplete until then.
	Assessed bool
	Domains  []v1alpha1.JobDomain
	Findings []placement.Finding
	Repairs  []v1alpha1.Repair
}

// FollowReports calls changed for every job now, and later for each job whose Account changes. A
// change that can wait, such as one to the placement of a JobSet's Jobs, is not urgent.
func (v *Inventory) FollowReports(changed func(key ReportKey, urgent bool)) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.reportChanged = changed
	for key := range v.reports {
		changed(key, true)
	}
}

// Observe records an event about a JobSet, or a copy of another kind. A deleted job is kept until
// Recorded is called for it, because a job can come and go before its report is written.
func (v *Inventory) Observe(job *model.Job, heard model.Heard) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.observe(job, heard)
}

func (v *Inventory) observe(job *model.Job, heard model.Heard) {
	// A job that has a controller is skipped, since it can inherit the origin label, as a RayJob's cluster
	// does. Only a JobSet is reported even if MultiKueue did not send it.
	if job.ManagedBy != model.ManagedHere || !kinds.For(job.Kind).AlwaysRecorded && (job.Origin == "" || job.Controller.UID != "") {
		return
	}
	key := ReportKey{job.Namespace, job.UID}
	if !heard.Gone {
		v.reportOf[job.Key()] = key
	}
	v.editReport(key, true, func(entry *reportEntry) {
		s := &entry.sighting
		if s.Job == nil || s.RepairPolicy != job.RepairPolicy {
			for _, child := range entry.jobs {
				v.groupChanged(GroupOf(child.job))
			}
		}
		s.Job, s.Life = job, s.After(job, heard)
	})
}

// Unwatch forgets the undeleted jobs of a kind whose watch has been given up. The report controller
// then asks the API server whether each job still exists.
func (v *Inventory) Unwatch(resource schema.GroupResource) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, entry := range v.reports {
		if s := entry.sighting; s.Job != nil && s.DeletedAt.IsZero() && kinds.For(s.Kind).Resource().GroupResource() == resource {
			v.forget(key, entry)
			v.reportChanged(key, true)
		}
	}
	if resource == kinds.WorkloadResource() {
		v.workloads = newWorkloads()
	}
}

// Account returns a snapshot.
func (v *Inventory) Account(key ReportKey) Account {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.reports[key]
	if entry == nil {
		return Account{}
	}
	account := Account{Sighting: entry.sighting, Assessed: true, Repairs: slices.Clone(entry.repairs), Pods: slices.Collect(maps.Values(entry.pods)), Jobs: len(entry.jobs)}
	for _, job := range entry.jobs {
		account.Assessed = account.Assessed && job.assessed
		account.Findings = append(account.Findings, job.findings...)
		if job.domain.Value != "" {
			account.Domains = append(account.Domains, v1alpha1.JobDomain{Job: job.job.Name, Domain: job.domain.Value})
		}
	}
	if account.Job != nil {
		v.addFromWorkloads(&account)
		account.Interruptions = entry.log.Confirmed(account.Job, account.Life, account.Evictions)
	}
	slices.SortFunc(account.Domains, func(a, b v1alpha1.JobDomain) int { return cmp.Compare(a.Job, b.Job) })
	slices.SortStableFunc(account.Findings, func(a, b placement.Finding) int { return cmp.Compare(a.Job, b.Job) })
	return account
}

// Recorded tells the inventory that an account is on its report. The inventory then forgets the
// account's repairs, and the job itself if it has been deleted.
func (v *Inventory) Recorded(key ReportKey, account Account) {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.reports[key]
	if entry == nil {
		return
	}
	entry.repairs = entry.repairs[min(len(account.Repairs), len(entry.repairs)):]
	if !account.DeletedAt.IsZero() {
		v.forget(key, entry)
	}
}

func (v *Inventory) forget(key ReportKey, entry *reportEntry) {
	if job := entry.sighting.Job; job != nil && v.reportOf[job.Key()] == key {
		delete(v.reportOf, job.Key())
	}
	entry.sighting, entry.repairs, entry.log = Sighting{}, nil, nil
	v.dropIfEmpty(key, entry)
}

// Expire forgets the jobs and Workloads that were deleted before cutoff, and failures of pods whose
// JobSet never showed up. A standby writes no reports, so nothing else would free them there.
func (v *Inventory) Expire(cutoff time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for key, entry := range v.reports {
		s := entry.sighting
		if !s.DeletedAt.IsZero() && s.DeletedAt.Before(cutoff) || s.Job == nil && !slices.ContainsFunc(entry.log, func(e cause.Entry) bool { return !e.At.Time.Before(cutoff) }) {
			v.forget(key, entry)
		}
	}
	v.expireWorkloads(cutoff)
	v.expireHealth(cutoff)
}

func (v *Inventory) entryFor(key ReportKey) *reportEntry {
	if v.reports[key] == nil {
		v.reports[key] = &reportEntry{jobs: map[types.UID]*jobEntry{}, pods: map[types.UID]*placement.Pod{}}
	}
	return v.reports[key]
}

func (v *Inventory) editReport(key ReportKey, urgent bool, change func(*reportEntry)) {
	entry := v.entryFor(key)
	change(entry)
	v.dropIfEmpty(key, entry)
	if entry.sighting.Job != nil {
		v.reportChanged(key, urgent)
	}
}

func (v *Inventory) dropIfEmpty(key ReportKey, entry *reportEntry) {
	if entry.sighting.Job == nil && len(entry.log)+len(entry.jobs)+len(entry.pods) == 0 {
		delete(v.reports, key)
	}
}

// Over reports whether a job has finished, or is gone.
func (v *Inventory) Over(key ReportKey) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	entry := v.reports[key]
	return entry == nil || entry.sighting.Job == nil || entry.sighting.Finished() || !entry.sighting.DeletedAt.IsZero()
}
