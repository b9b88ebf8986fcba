// Package export drives ML Diagnostics towards the MLRuns: one cloud run for each attempt that the
// workload or the hub filed, closed when the attempt ends.
//
// What to do is decided by pure methods of subject: goalFor says what is wanted for an attempt, and
// next gives one step towards it. A cloudVisit carries the steps out, and Plan only lists them.
package export

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

const (
	// workers is the number of concurrent visits. It is enough for some sixty destinations to hang at once without
	// blocking the rest.
	workers = 256
	// settlers is the number of concurrent settle reconciles. It is enough to hide the latency of writes to the manager.
	settlers = 16
	// reconcileTimeout allows for a search through a long list.
	reconcileTimeout = 5 * time.Minute
)

// Options configure the controller.
type Options struct {
	Policy *Policy
	Runs   *store.Store
	Lease  *lease.Lease
	// Cloud configures the client for ML Diagnostics. New fills in its Clock and Observe.
	Cloud mldiag.Options
	// OldRunsPerSecond paces, for each destination, the export of runs that ended long ago.
	OldRunsPerSecond int

	Clock   clock.PassiveClock
	Log     logr.Logger
	Metrics prometheus.Registerer
}

// visitKey identifies the work in one destination for all the jobs that have had one name (its incarnations). A run's
// attempts in two regions thus never wait for each other.
type visitKey struct {
	source      model.Key
	destination mldiag.Destination
}

type reconciler struct {
	Options
	cloud       *mldiag.Client
	live        client.Reader
	events      events.EventRecorder
	settleQueue *trigger.Source[model.Key]
	visitQueue  *trigger.Source[visitKey]
	gates       *gates
	namespaces  *watch.Feed[*metav1.PartialObjectMetadata] // Nil unless a selector needs them.

	// The queue hands a key to one worker at a time, so the lock guards only the outer map.
	mu    sync.Mutex
	tasks map[visitKey]map[taskID]*task
	// owing has the keys that owed the cloud a write when they were last settled.
	owing sync.Map
}

// Controller is the export's logic. It starts no goroutine, so that its caller decides what runs when.
type Controller struct {
	// Settler does the work that needs no cloud, for the keys of SettleQueue. It fills VisitQueue.
	Settler     reconcile.TypedReconciler[model.Key]
	SettleQueue *trigger.Source[model.Key]
	// Visitor does the work in one destination.
	Visitor    reconcile.TypedReconciler[visitKey]
	VisitQueue *trigger.Source[visitKey]
}

// New returns a controller that follows the MLRuns. With export disabled, it only releases finalizers.
func New(ctx context.Context, mgr cluster.Cluster, options Options) (*Controller, error) {
	r := &reconciler{
		Options: options, live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("runhub-hub"),
		settleQueue: trigger.ForLeader[model.Key](options.Lease), visitQueue: trigger.ForLeader[visitKey](options.Lease), tasks: map[visitKey]map[taskID]*task{},
		gates: &gates{oldRunsPerSecond: options.OldRunsPerSecond, all: map[mldiag.Destination]*gate{}},
	}
	metrics := newCollector(r)
	options.Cloud.Clock = options.Clock
	options.Cloud.Observe = func(call mldiag.Call, to mldiag.Destination, cause mldiag.Cause, took time.Duration) {
		metrics.observe(call, to, cause, took)
		if !wholeDestination(cause) {
			r.gates.of(to).answered()
		}
	}
	r.cloud = mldiag.New(options.Cloud)
	if err := r.watch(ctx, mgr); err != nil {
		return nil, err
	}
	return &Controller{
		Settler: reconcile.TypedFunc[model.Key](r.settleAll), SettleQueue: r.settleQueue, Visitor: reconcile.TypedFunc[visitKey](r.visitDestination), VisitQueue: r.visitQueue,
	}, options.Metrics.Register(metrics)
}

// Add registers the two controllers with a manager.
func Add(ctx context.Context, mgr manager.Manager, options Options) error {
	r, err := New(ctx, mgr, options)
	if err != nil {
		return err
	}
	if err := addController(mgr, "export", settlers, r.Settler, r.SettleQueue); err != nil || !options.Policy.Enabled() {
		return err
	}
	return addController(mgr, "export-visit", workers, r.Visitor, r.VisitQueue)
}

func addController[Key comparable](mgr manager.Manager, name string, concurrency int, r reconcile.TypedReconciler[Key], queue *trigger.Source[Key]) error {
	c, err := controller.NewTyped(name, mgr, controller.TypedOptions[Key]{
		Reconciler:              r,
		MaxConcurrentReconciles: concurrency,
		ReconciliationTimeout:   reconcileTimeout,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[Key](50*time.Millisecond, 30*time.Second),
	})
	if err != nil {
		return err
	}
	return c.Watch(queue)
}

func (r *reconciler) watch(ctx context.Context, mgr cluster.Cluster) error {
	caughtUp, err := r.Runs.Follow(func(change watch.Change[*store.Cached]) { r.enqueue(change.Object, change.Witnessed) })
	if err != nil {
		return err
	}
	r.settleQueue.Ready = func(ctx context.Context) error { return watch.AllClosed(ctx, caughtUp) }
	r.settleQueue.Initial = func() { r.enqueueAll(metav1.NamespaceAll) }
	// Visits that were queued before their controller started have been dropped.
	r.visitQueue.Ready, r.visitQueue.Initial = r.settleQueue.Ready, r.settleQueue.Initial
	if !r.Policy.NeedsNamespaces() {
		return nil
	}
	if r.namespaces, err = watch.Open[*metav1.PartialObjectMetadata](ctx, mgr.GetCache(), namespaceMetadata()); err != nil {
		return err
	}
	_, err = r.namespaces.Follow(func(change watch.Change[*metav1.PartialObjectMetadata]) {
		if change.Witnessed && !change.Gone && (change.Previous == nil || !maps.Equal(change.Previous.Labels, change.Object.Labels)) {
			r.enqueueAll(change.Object.Name)
		}
	})
	return err
}

func namespaceMetadata() *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: "Namespace"}}
}

func (r *reconciler) enqueueAll(namespace string) {
	for _, run := range r.Runs.List() {
		if namespace == metav1.NamespaceAll || run.Namespace == namespace {
			r.enqueue(run, !run.Phase.Final())
		}
	}
}

func (r *reconciler) enqueue(cached *store.Cached, urgent bool) {
	switch k, run := cached.Key, cached.Active(); {
	case run == nil && !r.Policy.Enabled():
	case run != nil && !slices.Contains(run.Finalizers, v1alpha1.ExportFinalizer) && (!r.Policy.Enabled() || len(run.Status.Attempts) == 0):
	case urgent:
		r.settleQueue.Add(k)
	default:
		r.settleQueue.AddLast(k)
	}
}

func (r *reconciler) subjectOf(run *v1alpha1.MLRun, siblings []*v1alpha1.MLRun) subject {
	s := subject{policy: r.Policy, run: run, siblings: siblings, now: r.Clock.Now()}
	if r.namespaces != nil {
		if namespace, found := r.namespaces.Get("", run.Namespace); found {
			s.namespaceLabels = namespace.Labels
		}
	}
	return s
}
