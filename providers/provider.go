// Package providers connects to worker clusters for multicluster-runtime, with one read-only cache
// for each.
//
// Every worker has a goroutine of its own, and no lock is held across a request, so a worker that is
// down, hung or misconfigured delays no other.
package providers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/internal/lag"
	"runhub.dev/runhub/internal/watch"
)

// concurrentSyncs staggers first lists when a large fleet connects at once, or they would time each other out.
const concurrentSyncs = 16

// Provider engages a cluster for each Member that it is given.
type Provider struct {
	options   Options
	google    *google // Nil unless it is turned on.
	syncSlots *semaphore.Weighted
	claims    *claims
	running   sync.WaitGroup

	mu          sync.RWMutex
	workers     map[string]*worker
	stops       map[*worker]context.CancelFunc // Has the workers that have been launched.
	subscribers []func(name string)
	launch      func(*worker) // Set while the provider runs.
}

var (
	_ multicluster.Provider         = (*Provider)(nil)
	_ multicluster.ProviderRunnable = (*Provider)(nil)
)

// New returns a provider with no members.
func New(options Options) (p *Provider, err error) {
	if len(options.Kinds) == 0 || options.Manager == nil {
		return nil, errors.New("a provider needs Kinds and a reader of the Manager")
	}
	if min(options.ProbeInterval, options.ProbeTimeout, options.SyncTimeout) <= 0 {
		return nil, errors.New("a provider needs a positive ProbeInterval, ProbeTimeout and SyncTimeout")
	}
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	p = &Provider{
		options: options, syncSlots: semaphore.NewWeighted(concurrentSyncs), claims: newClaims(options.ManagerUID),
		workers: map[string]*worker{}, stops: map[*worker]context.CancelFunc{},
	}
	if options.Google != nil {
		if p.google, err = newGoogle(options, p.wakeAll); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Start connects to the members, now and as they are set, and returns once ctx has ended.
func (p *Provider) Start(ctx context.Context, aware multicluster.Aware) error {
	if p.google != nil {
		p.running.Go(func() { p.google.inventory.Run(ctx) })
	}
	p.mu.Lock()
	p.launch = func(w *worker) {
		ctx, stop := context.WithCancel(ctx)
		p.stops[w] = stop
		supervisor := p.newSupervisor(w, aware)
		p.running.Go(func() { supervisor.run(ctx) })
	}
	for _, w := range p.workers {
		p.launch(w)
	}
	p.mu.Unlock()

	<-ctx.Done()
	p.mu.Lock()
	p.launch = nil
	p.mu.Unlock()
	p.running.Wait()
	return nil
}

// Set adds a member, or updates the one of that name. It does not wait for the connection.
func (p *Provider) Set(member Member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if w := p.workers[member.Name]; w != nil {
		w.setMember(member)
		return
	}
	w := newWorker(member, p.newLink(), func() { p.announce(member.Name) })
	p.workers[member.Name] = w
	if p.launch != nil {
		p.launch(w)
	}
}

// Remove disengages and forgets a member.
func (p *Provider) Remove(name string) {
	p.mu.Lock()
	w := p.workers[name]
	delete(p.workers, name)
	if stop := p.stops[w]; stop != nil {
		stop()
		delete(p.stops, w)
	}
	p.mu.Unlock()
	if w != nil {
		p.claims.release(name)
		p.announce(name)
	}
}

// Status returns what is known of a member, and whether there is one of that name.
func (p *Provider) Status(name string) (Status, bool) {
	w := p.worker(name)
	if w == nil {
		return Status{}, false
	}
	return w.currentStatus(), true
}

// Lag returns the greatest age that an event about a member's resource can have, if the event arrives now.
func (p *Provider) Lag(name, resource string) time.Duration {
	if w := p.worker(name); w != nil {
		return w.link.Lag(resource)
	}
	return 0
}

func (p *Provider) newLink() *lag.Link {
	return lag.NewLink(p.options.Clock, scale(p.options.ProbeInterval, 1+maxJitter))
}

// Subscribe registers a function, which is called with a member's name when the member is removed, or
// when its Status changes in more than ConfirmedAt. The function must not block.
func (p *Provider) Subscribe(changed func(name string)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.subscribers = append(p.subscribers, changed)
}

// Get implements multicluster.Provider. A cluster stays engaged through an outage, so that its
// watches can resume; Status tells whether its cache is current.
func (p *Provider) Get(_ context.Context, name multicluster.ClusterName) (cluster.Cluster, error) {
	if w := p.worker(name.String()); w != nil {
		if engaged := w.engagedCluster(); engaged != nil {
			return engaged, nil
		}
	}
	return nil, fmt.Errorf("%w: %s", multicluster.ErrClusterNotFound, name)
}

// Watches returns a member's watches, or nil while it has none.
func (p *Provider) Watches(name string) watch.Source {
	if w := p.worker(name); w != nil {
		if engaged := w.engagedCluster(); engaged != nil {
			return engaged.Watches
		}
	}
	return nil
}

// IndexField implements multicluster.Provider. It is not supported, since each watch.Kind declares its own indexes.
func (*Provider) IndexField(context.Context, client.Object, string, client.IndexerFunc) error {
	return errors.ErrUnsupported
}

func (p *Provider) worker(name string) *worker {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.workers[name]
}

func (p *Provider) wakeAll() {
	p.mu.RLock()
	defer p.mu.RUnlock()
	for _, w := range p.workers {
		w.wakeups.wake()
	}
}

func (p *Provider) announce(name string) {
	p.mu.RLock()
	subscribers := slices.Clone(p.subscribers)
	p.mu.RUnlock()
	for _, changed := range subscribers {
		changed(name)
	}
}
