package record

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// Kueue names a preemptor only by UID. It is looked up as soon as the eviction is seen, since its Workload
// leaves a worker within moments if another worker admits it too. Preemptions are rare, so a search of the
// caches costs less than an index would.

const (
	maxPreemptions = 4096
	// A search that found nothing is repeated after unfoundLifetime.
	foundLifetime   = remnantLifetime
	unfoundLifetime = 5 * time.Second
)

// preemptorsOf looks up the preempting job of each preemption in an entry.
func (w *watches) preemptorsOf(seen ledger.Entry) (found map[correlate.Preemption]correlate.Preemptor) {
	add := func(cluster string, evictions []model.Eviction) {
		for _, eviction := range evictions {
			if preemption := correlate.PreemptionOf(eviction.Condition); preemption != (correlate.Preemption{}) {
				if found == nil {
					found = map[correlate.Preemption]correlate.Preemptor{}
				}
				found[preemption] = w.preemptor(w.cluster(cluster), preemption)
			}
		}
	}
	for _, wl := range slices.Concat(seen.Workloads, seen.RemoteWorkloads) {
		add(wl.Cluster, wl.Evicted)
	}
	for _, report := range seen.Reports {
		add(report.Cluster, report.Evictions)
	}
	return found
}

// preemptor returns the job behind a preemption, and caches the answer. on is the cluster on which the eviction was
// seen, or nil if that cluster is no longer watched.
func (w *watches) preemptor(on *clusterWatch, preemption correlate.Preemption) correlate.Preemptor {
	cached, _ := w.preemptors.Get(preemption)
	if known, found := cached.(correlate.Preemptor); found {
		return known
	}
	preemptor, lifetime := w.findPreemptor(on, preemption), foundLifetime
	if preemptor.Name == "" {
		lifetime = unfoundLifetime
	}
	w.preemptors.Add(preemption, preemptor, lifetime)
	return preemptor
}

func (w *watches) findPreemptor(on *clusterWatch, preemption correlate.Preemption) correlate.Preemptor {
	originals := workloadsOn(w.Manager)
	for _, wl := range originals.List() {
		if wl.UID == preemption.Workload {
			return correlate.Preemptor{Owner: wl.Owner, Namespace: wl.Namespace}
		}
	}
	if on == nil || on.name == ledger.Manager {
		return correlate.Preemptor{}
	}
	for _, twin := range workloadsOn(on.Source).List() {
		if original, found := originals.Get(twin.Namespace, twin.Name); found && twin.UID == preemption.Workload {
			return correlate.Preemptor{Owner: original.Owner, Namespace: original.Namespace}
		}
	}
	for _, kind := range kinds.All() { // It may be a job that was submitted to the worker itself.
		for _, job := range watch.NewFeed[*model.Job](on.Informer(kind.Resource().GroupResource())).List() {
			if job.UID == preemption.Job {
				return correlate.Preemptor{Owner: model.Owner{Kind: job.Kind, Name: job.Name}, Namespace: job.Namespace}
			}
		}
	}
	return correlate.Preemptor{}
}
