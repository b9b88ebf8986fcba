package record

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	toolscache "k8s.io/client-go/tools/cache"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// byWorker is the index of the manager's Workloads by the workers that they name. A Workload that was admitted
// again and names no worker may run anywhere, and is indexed under ledger.Manager.
const byWorker = "worker"

// ManagerKinds returns what has to be watched on the manager.
func ManagerKinds(excluded kinds.Names) []watch.Kind {
	workloads := kinds.Workloads()
	workloads.Indexers = toolscache.Indexers{byWorker: watch.Index(func(wl *model.Workload) []string {
		if wl.Clusters() == nil && wl.Evictions > 0 && !wl.AdmittedAt.IsZero() {
			return []string{ledger.Manager}
		}
		return wl.Clusters()
	})}
	watched := slices.Concat(kinds.InKueueVersions(workloads), kinds.InKueueVersions(kinds.Flavors()), []watch.Kind{Namespaces()}, PolicyKinds())
	for _, kind := range kinds.Except(excluded) {
		sources := kind.Sources()
		if kind.AlwaysRecorded {
			sources.Indexers = toolscache.Indexers{byController: watch.Index(controllerOf)}
		}
		watched = append(watched, sources)
	}
	return watched
}

// WithoutLiveRuns returns the excluded kinds that have no run in progress. An excluded kind has to be watched until
// its last run has ended.
func WithoutLiveRuns(excluded kinds.Names, runs []runtime.Object) kinds.Names {
	return slices.DeleteFunc(slices.Clone(excluded), func(name string) bool {
		return slices.ContainsFunc(runs, func(object runtime.Object) bool {
			cached, ok := object.(*store.Cached)
			return ok && cached.LastedUntil(model.Never()) && kinds.IsCalled(kinds.Of(cached.Run()).GroupKind(), name)
		})
	})
}

// watches turns the events of every cluster into ledger entries and queue keys. workers.go has what
// only a worker needs.
type watches struct {
	Options
	seen       *ledger.Ledger
	memory     *memory
	echoes     echoes
	preemptors *cache.LRUExpireCache
	// listed is true once the manager's first lists are in.
	listed atomic.Bool
	// refiled is true once the history has asked for all runs.
	refiled atomic.Bool
	queue   *trigger.Source[model.Key]
	// background runs the live reads.
	background func(func())

	mu       sync.RWMutex
	clusters map[string]*clusterWatch
}

// clusterWatch is the watches of the manager, or of one connection to a worker (an engagement, in
// multicluster-runtime's terms).
type clusterWatch struct {
	*watches
	watch.Source
	name     string
	verifier *verifier
	// owners has the job under which each Workload was last noted. Only the Workload watch's handlers use it, so it
	// needs no lock.
	owners map[types.UID]model.Owner

	// replaced is true once this engagement is over, so that its late events are not mistaken for the next engagement's.
	guard    sync.Mutex
	replaced bool
}

func newWatches(ctx context.Context, options Options, seen *ledger.Ledger, queue *trigger.Source[model.Key], background func(func())) (*watches, error) {
	w := &watches{Options: options, seen: seen, memory: newMemory(), queue: queue, background: background}
	w.preemptors = cache.NewLRUExpireCacheWithClock(maxPreemptions, options.Clock)
	manager := w.newClusterWatch(ctx, ledger.Manager, options.Manager)
	w.clusters = map[string]*clusterWatch{ledger.Manager: manager}
	runsListed, err := options.Runs.Follow(w.runChanged)
	if err != nil {
		return nil, err
	}
	listed := slices.Concat(manager.followKueue(), manager.followJobs(), []<-chan struct{}{
		runsListed, manager.follow(namespaceResource(), watch.Typed(w.namespaceChanged), func() {}),
	})
	// The policy and its binding are read from the cache, so their events need no handler.
	for _, resource := range policyResources() {
		listed = append(listed, manager.follow(resource, func(watch.Change[watch.Object]) {}, func() {}))
	}
	options.Manager.Subscribe(w.queueAll)
	options.Fleet.Subscribe(w.workerChanged)
	queue.Ready = func(ctx context.Context) error {
		defer w.listed.Store(true)
		return watch.AllClosed(ctx, listed...)
	}
	queue.Initial = w.queueAll
	return w, nil
}

func (w *watches) newClusterWatch(lifetime context.Context, name string, source watch.Source) *clusterWatch {
	return &clusterWatch{watches: w, Source: source, name: name, verifier: newVerifier(lifetime, w.ReadTimeout, w.background), owners: map[types.UID]model.Owner{}}
}

func (w *watches) cluster(name string) *clusterWatch {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.clusters[name]
}

func (c *clusterWatch) follow(resource schema.GroupResource, changed func(watch.Change[watch.Object]), stopped func()) <-chan struct{} {
	unlessReplaced := func(do func()) {
		c.guard.Lock()
		defer c.guard.Unlock()
		if !c.replaced {
			do()
		}
	}
	return c.Follow(resource, watch.Follower{
		Changed: func(change watch.Change[watch.Object]) { unlessReplaced(func() { changed(change) }) },
		Stopped: func() { unlessReplaced(stopped) },
	})
}

