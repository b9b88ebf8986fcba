// Package notify tells destinations what happens to runs, at least once.
//
// Events are read from MLRuns, and a receipt for each is written back to its MLRun after the delivery. So
// any hub that takes the Lease knows what is left to send, and gives it the same ID.
package notify

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

const (
	// tick is how often each goroutine looks for work.
	tick           = 500 * time.Millisecond
	requestTimeout = 10 * time.Second
	// archiveTimeout is the longest that the history can hold up a run's events.
	archiveTimeout = 2 * time.Second
	// sentMemory is how long a delivery is remembered, beyond any wait for its receipt.
	sentMemory = maxAge
	// reviewers is how many runs are looked at, or given receipts, at once.
	reviewers = 4
)

// Runs is the part of store.Store that a Notifier uses.
type Runs interface {
	Run(namespace, name string) (*v1alpha1.MLRun, bool)
	Since(time.Time) []types.NamespacedName
	FollowChanges(func(watch.Change[*v1alpha1.MLRun])) error
	SetAnnotation(ctx context.Context, run *v1alpha1.MLRun, key, value string) error
}

// Options configure a Notifier.
type Options struct {
	Destinations []config.Destination
	Runs         Runs
	State        corev1client.ConfigMapInterface
	Archive      Archive
	SeenUntil    func(*v1alpha1.MLRun) model.SeenUntil
	// Leading reports whether this hub holds the Lease.
	Leading func() bool
	Manager types.UID
	// HubURL is the base of the links in messages. It is empty if the page has no known address.
	HubURL string
	Events events.EventRecorder
	Clock  clock.WithTicker
	Log    logr.Logger
}

// Notifier is a manager.Runnable.
type Notifier struct {
	Options
	couriers []*courier
	queue    workqueue.TypedRateLimitingInterface[types.NamespacedName]
	// states has each destination's state. It is nil unless this hub leads, and has read the states.
	states atomic.Pointer[map[string]state]
	// nodesDue is true if the nodes have to be ranked again, as after an interruption on one of them.
	nodesDue atomic.Bool
	// farewells keeps the last version of each deleted MLRun, until that version has been reviewed for events.
	farewells sync.Map
	outcomes  *prometheus.CounterVec
}

// Add registers a notifier with a manager.
func Add(mgr manager.Manager, options Options, metrics prometheus.Registerer) error {
	options.Events = mgr.GetEventRecorder("runhub-hub")
	n := New(options)
	return errors.Join(mgr.Add(n), metrics.Register(n))
}

// New returns a notifier that does nothing until it is started.
func New(options Options) *Notifier {
	n := &Notifier{Options: options, outcomes: prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "runhub_notifications_total", Help: "Events that were delivered, failed in a try, or were dropped as too old.",
	}, []string{"destination", "result"})}
	for i := range options.Destinations {
		d := &options.Destinations[i]
		n.couriers = append(n.couriers, &courier{Notifier: n, sender: newSender(d, options.Manager, options.HubURL), outbox: newOutbox(d.Format == config.Slack)})
	}
	return n
}

// Start implements manager.Runnable.
func (n *Notifier) Start(ctx context.Context) error {
	n.queue = workqueue.NewTypedRateLimitingQueueWithConfig(workqueue.NewTypedItemExponentialFailureRateLimiter[types.NamespacedName](time.Second, time.Minute),
		workqueue.TypedRateLimitingQueueConfig[types.NamespacedName]{Clock: n.Clock})
	var group sync.WaitGroup
	defer group.Wait()
	defer n.queue.ShutDown()
	if err := n.Runs.FollowChanges(n.noteChange); err != nil {
		return err
	}
	for _, c := range n.couriers { // Each has a goroutine, so that a receiver which hangs delays no other.
		group.Go(func() { n.every(ctx, c.deliver) })
	}
	for range reviewers {
		group.Go(func() {
			for n.reviewNext(ctx) {
				continue
			}
		})
	}
	group.Go(func() { n.every(ctx, (&nodeWatch{Notifier: n}).step) })
	n.every(ctx, (&keeper{Notifier: n}).step)
	return nil
}

func (n *Notifier) every(ctx context.Context, step func(context.Context)) {
	ticker := n.Clock.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
			step(ctx)
		}
	}
}

// current returns the destinations' states, or nil if this hub is not to send.
func (n *Notifier) current() map[string]state {
	if states := n.states.Load(); states != nil && n.Leading() {
		return *states
	}
	return nil
}

