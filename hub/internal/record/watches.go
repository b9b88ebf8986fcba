package record

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
)

// watches turns the events of every cluster into ledger entries and queue keys. This file has the
// manager's side, and workers.go the workers'.
type watches struct {
	Options
	seen  *ledger.Ledger
	queue *trigger.Source[types.NamespacedName]
	// background runs the live reads.
	background func(func())

	manager      *verifier
	workloads    *observe.Feed[*observe.Workload] // Nil without Kueue.
	workloadsFor func(cluster string) []*observe.Workload

	mu      sync.RWMutex
	engaged map[string]*workerWatch
}

func newWatches(ctx context.Context, manager cluster.Cluster, options Options, seen *ledger.Ledger, queue *trigger.Source[types.NamespacedName], background func(func())) (*watches, error) {
	w := &watches{
		Options: options, seen: seen, queue: queue, background: background, engaged: map[string]*workerWatch{},
		workloadsFor: func(string) []*observe.Workload { return nil },
	}
	w.manager = w.newVerifier(ctx, observe.Manager, manager)

	runsListed, err := options.Runs.Follow(w.runChanged)
	if err != nil {
		return nil, err
	}
	caughtUp, kinds := []<-chan struct{}{runsListed}, []observe.Kind{observe.Sources()}
	for _, parent := range options.Parents {
		kinds = append(kinds, parent.Sources())
	}
	for _, kind := range kinds {
		sources, err := observe.Open[*observe.JobSet](ctx, manager.GetCache(), kind.Object)
		if err != nil {
			return nil, err
		}
		done, err := sources.Follow(w.sourceChanged)
		if err != nil {
			return nil, err
		}
		caughtUp = append(caughtUp, done)
	}
	if options.Kueue != nil {
		if w.workloads, err = observe.Open[*observe.Workload](ctx, manager.GetCache(), options.Kueue.Workloads.Object); err != nil {
			return nil, err
		}
		if w.workloadsFor, err = w.workloads.Index("cluster", (*observe.Workload).Clusters); err != nil {
			return nil, err
		}
		done, err := w.workloads.Follow(w.workloadChanged)
		if err != nil {
			return nil, err
		}
		caughtUp = append(caughtUp, done)
	}
	options.Fleet.Subscribe(w.workerChanged)
	queue.Ready = func(ctx context.Context) error { return trigger.AllClosed(ctx, caughtUp...) }
	queue.Initial = w.queueAll
	return w, nil
}

// queueAll puts live JobSets first, so that a backlog of old ones delays none of them.
func (w *watches) queueAll() {
	for _, name := range w.seen.Names() {
		if slices.ContainsFunc(w.seen.Get(name).JobSets, func(s observe.Sighting) bool { return !s.Finished() || s.Cluster != observe.Manager }) {
			w.queue.Add(name)
		} else {
			w.queue.AddLast(name)
		}
	}
	for _, run := range w.Runs.List() {
		w.queue.AddLast(store.SourceOf(run))
	}
}

func (w *watches) sourceChanged(change observe.Change[*observe.JobSet]) {
	js := change.Object
	if !correlate.Tracked(js) {
		if change.Previous == nil || !correlate.Tracked(change.Previous) {
			return
		}
		change.Gone = true // It has been relabelled as another manager's copy.
	}
	w.seen.NoteJobSet(observe.Manager, change, w.Clock.Now())
	w.enqueue(nameOf(js), change.Witnessed || !js.Finished())
}

func (w *watches) workloadChanged(change observe.Change[*observe.Workload]) {
	if previous := change.Previous; previous != nil && previous.OwnerUID != change.Object.OwnerUID {
		w.workloadChanged(observe.Change[*observe.Workload]{Object: previous, Gone: true, Witnessed: true})
	}
	if wl := change.Object; wl.OwnerUID != "" {
		w.seen.NoteWorkload(change, w.Clock.Now())
		w.enqueue(ownerOf(wl), change.Witnessed || wl.Finish == nil)
	}
}

func (w *watches) runChanged(change observe.Change[*v1alpha1.MLRun]) {
	w.enqueue(store.SourceOf(change.Object), change.Gone) // Mostly the echo of our own write.
}

// workerChanged queues the runs that depend on a worker. A lost connection raises no other event.
func (w *watches) workerChanged(cluster string) {
	for _, run := range w.Runs.Awaiting(cluster) {
		w.enqueue(store.SourceOf(run), !run.Status.Phase.Final())
	}
	for _, wl := range w.workloadsFor(cluster) {
		if wl.OwnerUID != "" && wl.Finish == nil {
			w.queue.Add(ownerOf(wl))
		}
	}
}

func (w *watches) enqueue(name types.NamespacedName, urgent bool) {
	if urgent {
		w.queue.Add(name)
	} else {
		w.queue.AddLast(name)
	}
}

func nameOf(js *observe.JobSet) types.NamespacedName {
	return types.NamespacedName{Namespace: js.Namespace, Name: js.Name}
}

func ownerOf(wl *observe.Workload) types.NamespacedName {
	return types.NamespacedName{Namespace: wl.Namespace, Name: wl.OwnerName}
}
