// Package roster tells the provider which workers to connect to, and publishes a WorkerCluster for each.
//
// The manager's MultiKueueClusters are the wanted set. A worker whose MultiKueueCluster is deleted
// stays while it has unfinished copies, because Kueue leaves those copies running.
package roster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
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
	"runhub.dev/runhub/providers"
)

// Options configure a Roster.
type Options struct {
	Provider *providers.Provider
	Runs     *store.Store
	// Kueue is the API that the manager serves, or nil if it has no Kueue.
	Kueue          *observe.KueueAPI
	KueueNamespace string
	Origin         string
	Lease          *lease.Lease
	// Workers are the entries of the hub's configuration.
	Workers []config.Worker

	Clock   clock.PassiveClock
	Log     logr.Logger
	Metrics prometheus.Registerer
}

// Roster is the hub's set of workers.
type Roster struct {
	options    Options
	client     client.Client
	queue      *trigger.Source[string]
	members    *observe.Feed[*observe.Member] // Nil without Kueue.
	published  *observe.Feed[*v1alpha1.WorkerCluster]
	configured atomic.Pointer[[]config.Worker]
}

// Add registers the roster with a manager. It connects on a standby too, but only the leader writes.
func Add(ctx context.Context, mgr manager.Manager, options Options) (*Roster, error) {
	r := &Roster{options: options, client: mgr.GetClient(), queue: &trigger.Source[string]{}}
	r.configured.Store(&options.Workers)
	if err := r.watch(ctx, mgr); err != nil {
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

func (r *Roster) watch(ctx context.Context, mgr manager.Manager) (err error) {
	if r.published, err = observe.Open[*v1alpha1.WorkerCluster](ctx, mgr.GetCache(), &v1alpha1.WorkerCluster{}); err != nil {
		return err
	}
	// Not on updates: two hubs with different views of a worker would chase each other's writes.
	caughtUp, err := r.published.Follow(func(change observe.Change[*v1alpha1.WorkerCluster]) {
		if change.Previous == nil {
			r.queue.Add(change.Object.Name)
		}
	})
	if err != nil {
		return err
	}
	if r.options.Kueue != nil {
		if r.members, err = observe.Open[*observe.Member](ctx, mgr.GetCache(), r.options.Kueue.Members.Object); err != nil {
			return err
		}
		if _, err := r.members.Follow(func(change observe.Change[*observe.Member]) { r.queue.Add(change.Object.Name) }); err != nil {
			return err
		}
	}
	r.options.Provider.Subscribe(r.queue.Add)
	r.queue.Ready = func(ctx context.Context) error { return trigger.AllClosed(ctx, caughtUp) }
	r.queue.Initial = r.review
	return nil
}

// Configure replaces the entries from the hub's configuration.
func (r *Roster) Configure(workers []config.Worker) {
	r.configured.Store(&workers)
	r.review()
}

func (r *Roster) workers() []config.Worker { return *r.configured.Load() }

// review queues every worker. It stores nothing, or it could undo a Configure that runs meanwhile.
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
	if r.members != nil {
		for _, member := range r.members.List() {
			names.Insert(member.Name)
		}
	}
	return sets.List(names)
}

// Status returns what is known of a worker, and whether there is one of that name.
func (r *Roster) Status(name string) (providers.Status, bool) {
	if status, found := r.options.Provider.Status(name); found {
		return status, true
	}
	_, found := r.member(name) // It has yet to be handed to the provider.
	return providers.Status{State: providers.Connecting}, found
}

// Subscribe has changed called when a worker's status changes. The function must not block.
func (r *Roster) Subscribe(changed func(name string)) { r.options.Provider.Subscribe(changed) }

func (r *Roster) queueAll() {
	for _, name := range r.Names() {
		r.queue.Add(name)
	}
}

func (r *Roster) member(name string) (*observe.Member, bool) {
	if r.members == nil {
		return nil, false
	}
	return r.members.Get("", name)
}