func nameOf(run *v1alpha1.MLRun) types.NamespacedName {
	return types.NamespacedName{Namespace: run.Namespace, Name: run.Name}
}

func (n *Notifier) noteChange(change watch.Change[*v1alpha1.MLRun]) {
	run := change.Object
	if was := change.Previous; n.Leading() && was != nil && was.Status.Notify != run.Status.Notify {
		n.warnOfRefusals(run)
	}
	if len(n.couriers) == 0 || n.current() == nil {
		return
	}
	if change.Gone {
		n.farewells.Store(nameOf(run), run)
	}
	n.queue.Add(nameOf(run))
}

// warnOfRefusals warns if a run asks for a destination that it may not use. The warning does not reveal which destinations exist.
func (n *Notifier) warnOfRefusals(run *v1alpha1.MLRun) {
	for _, name := range askedFor(run) {
		if !slices.ContainsFunc(n.couriers, func(c *courier) bool {
			return c.Name == name && (allowsOptIn(c.Destination, run.Namespace) || selects(c.Destination, run))
		}) {
			if len(validation.IsDNS1123Label(name)) > 0 {
				name = "something that is no name, such as a URL" // A URL can be a secret.
			}
			n.Events.Eventf(run, nil, corev1.EventTypeWarning, "NotificationRefused", "Notify",
				"The annotation %s asks for %s, which is no destination that this namespace may use. Ask the hub's operator which there are.", v1alpha1.NotifyAnnotation, name)
			return
		}
	}
}

// keeper starts the sending when this hub gets the Lease, and stops it when the Lease is lost.
type keeper struct {
	*Notifier
	retryAt, tidyAt time.Time
	failing         bool
}

func (k *keeper) step(ctx context.Context) {
	now := k.Clock.Now()
	switch {
	case !k.Leading():
		k.states.Store(nil)
		for _, c := range k.couriers {
			c.clear()
		}
	case k.states.Load() == nil && !now.Before(k.retryAt):
		k.begin(ctx, now)
	case now.After(k.tidyAt):
		k.tidyAt = now.Add(time.Minute)
		for _, c := range k.couriers {
			if c.tidy(now.Add(-sentMemory)) {
				k.queueAll()
			}
		}
	}
}

// begin loads the destinations' states and starts sending. It forgets destinations that are no longer configured, so
// that a destination which comes back is sent nothing from the time between.
func (k *keeper) begin(ctx context.Context, now time.Time) {
	states, err := editStates(ctx, k.State, func(states map[string]state) {
		stored := maps.Clone(states)
		clear(states)
		for _, c := range k.couriers {
			states[c.Name] = stored[c.Name].renewed(c.Destination, now)
		}
	})
	if err != nil && len(k.couriers) > 0 {
		if k.retryAt = now.Add(requestTimeout); !k.failing {
			k.Log.Error(err, "No notification is sent; run `runhub install manager --context MANAGER`, unless the manager is down")
		}
		k.failing = true
		return
	}
	k.failing = false
	k.states.Store(&states)
	if k.nodesDue.Store(true); len(k.couriers) > 0 {
		k.Log.Info("Sending notifications", "destinations", slices.Sorted(maps.Keys(states)))
		k.queueAll()
	}
}

func (n *Notifier) queueAll() {
	for _, name := range n.Runs.Since(n.Clock.Now().Add(-maxAge)) {
		n.queue.Add(name)
	}
}

// Describe implements prometheus.Collector.
func (n *Notifier) Describe(descriptions chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(n, descriptions)
}

// Collect implements prometheus.Collector.
func (n *Notifier) Collect(metrics chan<- prometheus.Metric) {
	pending := prometheus.NewDesc("runhub_notifications_pending", "Events that a destination has yet to take.", []string{"destination"}, nil)
	age := prometheus.NewDesc("runhub_notifications_oldest_pending_seconds", "How long the oldest pending event has been due.", []string{"destination"}, nil)
	for _, c := range n.couriers {
		for _, result := range []string{delivered, failed, dropped} {
			metrics <- n.outcomes.WithLabelValues(c.Name, result)
		}
		count, oldest := c.backlog()
		metrics <- prometheus.MustNewConstMetric(pending, prometheus.GaugeValue, float64(count), c.Name)
		metrics <- prometheus.MustNewConstMetric(age, prometheus.GaugeValue, n.Clock.Since(cmp.Or(oldest, n.Clock.Now())).Truncate(time.Second).Seconds(), c.Name)
	}
}