func (c *clusterWatch) followJobs() (listed []<-chan struct{}) {
	for _, kind := range kinds.All() {
		resource := kind.Resource().GroupResource()
		listed = append(listed, c.follow(resource,
			watch.Typed(func(change watch.Change[*model.Job]) { c.jobChanged(resource, change) }),
			func() { c.seen.UnwatchJobs(c.name, kind.GroupKind(), c.Clock.Now()) }))
	}
	return listed
}

func (c *clusterWatch) followKueue() []<-chan struct{} {
	return []<-chan struct{}{
		// Flavors are read from the cache, so their events need no handler.
		c.follow(kinds.FlavorResource(), func(watch.Change[watch.Object]) {}, func() {}),
		c.follow(kinds.WorkloadResource(), watch.Typed(c.workloadChanged), func() {
			clear(c.owners)
			c.seen.UnwatchWorkloads(c.name, c.Clock.Now())
		}),
	}
}

func (c *clusterWatch) jobChanged(resource schema.GroupResource, change watch.Change[*model.Job]) {
	job := change.Object
	if c.name == ledger.Manager && !correlate.Tracked(job) {
		if change.Previous == nil || !correlate.Tracked(change.Previous) {
			return
		}
		change.Gone = true // It has been relabelled as another manager's copy.
	}
	c.seen.NoteJob(c.name, job, change.Heard(c.Clock.Now(), c.Lag(c.name, resource.Resource)))
	c.enqueue(job.Key(), change.Witnessed || !job.Finished() || c.name != ledger.Manager)
}

func (c *clusterWatch) workloadChanged(change watch.Change[*model.Workload]) {
	wl, previous := change.Object, change.Previous
	heard := change.Heard(c.Clock.Now(), c.Lag(c.name, kinds.WorkloadResource().Resource))
	owner, was := c.ownerOf(wl), c.owners[wl.UID]
	if previous != nil && was != owner {
		c.noteWorkload(previous, was, model.Heard{Gone: true, At: heard.At, Lag: heard.Lag}, true)
	}
	if c.owners[wl.UID] = owner; change.Gone || owner.Name == "" {
		delete(c.owners, wl.UID)
	}
	// Most writes to a worker's Workload change nothing that the record reads.
	matters := c.name == ledger.Manager || previous == nil || change.Gone || previous.Obstacle != wl.Obstacle ||
		!previous.AdmittedAt.Equal(wl.AdmittedAt) || previous.Owner != wl.Owner || (previous.Eviction == nil) != (wl.Eviction == nil) || (previous.Finish == nil) != (wl.Finish == nil)
	if wl.Eviction != nil && wl.Eviction.Reason == kueue.WorkloadEvictedByPreemption && previous != nil && previous.Eviction == nil {
		c.preemptor(c, correlate.PreemptionOf(*wl.Eviction))
	}
	c.noteWorkload(wl, owner, heard, matters)
}

// ownerOf returns the job that a Workload is for. A worker's Workload has no owner until Kueue chooses that worker,
// but it has the same name as the manager's Workload, whose owner is known.
func (c *clusterWatch) ownerOf(wl *model.Workload) model.Owner {
	if c.name == ledger.Manager {
		if wl.Origin != "" || wl.Owner.UID == "" {
			return model.Owner{}
		}
		return wl.Owner
	}
	if known, found := c.owners[wl.UID]; found {
		return known
	}
	if original, found := workloadsOn(c.Manager).Get(wl.Namespace, wl.Name); found && original.Owner.Name != "" {
		return original.Owner
	}
	return wl.Owner
}

func (c *clusterWatch) noteWorkload(wl *model.Workload, owner model.Owner, heard model.Heard, matters bool) {
	if owner.Name == "" {
		return
	}
	kind := kinds.For(owner.Kind)
	key := kind.Key(wl.Namespace, owner.Name)
	c.seen.NoteWorkload(c.name, key, wl, heard)
	if kind.FromWorkloads {
		c.seen.NoteJob(c.name, kinds.AsJob(wl, owner), heard)
	}
	if matters || kind.Gated {
		c.enqueue(key, !heard.Listed || wl.Finish == nil)
	}
}

// queueAll puts live jobs first, so that a backlog of old ones delays none of them.
func (w *watches) queueAll() {
	for _, key := range w.seen.Keys() {
		w.enqueue(key, slices.ContainsFunc(w.seen.Get(key).Jobs, func(s ledger.Sighting) bool { return !s.Finished() || s.Cluster != ledger.Manager }))
	}
	for _, run := range w.Runs.List() {
		w.queue.AddLast(run.Key)
	}
	w.queueUnlisted()
}

func (w *watches) enqueue(key model.Key, urgent bool) {
	if urgent {
		w.queue.Add(key)
	} else {
		w.queue.AddLast(key)
	}
}
