// Package record keeps one run for each job on the manager, in an MLRun and in the history. It gathers
// what the watches saw, asks package correlate, and writes only if the answer differs from what is stored.
package record

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/throttle"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

const (
	// workers is how many reconciles run at once, which hides the round trip of a write. A reconcile talks only to
	// the manager, so a sick worker cluster cannot tie them up.
	workers = 16
	// reconcileTimeout frees a worker from a request that hangs.
	reconcileTimeout = 30 * time.Second
	// maxRetryDelay replaces the library's 1,000 s, after which a repaired fault would linger.
	maxRetryDelay = 30 * time.Second
	// maxRemnants bounds the ledger at some 50 MB.
	maxRemnants = 50_000
	// After routineBurst writes of restarts and changes of readiness, which an ordinary attempt never reaches, a
	// run gets only one such write in each routineInterval. The ledger holds the changes meanwhile.
	routineBurst    = 30
	routineInterval = 15 * time.Second
)

// Fleet is the workers, as package roster knows them.
type Fleet interface {
	// Names returns every worker's name.
	Names() []string
	// Status returns what is known of a worker, and whether there is one of that name.
	Status(name string) (providers.Status, bool)
	// Subscribe has changed called when a worker's status changes.
	Subscribe(changed func(name string))
}

// Destination is a controller that keeps fields of its own on an attempt.
type Destination interface {
	// Needs reports whether the destination has work left that it would forget if the attempt were dropped.
	Needs(*v1alpha1.Attempt) bool
	// Follow adjusts the destination's own fields of an attempt that this package is about to change from before to after.
	Follow(before, after *v1alpha1.Attempt)
}

// Options configure the controller.
type Options struct {
	Runs    *store.Store
	History History
	Fleet   Fleet
	Lease   *lease.Lease
	// Lag returns how old an event of a cluster's resource that is heard now can be.
	Lag func(cluster, resource string) time.Duration
	// Manager watches the manager's jobs, Workloads and ResourceFlavors.
	Manager watch.Source
	// Excluded kinds get no runs.
	Excluded        kinds.Names
	Accelerators    []model.AcceleratorRule
	Rules           model.CauseRules
	TeamLabels      []string
	Destinations    []Destination
	ManagerIdentity v1alpha1.ClusterIdentity
	Origin          string
	Retention       time.Duration
	// BackfillRate is how many runs a second are recorded, or deleted, for jobs that ended long ago.
	BackfillRate int
	// ReadTimeout bounds a live read, and the wait for a worker's first lists.
	ReadTimeout time.Duration

	Clock   clock.WithTicker
	Events  events.EventRecorder
	Log     logr.Logger
	Metrics prometheus.Registerer
}

// Controller is the record's logic. It starts no goroutine, so that its caller decides what runs when.
type Controller struct {
	*reconciler
	// Queue gives the keys to reconcile.
	Queue *trigger.Source[model.Key]
	// Workers starts following a worker when the multicluster manager engages it.
	Workers mcmanager.Runnable
}

// New returns a controller that follows the manager. It hands each live read to background, which
// must not wait for it.
func New(ctx context.Context, options Options, background func(read func())) (*Controller, error) {
	// The queue is not limited to the leader, since a standby also follows the runs that have no MLRun.
	queue := &trigger.Source[model.Key]{}
	seen := ledger.New(maxRemnants)
	watches, err := newWatches(ctx, options, seen, queue, background)
	if err != nil {
		return nil, err
	}
	options.Lease.OnAcquire(watches.queueAll)
	r := &reconciler{
		Options: options, seen: seen, watches: watches, startedAt: options.Clock.Now(),
		backfill: pace.New(options.BackfillRate), counters: newCounters(), routine: throttle.New[types.UID](routineBurst, routineInterval),
	}
	return &Controller{reconciler: r, Queue: queue, Workers: watches},
		options.Metrics.Register(&collector{runs: options.Runs, seen: seen, backfill: r.backfill, counters: r.counters, clock: options.Clock})
}

// Add registers the controller with a manager. The watches run on a standby too, so that the standby takes over
// with warm caches, and knows of the copies that came and went meanwhile.
func Add(ctx context.Context, mgr mcmanager.Manager, options Options) (*Controller, error) {
	local := mgr.GetLocalManager()
	r, err := New(ctx, options, func(read func()) { go read() })
	if err != nil {
		return nil, err
	}
	c, err := controller.NewTyped("mlrun", local, controller.TypedOptions[model.Key]{
		Reconciler:              r,
		MaxConcurrentReconciles: workers,
		ReconciliationTimeout:   reconcileTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[model.Key](50*time.Millisecond, maxRetryDelay),
		LogConstructor: func(name *model.Key) logr.Logger {
			if name == nil {
				return local.GetLogger().WithValues("controller", "mlrun")
			}
			return local.GetLogger().WithValues("controller", "mlrun", "job", name.String())
		},
	})
	if err != nil {
		return nil, err
	}
	return r, errors.Join(
		c.Watch(r.Queue),
		mgr.Add(r.Workers),
		local.Add(&housekeeper{seen: r.seen, memory: r.watches.memory, backfill: r.backfill, clock: options.Clock, log: options.Log}),
	)
}

// reconciler handles one key at a time, with every job that has had that name, so that the queue serializes all
// clusters' events about the key.
type reconciler struct {
	Options
	seen      *ledger.Ledger
	watches   *watches
	backfill  *pace.Pacer
	routine   *throttle.Throttle[types.UID]
	counters  *counters
	refusals  refusals
	line      line
	startedAt time.Time
}

var _ reconcile.TypedReconciler[model.Key] = (*reconciler)(nil)
