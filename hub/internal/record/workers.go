package record

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/cluster"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// Each worker is handed to the watches directly, not through a controller's sources. Such sources hold one lock for
// all clusters while they sync, and leak a goroutine each time a worker is engaged.
var _ mcmanager.Runnable = (*watches)(nil)

// WorkerKinds returns what has to be watched on each worker: the kinds that show copies, and those that only help
// to explain them. The kinds in more are watched only for objects with this manager's origin label.
func WorkerKinds(excluded kinds.Names, origin string, more ...watch.Kind) (copies, auxiliary []watch.Kind) {
	ours := func(kind watch.Kind) watch.Kind {
		kind.Selector = kueue.MultiKueueOriginLabel + "=" + origin
		return kind
	}
	// Watch all jobs of a kind, not only copies, since a worker's own job can hold the name that a copy needs.
	// Parent kinds are the exception.
	for _, kind := range kinds.Except(excluded) {
		if copies = append(copies, kind.Copies()); kind.Parent {
			copies[len(copies)-1] = ours(kind.Copies())
		}
	}
	for _, kind := range more {
		auxiliary = append(auxiliary, ours(kind))
	}
	return append(copies, kinds.InKueueVersions(ours(kinds.Workloads()))...),
		slices.Concat(kinds.InKueueVersions(kinds.Flavors()), []watch.Kind{ours(observe.Reports()), observe.Spokes()}, auxiliary)
}

// Start implements manager.Runnable. The work is done by the informers' handlers.
func (*watches) Start(context.Context) error { return nil }

// Engage follows a worker until ctx ends. It returns once the worker's objects are in the ledger. A
// list that is slow delays that by ReadTimeout at most, and its kind counts as pending meanwhile.
func (w *watches) Engage(ctx context.Context, clusterName multicluster.ClusterName, engaged cluster.Cluster) error {
	worker, ok := engaged.(*providers.Cluster)
	if !ok {
		return fmt.Errorf("a %T has no watches", engaged)
	}
	c := w.newClusterWatch(ctx, clusterName.String(), worker.Watches)
	if err := w.replace(ctx, c.name, c); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { w.remove(c) })
	c.Subscribe(func() { w.workerChanged(c.name) })

	patience := w.Clock.NewTimer(w.ReadTimeout)
	defer patience.Stop()
	patient := true
	// The reports come first, so that the hub does not work out for itself what they are about to tell.
	for _, follow := range []func() []<-chan struct{}{c.followSpoke, c.followKueue, c.followJobs} {
		for _, listed := range follow() {
			if !patient {
				break
			}
			select {
			case <-listed:
			case <-patience.C():
				patient = false
				w.Log.Info("Going on without some of the worker's kinds until they are listed", "cluster", c.name)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (c *clusterWatch) followSpoke() []<-chan struct{} {
	return []<-chan struct{}{
		c.follow(reportResource(), watch.Typed(c.reportChanged), func() { c.seen.UnwatchReports(c.name) }),
		c.follow(observe.TailResource().GroupResource(), watch.Typed(func(change watch.Change[*observe.Tail]) {
			if !change.Gone { // The log tail may match a cause rule.
				c.enqueue(change.Object.Job, change.Witnessed)
			}
		}), func() {}),
		// A spoke vouches that there was no later copy, which may settle an unknown outcome.
		c.follow(spokeResource(), watch.Typed(func(change watch.Change[*observe.SpokeStatus]) {
			if change.Previous == nil || change.Previous.ValidUntil.Before(c.Clock.Now()) {
				c.workerChanged(c.name)
			}
		}), func() {}),
	}
}

func (c *clusterWatch) reportChanged(change watch.Change[*observe.Report]) {
	report := change.Object
	if previous := change.Previous; previous != nil && previous.Copy.Key() != report.Copy.Key() {
		c.seen.NoteReport(c.name, previous, true)
	}
	if c.seen.NoteReport(c.name, report, change.Gone); !change.Gone { // The deletion of a report changes no run.
		c.enqueue(report.Copy.Key(), change.Witnessed)
	}
}

func (w *watches) replace(ctx context.Context, name string, c *clusterWatch) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	if previous := w.clusters[name]; previous != nil {
		previous.retire()
	}
	w.clusters[name] = c
	return nil
}

// remove drops a worker's watches, unless a newer engagement has taken over the worker's name.
func (w *watches) remove(c *clusterWatch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.clusters[c.name] == c {
		c.retire()
		delete(w.clusters, c.name)
	}
}

func (c *clusterWatch) retire() {
	c.guard.Lock()
	defer c.guard.Unlock()
	c.replaced = true
	c.seen.UnwatchCluster(c.name, c.Clock.Now())
}

// workerChanged queues the runs that depend on a worker. A lost connection raises no other event. A worker can have
// thousands of runs, so they wait behind the events of the others.
func (w *watches) workerChanged(cluster string) {
	for _, run := range w.Runs.Awaiting(cluster) {
		if run.Phase.Final() {
			w.queue.AddLast(run.Key)
		} else {
			w.queue.AddSoon(run.Key)
		}
	}
	for _, run := range w.Runs.WithUnknownOutcome() { // Any worker may have had its last copy.
		w.queue.AddLast(run.Key)
	}
	w.queueUnlisted()
	for _, wl := range slices.Concat(workloadsOn(w.Manager).Select(byWorker, cluster), workloadsOn(w.Manager).Select(byWorker, ledger.Manager)) {
		if wl.Owner.UID != "" && wl.Finish == nil {
			w.queue.AddSoon(kinds.For(wl.Owner.Kind).Key(wl.Namespace, wl.Owner.Name))
		}
	}
}
