// Package tails reads the end of a container's log before its pod is deleted, and keeps that as a LogTail
// until a hub has had the time to file it.
package tails

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/throttle"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
)

const (
	// readers is how many logs are read at once. It far exceeds the number of nodes that are likely to go
	// silent together, each of which ties up a reader for readTimeout.
	readers = 32
	// backlog is how many requests can wait for a reader.
	backlog = 512
	// maxHeld is how many of one copy's tails wait in memory to be written. The latest are kept.
	maxHeld = 6
	// After writeBurst writes, a copy gets one LogTail in each writeInterval. When it ends, all its held tails are written.
	writeBurst    = 12
	writeInterval = 5 * time.Minute
	// settleTime lets the reads of a pod that is stopping share one write.
	settleTime = time.Second
)

// Options configure the keeper.
type Options struct {
	Inventory *inventory.Inventory
	// Retention is how long a LogTail is kept.
	Retention time.Duration
	Clock     clock.WithTicker
	Log       logr.Logger
	Metrics   prometheus.Registerer
}

// held is a tail that has been read, and is yet to be written.
type held struct {
	id     string
	job    *model.Job
	tail   v1alpha1.Tail
	readAt time.Time
}

type keeper struct {
	Options
	client   client.Client
	live     client.Reader
	pods     corev1client.PodsGetter
	requests chan inventory.TailRequest
	// failures and leaders limit the log reads for each job. In a job without indexes, thousands of pods
	// can count as leaders, and only a few of them are read.
	failures, leaders *throttle.Throttle[types.UID]
	writes            *throttle.Throttle[types.UID]
	outcomes          *prometheus.CounterVec
	forbidden         sync.Once
	// shelf belongs to the goroutine that writes.
	shelf shelf

	mu   sync.Mutex
	held map[inventory.ReportKey][]held
	// reading has the request IDs of the leader pods that were chosen for reading, and when each was last
	// asked for. A chosen pod may be read again without waiting for the throttle.
	reading map[string]time.Time
}

// Add registers the keeper with a manager. The keeper runs only in the spoke that holds the Lease.
func Add(mgr manager.Manager, options Options) error {
	pods, err := corev1client.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	k := newKeeper(options, mgr.GetClient(), mgr.GetAPIReader(), pods)
	if err := options.Metrics.Register(k.outcomes); err != nil {
		return err
	}
	return mgr.Add(k)
}

func newKeeper(options Options, cached client.Client, live client.Reader, pods corev1client.PodsGetter) *keeper {
	return &keeper{
		Options: options, client: cached, live: live, pods: pods, requests: make(chan inventory.TailRequest, backlog),
		failures: throttle.New[types.UID](12, time.Second/3), leaders: throttle.New[types.UID](3, time.Second), writes: throttle.New[types.UID](writeBurst, writeInterval),
		held: map[inventory.ReportKey][]held{}, reading: map[string]time.Time{},
		outcomes: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "runhub_spoke_log_reads_total", Help: "Tries to read the end of a log, by their occasion, and whether it was Read, Missed or Skipped.",
		}, []string{"occasion", "outcome"}),
	}
}

// Start implements manager.Runnable.
func (k *keeper) Start(ctx context.Context) error {
	if !k.awaitShelf(ctx) {
		return nil
	}
	var group errgroup.Group
	for range readers {
		group.Go(func() error { k.serveRequests(ctx); return nil })
	}
	k.Inventory.FollowTails(k.want)
	k.keepWriting(ctx)
	return group.Wait()
}

// want queues a request for a reader. It does not block, and drops the request if the job is throttled
// or the backlog is full.
func (k *keeper) want(request inventory.TailRequest) {
	if !k.admit(request) {
		return
	}
	select {
	case k.requests <- request:
	default:
		k.outcomes.WithLabelValues(string(request.Tail.Occasion), "Skipped").Inc()
	}
}

func (k *keeper) admit(request inventory.TailRequest) bool {
	now := k.Clock.Now()
	if request.Tail.Occasion == v1alpha1.OccasionFailed {
		return k.failures.Take(request.Job.UID, now) == 0
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, chosen := k.reading[request.ID]; !chosen && k.leaders.Take(request.Job.UID, now) > 0 {
		return false
	}
	k.reading[request.ID] = now
	return true
}

func (k *keeper) serveRequests(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case request := <-k.requests:
			k.serve(ctx, request)
		}
	}
}

func (k *keeper) serve(ctx context.Context, request inventory.TailRequest) {
	askedAt := k.Clock.Now()
	tail, err := read(ctx, k.pods, request)
	if err != nil {
		k.forbidden.Do(func() { k.Log.Info(cannotKeep, "cause", err.Error()) })
		return
	}
	outcome := "Read"
	if tail.Missed != "" {
		outcome = "Missed"
	}
	k.outcomes.WithLabelValues(string(tail.Occasion), outcome).Inc()
	k.hold(held{id: request.ID, job: request.Job, tail: tail, readAt: askedAt})
}

// hold keeps a tail until it is written. Of two reads of one log it keeps the later, unless that read failed to get the log.
func (k *keeper) hold(next held) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := inventory.ReportKey{Namespace: next.job.Namespace, UID: next.job.UID}
	all := k.held[key]
	if i := slices.IndexFunc(all, func(h held) bool { return h.id == next.id }); i < 0 {
		k.held[key] = append(all[max(0, len(all)+1-maxHeld):], next)
	} else if next.tail.Missed == "" && (all[i].tail.Missed != "" || !next.readAt.Before(all[i].readAt)) {
		all[i] = next
	}
}

// takeDue returns the tails whose turn it is to be written.
func (k *keeper) takeDue() (due []held) {
	now := k.Clock.Now()
	k.mu.Lock()
	keys := make([]inventory.ReportKey, 0, len(k.held))
	for key := range k.held {
		keys = append(keys, key)
	}
	k.mu.Unlock()
	for _, key := range keys {
		over := k.Inventory.Over(key) // k.mu must not be held here, since the inventory calls want under its own lock.
		k.mu.Lock()
		for all := k.held[key]; len(all) > 0; all = k.held[key] {
			latest := all[len(all)-1]
			if now.Sub(all[0].readAt) < settleTime || !over && k.writes.Take(key.UID, now) > 0 {
				break
			}
			due, k.held[key] = append(due, latest), all[:len(all)-1]
		}
		if len(k.held[key]) == 0 {
			delete(k.held, key)
		}
		k.mu.Unlock()
	}
	slices.SortStableFunc(due, func(a, b held) int { return a.readAt.Compare(b.readAt) })
	return due
}

// forgetLeaders forgets the chosen leader pods that were last asked for over an hour ago, which
// outlasts any likely grace period.
func (k *keeper) forgetLeaders() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for id, since := range k.reading {
		if k.Clock.Since(since) > time.Hour {
			delete(k.reading, id)
		}
	}
}
