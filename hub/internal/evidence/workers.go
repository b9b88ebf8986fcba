// Package evidence brings from the workers what does not fit into an MLRun. It files their log tails and the
// nodes of their copies in the history, and reads the logs of live pods for the hub's API.
package evidence

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

const (
	// requestTimeout bounds one request to a worker or to the database, but no stream.
	requestTimeout = 15 * time.Second
	// expiryInterval is how soon a tail that is past its retention is deleted.
	expiryInterval = time.Minute
)

// Options configure Workers.
type Options struct {
	// Store fails while the history cannot be used.
	Store func() (history.Store, error)
	// TailRetention is how long a tail is kept, from its container's end.
	TailRetention time.Duration
	Clock         clock.WithTicker
	Log           logr.Logger
}

// Workers collects evidence and relays logs from each worker that is engaged, on a standby too. It is safe for concurrent use.
type Workers struct {
	options Options

	mu     sync.Mutex
	byName map[string]*worker
}

var _ mcmanager.Runnable = (*Workers)(nil)

// worker is the connection to one worker, for as long as that worker is engaged.
type worker struct {
	name    string
	watches watch.Source
	core    corev1client.CoreV1Interface
}

// New returns a Workers with no worker engaged yet.
func New(options Options) *Workers { return &Workers{options: options, byName: map[string]*worker{}} }

// Engage gives each worker a collector of its own, so that one which hangs delays no other.
func (w *Workers) Engage(ctx context.Context, name multicluster.ClusterName, engaged cluster.Cluster) error {
	provided, ok := engaged.(*providers.Cluster)
	if !ok {
		return fmt.Errorf("a %T has no watches", engaged)
	}
	config := rest.CopyConfig(engaged.GetConfig())
	config.QPS = -1 // No limit is needed here, since the hub's API limits each reader.
	core, err := corev1client.NewForConfigAndClient(config, engaged.GetHTTPClient())
	if err != nil {
		return err
	}
	next := &worker{name: name.String(), watches: provided.Watches, core: core}
	w.mu.Lock()
	w.byName[next.name] = next
	w.mu.Unlock()
	collector := newCollector(w.options, next)
	go func() {
		collector.run(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.byName[next.name] == next {
			delete(w.byName, next.name)
		}
	}()
	return nil
}

// Start implements manager.Runnable. It deletes old tails, also those that were filed before tails were turned off.
func (w *Workers) Start(ctx context.Context) error {
	ticker := w.options.Clock.NewTicker(min(expiryInterval, w.options.TailRetention))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C():
			for w.expireSome(ctx) {
				continue
			}
		}
	}
}

// expireSome deletes one batch of old tails, and reports whether there are more. It logs no error, since the history
// reports its own.
func (w *Workers) expireSome(ctx context.Context) bool {
	store, err := w.options.Store()
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	more, err := store.ExpireTails(ctx, w.options.Clock.Now().Add(-w.options.TailRetention))
	return more && err == nil
}
