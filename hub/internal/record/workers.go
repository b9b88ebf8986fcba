package record

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/providers"
)

// The watches are engaged directly, not as a controller's sources. Those hold one lock for all
// clusters while they sync, and leak a goroutine at each engagement.
var _ mcmanager.Runnable = (*watches)(nil)

// workerWatch is one engagement of one worker.
type workerWatch struct {
	verifier  *verifier
	workloads *observe.Feed[*observe.Workload] // Nil if the hub cannot read them there.
	parents   map[schema.GroupKind]*observe.Feed[*observe.JobSet]

	// stopped keeps a late event of this engagement from passing for one of the next.
	mu      sync.Mutex
	stopped bool
}

// Start implements manager.Runnable. The work is done by the informers' handlers.
func (*watches) Start(context.Context) error { return nil }

// Engage follows a worker until ctx ends. It returns once the worker's JobSets are in the ledger.
func (w *watches) Engage(ctx context.Context, clusterName multicluster.ClusterName, worker cluster.Cluster) error {
	name := clusterName.String()
	copies, err := observe.Open[*observe.JobSet](ctx, worker.GetCache(), observe.Copies().Object)
	if err != nil {
		return err
	}
	watch := &workerWatch{verifier: w.newVerifier(ctx, name, worker), parents: map[schema.GroupKind]*observe.Feed[*observe.JobSet]{}}
	for _, parent := range observe.Parents() {
		if kind := parent.Copies(); kind.CachedBy(worker.GetRESTMapper()) {
			if watch.parents[parent.Kind.GroupKind()], err = observe.Open[*observe.JobSet](ctx, worker.GetCache(), kind.Object); err != nil {
				return err
			}
		}
	}
	for _, api := range observe.KueueAPIs() {
		if !api.Workloads.CachedBy(worker.GetRESTMapper()) {
			continue
		}
		if watch.workloads, err = observe.Open[*observe.Workload](ctx, worker.GetCache(), api.Workloads.Object); err != nil {
			return err
		}
		if _, err := watch.workloads.Follow(w.workerWorkloadChanged); err != nil {
			return err
		}
	}

	if err := w.replace(ctx, name, watch); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { w.remove(name, watch) })
	if err := w.followClues(ctx, name, worker, watch); err != nil {
		return err
	}
	caughtUp, err := copies.Follow(func(change observe.Change[*observe.JobSet]) {
		watch.unlessStopped(func() { w.copyChanged(name, change) })
	})
	if err != nil {
		return err
	}
	return trigger.AllClosed(ctx, caughtUp)
}

// followClues follows what helps to explain a worker's JobSets: their parents, and the spoke's reports.
// It waits for their first lists, so that the hub does not infer what they are about to tell. They
// are optional, so a list that is slow delays the worker by ReadTimeout at most.
func (w *watches) followClues(ctx context.Context, name string, worker cluster.Cluster, watch *workerWatch) error {
	var lists []<-chan struct{}
	for _, parents := range watch.parents {
		caughtUp, err := parents.Follow(func(change observe.Change[*observe.JobSet]) {
			watch.unlessStopped(func() { w.copyChanged(name, change) })
		})
		if err != nil {
			return err
		}
		lists = append(lists, caughtUp)
	}
	if observe.Reports().CachedBy(worker.GetRESTMapper()) {
		reports, err := observe.Open[*observe.Report](ctx, worker.GetCache(), observe.Reports().Object)
		if err != nil {
			return err
		}
		caughtUp, err := reports.Follow(func(change observe.Change[*observe.Report]) {
			watch.unlessStopped(func() { w.reportChanged(name, change) })
		})
		if err != nil {
			return err
		}
		lists = append(lists, caughtUp)
	}
	patience := w.Clock.NewTimer(w.ReadTimeout)
	defer patience.Stop()
	for _, caughtUp := range lists {
		select {
		case <-caughtUp:
		case <-patience.C():
			w.Log.Info("Going on without the spoke's reports, or the JobSets' parents, until they are listed", "cluster", name)
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (w *watches) replace(ctx context.Context, name string, watch *workerWatch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if previous := w.engaged[name]; previous != nil {
		w.stop(name, previous)
	}
	w.engaged[name] = watch
	return nil
}

// remove goes by instance, since the name may have a newer engagement by now.
func (w *watches) remove(name string, watch *workerWatch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.engaged[name] == watch {
		w.stop(name, watch)
		delete(w.engaged, name)
	}
}

func (w *watches) stop(name string, watch *workerWatch) {
	watch.unlessStopped(func() {
		watch.stopped = true
		w.seen.Unwatch(name, w.Clock.Now())
	})
}

func (w *workerWatch) unlessStopped(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		do()
	}
}

func (w *watches) worker(name string) *workerWatch {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.engaged[name]
}

func (w *watches) copyChanged(cluster string, change observe.Change[*observe.JobSet]) {
	// What is replayed after an outage did not happen just now.
	if status, _ := w.Fleet.Status(cluster); status.State != providers.Connected {
		change.Witnessed = false
	}
	w.seen.NoteJobSet(cluster, change, w.Clock.Now())
	w.queue.Add(nameOf(change.Object))
}

func (w *watches) reportChanged(cluster string, change observe.Change[*observe.Report]) {
	w.seen.NoteReport(cluster, change)
	if !change.Gone { // Its absence changes nothing.
		w.enqueue(nameOf(change.Object.Copy), change.Witnessed)
	}
}

func (w *watches) workerWorkloadChanged(change observe.Change[*observe.Workload]) {
	if w.workloads == nil || change.Previous != nil && change.Previous.Obstacle == change.Object.Obstacle {
		return
	}
	if original, found := w.workloads.Get(change.Object.Namespace, change.Object.Name); found && original.OwnerUID != "" {
		w.queue.Add(ownerOf(original))
	}
}

// obstacles returns why a worker has not admitted its twins of these Workloads, and whether the hub
// can tell.
func (w *watches) obstacles(cluster string, originals []observe.WorkloadSighting) (byName map[string]string, known bool) {
	watch := w.worker(cluster)
	if watch == nil || watch.workloads == nil || !watch.workloads.Synced() {
		return nil, false
	}
	for _, original := range originals {
		if twin, found := watch.workloads.Get(original.Namespace, original.Name); found && twin.Obstacle != "" {
			if byName == nil {
				byName = map[string]string{}
			}
			byName[original.Name] = twin.Obstacle
		}
	}
	return byName, true
}

// verify starts a live read. If that confirms the absence, the name is queued again.
func (w *watches) verify(run *v1alpha1.MLRun, reference correlate.Reference) {
	name, kind := store.SourceOf(run), jobset.GroupVersion.WithKind(observe.JobSetKind)
	if reference.UID == run.Spec.Source.UID {
		kind = observe.SourceKind(run.Spec.Source)
	}
	if reference.Cluster == observe.Manager {
		w.manager.start(kind, name, reference.UID)
	} else if watch := w.worker(reference.Cluster); watch != nil {
		watch.verifier.start(kind, name, reference.UID)
	}
}

// seesKind reports whether the hub has listed a worker's objects of a source's kind.
func (w *watches) seesKind(cluster string, source v1alpha1.Source) bool {
	if source.Kind == observe.JobSetKind {
		return true
	}
	watch := w.worker(cluster)
	if watch == nil {
		return false
	}
	parents := watch.parents[schema.GroupKind{Group: source.APIGroup, Kind: source.Kind}]
	return parents != nil && parents.Synced()
}
