package inventory

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/api/v1alpha1"
)

// workloads indexes the Workloads that MultiKueue has sent. They say which resources a copy was given,
// and stand in for the copies of kinds that have no adapter. The Inventory's lock guards them.
type workloads struct {
	byName map[types.NamespacedName]*workloadEntry // Has no deleted Workloads.
	byJob  map[model.Key][]*workloadEntry
	// byOwner has the names of the undeleted Workloads, by the UID of their job. A plain pod is its own job.
	byOwner map[types.UID]string
}

type workloadEntry struct {
	model.WorkloadLife
	// owner is the first owner that the Workload was seen with. It is kept because the Workload loses it
	// when the copy is deleted.
	owner model.Owner
}

func newWorkloads() workloads {
	return workloads{map[types.NamespacedName]*workloadEntry{}, map[model.Key][]*workloadEntry{}, map[types.UID]string{}}
}

func (e *workloadEntry) jobKey() model.Key {
	return kinds.For(e.owner.Kind).Key(e.Namespace, e.owner.Name)
}

// ObserveWorkload records an event about a Workload. A deleted one is kept until it expires, for its copy's report.
func (v *Inventory) ObserveWorkload(wl *model.Workload, heard model.Heard) {
	v.mu.Lock()
	defer v.mu.Unlock()
	name := types.NamespacedName{Namespace: wl.Namespace, Name: wl.Name}
	entry := cmp.Or(v.byName[name], &workloadEntry{})
	if v.byName[name] = entry; heard.Gone {
		delete(v.byName, name)
	}
	evicted := wl.Eviction != nil && entry.Workload != nil && entry.Eviction == nil
	if entry.WorkloadLife = entry.After(wl, heard); entry.owner.Name == "" {
		if entry.owner = wl.Owner; entry.owner.Name == "" {
			return // The Workload has no copy yet, and the job may go to another worker.
		}
		v.byJob[entry.jobKey()] = append(v.byJob[entry.jobKey()], entry)
	}
	if v.byOwner[entry.owner.UID] = wl.Name; heard.Gone {
		delete(v.byOwner, entry.owner.UID)
	}
	if kinds.For(entry.owner.Kind).FromWorkloads {
		v.observe(kinds.AsJob(wl, entry.owner), heard)
	} else if key, found := v.reportOf[entry.jobKey()]; found {
		v.reportChanged(key, evicted)
	}
	if evicted {
		v.keepTailsOfEvicted(entry)
	}
}

// keepTailsOfEvicted reads the leaders' logs before Kueue deletes their pods, which may have no grace period.
func (v *Inventory) keepTailsOfEvicted(wl *workloadEntry) {
	if entry := v.reports[v.reportOf[wl.jobKey()]]; entry != nil {
		for _, pod := range entry.pods {
			if pod.LeadsJob && pod.Phase == corev1.PodRunning {
				v.wantLeadersTail(entry, pod, v1alpha1.OccasionStopped)
			}
		}
	}
}

func (v *Inventory) addFromWorkloads(account *Account) {
	var (
		lives   []model.WorkloadLife
		flavors model.FlavorLabels
	)
	for _, entry := range v.byJob[account.Key()] {
		lives = append(lives, entry.WorkloadLife)
	}
	for _, entry := range v.byJob[account.Key()] {
		if !entry.Serves(account.Job, account.Life, lives) {
			continue
		}
		if v.cluster != nil {
			flavors = kinds.AddFlavorLabels(flavors, v.cluster, entry.Grants)
		}
		account.Evictions = append(account.Evictions, entry.Evicted...)
	}
	slices.SortStableFunc(account.Evictions, func(a, b model.Eviction) int { return a.At.Compare(b.At) })
	// Until Kueue resumes a copy, its template lacks the node labels of its new flavor.
	if kind := kinds.For(account.Kind); account.Started() && (!account.Suspended || !account.DeletedAt.IsZero() || kind.Gated) {
		account.Allocations = model.AllocationsOf(account.Job, account.Life, kind.Traits, lives, flavors)
		// Fall back on the copy's own pod sets. If no hub sees the copy, only the report can tell its size.
		if account.Allocations == nil && account.Origin != "" && account.PodSets != nil {
			account.Allocations = []hub.Allocation{{PodSets: account.PodSets}}
		}
	}
}

func (w workloads) expireWorkloads(cutoff time.Time) {
	for key, entries := range w.byJob {
		if w.byJob[key] = slices.DeleteFunc(entries, func(e *workloadEntry) bool { return e.Gone && e.EndSeenAt.Before(cutoff) }); len(w.byJob[key]) == 0 {
			delete(w.byJob, key)
		}
	}
}
