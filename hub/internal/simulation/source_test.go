package simulation

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/internal/watch"
)

// connection is one process's watches of a cluster. It plays a watch.Set.
type connection struct {
	process     *process
	site        *site
	watches     []*kindWatch
	subscribers []func()
	// listedAt is when an outage last made all its watches list again.
	listedAt time.Time
}

var _ watch.Source = (*connection)(nil)

// kindWatch is one kind in a connection.
type kindWatch struct {
	watch.Kind
	// informer is nil unless the kind is watched.
	informer     *informer
	availability watch.Availability
	since        time.Time
	followers    []watch.Follower
}

func (p *process) connect(to *site) *connection {
	c := &connection{process: p, site: to}
	for _, kind := range to.kinds {
		if resource := kind.Resource.GroupResource(); c.find(resource) == nil { // The first version is the preferred one.
			w := &kindWatch{Kind: kind, availability: watch.Absent, since: p.h.now()}
			if c.watches = append(c.watches, w); to.streams[resource.Resource] != nil {
				c.start(w)
			}
		}
	}
	return c
}

func (c *connection) start(w *kindWatch) {
	w.informer, w.availability, w.since = c.process.watch(c.site.streams[w.Resource.Resource], w.Indexers), watch.Watching, c.process.h.now()
	for _, follower := range w.followers {
		w.attach(follower)
	}
	c.announce()
}

func (c *connection) stop(w *kindWatch) {
	w.informer.stopped, w.informer, w.availability = true, nil, watch.Unsupported
	for _, follower := range w.followers {
		follower.Stopped()
	}
	c.announce()
}

func (c *connection) announce() {
	for _, changed := range c.subscribers {
		changed()
	}
}

func (w *kindWatch) attach(follower watch.Follower) {
	_, err := watch.NewFeed[watch.Object](w.informer).Follow(follower.Changed)
	must(err)
}

func (c *connection) find(resource schema.GroupResource) *kindWatch {
	if i := slices.IndexFunc(c.watches, func(w *kindWatch) bool { return w.Resource.GroupResource() == resource }); i >= 0 {
		return c.watches[i]
	}
	return nil
}

func (c *connection) informers() (running []*informer) {
	for _, w := range c.watches {
		if w.informer != nil {
			running = append(running, w.informer)
		}
	}
	return running
}

func (c *connection) Follow(resource schema.GroupResource, follower watch.Follower) <-chan struct{} {
	if w := c.find(resource); w != nil {
		if w.followers = append(w.followers, follower); w.informer != nil {
			w.attach(follower)
		}
	}
	return listed{}.Done()
}

func (c *connection) State(resource schema.GroupResource) watch.State {
	w := c.find(resource)
	if w == nil {
		return watch.State{Availability: watch.Unsupported}
	}
	state := watch.State{Name: w.Name, Resource: w.Resource, Availability: w.availability, Since: latest(w.since, c.listedAt), ConfirmedAt: c.process.h.now()}
	if w.availability == watch.Unsupported {
		state.Since = time.Time{}
	}
	if status, isWorker := c.process.roster.Status(c.site.name); isWorker {
		state.ConfirmedAt = status.ConfirmedAt
	}
	return state
}

func (c *connection) States() (states []watch.State) {
	for _, w := range c.watches {
		states = append(states, c.State(w.Resource.GroupResource()))
	}
	return states
}

func (c *connection) Informer(resource schema.GroupResource) watch.Informer {
	if w := c.find(resource); w != nil && w.informer != nil {
		return w.informer
	}
	return nil
}

func (c *connection) Read(_ context.Context, resource schema.GroupResource, _, name string) (watch.Object, error) {
	p := c.process
	p.h.require(c.site == p.h.manager || p.inBackground, "I5", "a reconcile waits for %s", c.site)
	if k := p.h.churnedAtRest; k != "" {
		ofKind := slices.Contains([]string{k.resource(), k.runsAs().resource()}, resource.Resource)
		p.h.require(ofKind, "I5", "the watch of %s has cost %s their cache on %s", k.resource(), resource.Resource, c.site)
	}
	if !p.reaches(c.site) {
		return nil, errUnreachable
	}
	return c.site.streams[resource.Resource].find(name), nil
}

func (c *connection) Subscribe(changed func()) { c.subscribers = append(c.subscribers, changed) }
