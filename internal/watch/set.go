package watch

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
)

const (
	// absenceTime is how long a kind has to be missing before its objects count as gone. An API server
	// that is starting has yet to list its CRDs.
	absenceTime = 10 * time.Second
	// probesPerRetry is how many probes pass between retries of a kind that has always been forbidden, since
	// roles seldom change.
	probesPerRetry = 6
)

// Source is a cluster's watches, as their readers see them. A Set is one.
type Source interface {
	// Follow hands a follower the objects of a kind, now and whenever the kind comes back. The channel is closed
	// once the follower has received the existing objects, or they turn out to be unavailable.
	Follow(schema.GroupResource, Follower) (settled <-chan struct{})
	// State says how far a kind's objects can be relied on.
	State(schema.GroupResource) State
	// States has the State of each kind, in their order.
	States() []State
	// Informer is nil unless the kind's watch has been started.
	Informer(schema.GroupResource) Informer
	// Read asks the cluster itself for one object. It returns nil if there is none.
	Read(ctx context.Context, resource schema.GroupResource, namespace, name string) (Object, error)
	// Subscribe registers a function to call when a kind's State changes, other than in ConfirmedAt. The
	// function must not block.
	Subscribe(changed func())
}

// Follower receives the changes to one kind. Its functions are never called concurrently.
type Follower struct {
	Changed func(Change[Object])
	// Stopped, if set, is called after the last change when the kind's watch is given up.
	Stopped func()
}

// Options configure a Set.
type Options struct {
	Client *Client
	// Kinds may have several versions of one resource, the preferred one first.
	Kinds []Kind
	// Timeout bounds each list.
	Timeout time.Duration
	Clock   clock.PassiveClock
	// Notify asks for a probe, after a request has failed or recovered, or a first list has arrived. It must not block.
	Notify func()
}

// Set watches each of the given kinds that a cluster serves. Its owner probes the cluster at intervals, with
// Client.Discover, and passes each answer to Probed. It is safe for concurrent use.
type Set struct {
	options  Options
	lifetime context.Context //nolint:containedctx // A watch outlives the call that starts it.

	mu          sync.Mutex
	resources   []*resource
	probes      int
	subscribers []func()
	announced   []State
}

var _ Source = (*Set)(nil)

// NewSet returns a set whose watches last until ctx ends. It starts only those that are required.
func NewSet(ctx context.Context, options Options) *Set {
	s := &Set{options: options, lifetime: ctx}
	for _, kind := range options.Kinds {
		r := s.find(kind.Resource.GroupResource())
		if r == nil {
			r = &resource{idle: State{Name: kind.Name, Resource: kind.Resource}}
			s.resources = append(s.resources, r)
		}
		if r.versions = append(r.versions, kind); kind.Required {
			r.start(ctx, options, kind)
		}
	}
	return s
}

// Probed takes the answer to a probe that was sent at that time. It starts and stops watches, and lets
// held requests try again. It reports whether every kind that has been listed is confirmed, or known to fail.
func (s *Set) Probed(catalog Catalog, at time.Time) (settled bool) {
	s.mu.Lock()
	s.probes++
	settled = true
	var stopped []*attachment
	for _, r := range s.resources {
		stopped = append(stopped, r.stopIfGone(catalog, at)...)
	}
	s.mu.Unlock()
	detach(stopped) // Followers detach before a new watch starts, and without the lock, which they may need.

	s.mu.Lock()
	for _, r := range s.resources {
		if r.stream == nil {
			r.startIfServed(s.lifetime, s.options, catalog, at)
		} else if !r.stream.probed(at, s.probes%probesPerRetry == 0) && r.state().Availability != Listing {
			settled = false
		}
	}
	states := s.states()
	changed := !slices.EqualFunc(states, s.announced, func(a, b State) bool { return a.Availability == b.Availability && a.Since.Equal(b.Since) })
	s.announced = states
	subscribers := slices.Clone(s.subscribers)
	s.mu.Unlock()
	if changed {
		for _, subscriber := range subscribers {
			subscriber()
		}
	}
	return settled
}

// Follow implements Source. A kind that the set was not given has no objects.
func (s *Set) Follow(name schema.GroupResource, follower Follower) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := newSubscription(follower)
	if r := s.find(name); r != nil {
		r.add(f)
		s.announced = nil // The kind is Listing until the follower catches up, which may be before the next probe.
	} else {
		f.settle()
	}
	return f.settled
}

// State implements Source. A kind that the set was not given is Unsupported.
func (s *Set) State(name schema.GroupResource) State {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.find(name); r != nil {
		return r.state()
	}
	return State{Availability: Unsupported}
}

// States implements Source.
func (s *Set) States() []State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.states()
}

func (s *Set) states() (states []State) {
	for _, r := range s.resources {
		states = append(states, r.state())
	}
	return states
}

// Informer implements Source.
func (s *Set) Informer(name schema.GroupResource) Informer {
	if running := s.streamOf(name); running != nil {
		return running.informer
	}
	return nil
}

// Read implements Source. It lists by name, which needs no permission to get. Also, an empty list proves
// that the object is absent, whereas a 404 may come from a proxy.
func (s *Set) Read(ctx context.Context, name schema.GroupResource, namespace, object string) (Object, error) {
	running := s.streamOf(name)
	if running == nil {
		if state := s.State(name); state.Availability == Absent && state.ConfirmedAt.Sub(state.Since) >= absenceTime {
			return nil, nil //nolint:nilnil // There is no such object.
		}
		return nil, fmt.Errorf("%s is not watched", name)
	}
	page, err := s.options.Client.Page(ctx, running.kind, namespace, url.Values{"fieldSelector": {"metadata.name=" + object}})
	if err != nil || len(page.Items) == 0 {
		return nil, err
	}
	if found, ok := page.Items[0].(Object); ok {
		return found, nil
	}
	return nil, errors.New("the list holds no object")
}

// Subscribe implements Source.
func (s *Set) Subscribe(changed func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers = append(s.subscribers, changed)
}

func (s *Set) streamOf(name schema.GroupResource) *stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.find(name); r != nil {
		return r.stream
	}
	return nil
}

func (s *Set) find(name schema.GroupResource) *resource {
	if i := slices.IndexFunc(s.resources, func(r *resource) bool { return r.idle.Resource.GroupResource() == name }); i >= 0 {
		return s.resources[i]
	}
	return nil
}

// AllClosed waits for every channel to be closed.
func AllClosed(ctx context.Context, channels ...<-chan struct{}) error {
	for _, channel := range channels {
		select {
		case <-channel:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
