package watch

import (
	"context"
	"slices"
	"sync"
	"time"
)

// resource is one kind in a Set, whose lock guards it.
type resource struct {
	versions      []Kind
	subscriptions []*subscription
	// stream is nil unless the cluster serves one of the versions. idle is the kind's state while stream is nil.
	stream      *stream
	idle        State
	attachments []*attachment
	// missingSince is since when the cluster has not listed the version that is watched.
	missingSince time.Time
}

// subscription is a follower, for as long as its Set lives.
type subscription struct {
	Follower
	settled chan struct{}
	settle  func()
}

func newSubscription(follower Follower) *subscription {
	settled := make(chan struct{})
	return &subscription{follower, settled, sync.OnceFunc(func() { close(settled) })}
}

// attachment is a follower on one informer.
type attachment struct {
	Follower
	caughtUp <-chan struct{}

	// detached is set when the informer stops, so that a late event from it is not taken for an event of the next informer.
	mu       sync.Mutex
	detached bool
}

func (r *resource) state() State {
	if r.stream == nil {
		return r.idle
	}
	state := r.stream.state()
	if !r.stream.informer.HasSynced() || slices.ContainsFunc(r.attachments, func(a *attachment) bool { return !isClosed(a.caughtUp) }) {
		if state.Since = (time.Time{}); state.Availability == Watching {
			state.Availability = Listing
		}
	}
	return state
}

func (r *resource) add(f *subscription) {
	r.subscriptions = append(r.subscriptions, f)
	if r.stream != nil {
		r.attach(f)
	} else if r.idle.Availability != Listing {
		f.settle()
	}
}

func (r *resource) startIfServed(lifetime context.Context, options Options, catalog Catalog, at time.Time) {
	if i := slices.IndexFunc(r.versions, func(kind Kind) bool { return catalog.Serves(kind.Resource) }); i >= 0 {
		r.start(lifetime, options, r.versions[i])
		return
	}
	switch {
	case len(catalog[r.idle.Resource.GroupResource()]) > 0:
		r.idle.Availability, r.idle.Since = Unsupported, time.Time{}
	case r.idle.Availability != Absent:
		r.idle.Availability, r.idle.Since = Absent, at
	}
	r.idle.ConfirmedAt = at
	for _, f := range r.subscriptions {
		f.settle()
	}
}

func (r *resource) start(lifetime context.Context, options Options, kind Kind) {
	r.stream, r.missingSince = startStream(lifetime, options, kind), time.Time{}
	go func(running *stream) { // This announces the first list even if the kind has no follower.
		select {
		case <-running.informer.synced:
			running.Notify()
		case <-running.stopped:
		}
	}(r.stream)
	for _, f := range r.subscriptions {
		r.attach(f)
	}
}

func (r *resource) attach(f *subscription) {
	a, running := &attachment{Follower: f.Follower}, r.stream
	caughtUp, err := NewFeed[Object](running.informer).Follow(func(change Change[Object]) {
		a.mu.Lock()
		defer a.mu.Unlock()
		if !a.detached {
			a.Changed(change)
		}
	})
	if err != nil {
		return // The informer has stopped, as the Set's lifetime has ended.
	}
	a.caughtUp, r.attachments = caughtUp, append(r.attachments, a)
	refused := running.refused
	if running.kind.Required {
		refused = nil
	}
	go func() {
		select {
		case <-refused:
			f.settle()
		case <-caughtUp:
		case <-running.stopped:
		}
		select {
		case <-caughtUp:
			f.settle()
			running.Notify()
		case <-running.stopped:
		}
	}()
}

// stopIfGone stops the watch once the cluster has ended it, and has not listed its version for a while.
func (r *resource) stopIfGone(catalog Catalog, at time.Time) []*attachment {
	switch {
	case r.stream == nil:
	case r.stream.kind.Required || catalog.Serves(r.stream.kind.Resource) || r.stream.isOpen():
		r.missingSince = time.Time{}
	case r.missingSince.IsZero():
		r.missingSince = at
	case at.Sub(r.missingSince) >= absenceTime:
		return r.stop()
	}
	return nil
}

func (r *resource) stop() (attachments []*attachment) {
	if r.stream != nil {
		r.stream.stop()
	}
	attachments, r.attachments, r.stream = r.attachments, nil, nil
	r.idle = State{Name: r.idle.Name, Resource: r.idle.Resource}
	return attachments
}

func detach(attachments []*attachment) {
	for _, a := range attachments {
		a.mu.Lock()
		if a.detached = true; a.Stopped != nil {
			a.Stopped()
		}
		a.mu.Unlock()
	}
}
