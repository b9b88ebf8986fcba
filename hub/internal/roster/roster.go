// Package roster tells the provider which workers to connect to, and publishes a WorkerCluster for each.
//
// The manager's MultiKueueClusters are the wanted set. A worker whose MultiKueueCluster is deleted
// stays while it has unfinished copies, because Kueue leaves those copies running.
package roster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// Options configure a Roster.
type Options struct {
	Provider *providers.Provider
	Runs     *store.Store
	// Manager has the watches on the manager, which have to include those that Kinds returns.
	Manager        watch.Source
	KueueNamespace string
	Origin         string
	Lease          *lease.Lease
	// Workers are the entries of the hub's configuration.
	Workers []config.Worker

	Clock   clock.PassiveClock
	Log     logr.Logger
	Metrics prometheus.Registerer
}

// Kinds returns what has to be watched on the manager.
func Kinds() []watch.Kind {
	published := watch.Reducing("WorkerCluster", workerClusters(), func(worker *v1alpha1.WorkerCluster) *v1alpha1.WorkerCluster {
		worker.TypeMeta, worker.ManagedFields = metav1.TypeMeta{}, nil
		return worker
	})
	published.Required = true
	return append(kinds.InKueueVersions(observe.Members()), published)
}

func workerClusters() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: "workerclusters"}
}

func multiKueueClusters() schema.GroupResource { return observe.Members().Resource.GroupResource() }

// Roster is the hub's set of workers.
type Roster struct {
	options    Options
	client     client.Client
	queue      *trigger.Source[string]
	published  *watch.Feed[*v1alpha1.WorkerCluster]
	configured atomic.Pointer[[]config.Worker]
}

// Add registers the roster with a manager. It connects on a standby too, but only the leader writes.
func Add(mgr manager.Manager, options Options) (*Roster, error) {
	r := &Roster{options: options, client: mgr.GetClient(), queue: &trigger.Source[string]{}}
	r.configured.Store(&options.Workers)
	if err := r.watch(); err != nil {
		return nil, err
	}
	c, err := controller.NewTyped("workercluster", mgr, controller.TypedOptions[string]{
		Reconciler:              r,
		MaxConcurrentReconciles: 4,
		ReconciliationTimeout:   30 * time.Second,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[string](50*time.Millisecond, maxRetryDelay),
	})
	if err != nil {
		return nil, err
	}
	options.Lease.OnAcquire(r.queueAll)
	return r, errors.Join(c.Watch(r.queue), options.Metrics.Register(collector{r}))
}

func (r *Roster) watch() error {
	r.published = watch.NewFeed[*v1alpha1.WorkerCluster](r.options.Manager.Informer(workerClusters().GroupResource()))
	// An update queues nothing, because two hubs with different views of a worker would keep overwriting each other.
	caughtUp, err := r.published.Follow(func(change watch.Change[*v1alpha1.WorkerCluster]) {
		if worker := change.Object; change.Gone || worker.Status.Removed {
			r.options.Provider.Remember(worker.Name, "")
		} else {
			r.options.Provider.Remember(worker.Name, worker.Status.ClusterUID)
		}
		if change.Previous == nil {
			r.queue.Add(change.Object.Name)
		}
	})
	if err != nil {
		return err
	}
	membersListed := r.options.Manager.Follow(multiKueueClusters(), watch.Follower{Changed: func(change watch.Change[watch.Object]) { r.queue.Add(change.Object.GetName()) }})
	r.options.Manager.Subscribe(r.queueAll)
	r.options.Provider.Subscribe(r.queue.Add)
	r.queue.Ready = func(ctx context.Context) error { return watch.AllClosed(ctx, caughtUp, membersListed) }
	r.queue.Initial = r.review
	return nil
}

// Ready returns once the manager's MultiKueueClusters and WorkerClusters have been listed.
func (r *Roster) Ready(ctx context.Context) error { return r.queue.Ready(ctx) }

// Configure replaces the entries from the hub's configuration.
func (r *Roster) Configure(workers []config.Worker) {
	r.configured.Store(&workers)
	r.review()
}

func (r *Roster) workers() []config.Worker { return *r.configured.Load() }

// review logs the unused configuration entries, and queues every worker. It stores nothing, so it cannot undo a
// concurrent Configure.
func (r *Roster) review() {
	for _, worker := range r.workers() {
		if _, found := r.member(worker.Name); !found {
			r.options.Log.Info("A configured worker is unused until the manager has a MultiKueueCluster of that name", "cluster", worker.Name)
		}
	}
	r.queueAll()
}

// Names returns the name of every worker, in order.
func (r *Roster) Names() []string {
	names := sets.New[string]()
	for _, worker := range r.published.List() {
		names.Insert(worker.Name)
	}
	for _, member := range r.members().List() {
		names.Insert(member.Name)
	}
	return sets.List(names)
}

// Status returns what is known of a worker, and whether there is one of that name.
func (r *Roster) Status(name string) (providers.Status, bool) {
	if status, found := r.options.Provider.Status(name); found {
		return status, true
	}
	_, found := r.member(name) // A new worker has yet to be handed to the provider.
	return providers.Status{State: providers.Connecting}, found
}

// Subscribe registers a function to call when a worker's status changes. The function must not block.
func (r *Roster) Subscribe(changed func(name string)) { r.options.Provider.Subscribe(changed) }

func (r *Roster) queueAll() {
	for _, name := range r.Names() {
		r.queue.Add(name)
	}
}

// UnwatchedKinds returns the kinds that are unwatched on any worker, without duplicates.
func (r *Roster) UnwatchedKinds() (all []v1alpha1.UnwatchedKind) {
	for _, worker := range r.published.List() {
		for _, kind := range worker.Status.UnwatchedKinds {
			kind.OnWorker = true
			if i := slices.IndexFunc(all, func(u v1alpha1.UnwatchedKind) bool { return u.Kind == kind.Kind && u.Reason == kind.Reason }); i < 0 {
				all = append(all, kind)
			} else if kind.Since.Before(&all[i].Since) {
				all[i].Since = kind.Since
			}
		}
	}
	slices.SortFunc(all, func(a, b v1alpha1.UnwatchedKind) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}

// Published returns the WorkerClusters, in the order of their names.
func (r *Roster) Published() []v1alpha1.WorkerCluster {
	var all []v1alpha1.WorkerCluster
	for _, worker := range watch.NewFeed[*v1alpha1.WorkerCluster](r.options.Manager.Informer(workerClusters().GroupResource())).List() {
		all = append(all, *worker)
	}
	slices.SortFunc(all, func(a, b v1alpha1.WorkerCluster) int { return strings.Compare(a.Name, b.Name) })
	return all
}

func (r *Roster) members() *watch.Feed[*observe.Member] {
	return watch.NewFeed[*observe.Member](r.options.Manager.Informer(multiKueueClusters()))
}

func (r *Roster) member(name string) (*observe.Member, bool) { return r.members().Get("", name) }
