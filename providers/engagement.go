package providers

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"runhub.dev/runhub/providers/internal/connect"
)

// slotHold caps how long a worker keeps a sync slot: enough to stagger healthy lists, and all that
// concurrentSyncs hung ones can cost the others.
const slotHold = time.Second

// engagement is one cache of a worker, and its hand-over to the multicluster manager.
type engagement struct {
	session *connect.Session
	kinds   []Kind
	cancel  context.CancelFunc
	// excusedAt is when it was started, or last found watching or cut off. SyncTimeout runs from there.
	excusedAt time.Time
	// unwatched counts the checks in a row at which the cluster answered, but the synced cache had no watch.
	unwatched int
	// notices ask for a check. Each engagement has its own, so that one given up cannot cut a back-off short.
	notices wakeups

	settled chan struct{} // Closed when the hand-over has ended, either way.
	err     error         // Set before settled is closed.
}

func (e *engagement) ready() bool {
	select {
	case <-e.settled:
		return e.err == nil
	default:
		return false
	}
}

// failure says why the engagement has to be given up, if it does.
func (e *engagement) failure(options Options) *connect.Failure {
	health := e.session.Health()
	if health.Failure != nil {
		return health.Failure
	}
	select {
	case <-e.settled:
		if e.err != nil {
			return &connect.Failure{Cause: connect.ListFailed, Detail: e.err.Error()}
		}
		if health.Watching {
			e.excusedAt = options.Clock.Now()
		}
	default:
	}
	if options.Clock.Since(e.excusedAt) > options.SyncTimeout {
		return &connect.Failure{Cause: connect.ListFailed, Detail: fmt.Sprintf("not done after %s", options.SyncTimeout)}
	}
	return nil
}

// engage starts a cache, and hands it over in the background so that the probes go on meanwhile.
func (s *supervisor) engage(ctx context.Context, kinds []Kind, releaseSlot func()) *problem {
	notices := newWakeups()
	// The informers log each broken connection; the worker's state says it once.
	ctx, cancel := context.WithCancel(logr.NewContext(ctx, s.log.V(1)))
	session, err := s.newSession(ctx, kinds, notices.wake)
	if err != nil {
		cancel()
		releaseSlot()
		return &problem{ListFailed, fmt.Sprintf("Cannot build a cache: %v.", err)}
	}
	e := &engagement{session: session, kinds: kinds, cancel: cancel, excusedAt: s.options.Clock.Now(), notices: notices, settled: make(chan struct{})}
	s.engagement = e

	// Not waited for: an informer that is backing off can take a minute to notice its end.
	go func() { _ = session.Start(ctx) }()
	go func() {
		defer notices.wake()
		defer close(e.settled)
		e.err = session.WaitForSync(ctx)
		if releaseSlot(); e.err == nil {
			s.worker.setEngaged(session.Cluster)
			e.err = s.aware.Engage(ctx, s.name, session.Cluster)
		}
	}()
	return nil
}

// takeSyncSlot waits for a turn to survey and list. A worker that was watched before does not wait,
// since its gap grows meanwhile.
func (s *supervisor) takeSyncSlot(ctx context.Context) (release func()) {
	if s.engagement != nil || !s.status.WatchingSince.IsZero() || s.syncSlots.Acquire(ctx, 1) != nil {
		return func() {}
	}
	turn, release := context.WithTimeout(ctx, slotHold)
	context.AfterFunc(turn, func() { s.syncSlots.Release(1) })
	return release
}

func (s *supervisor) newSession(ctx context.Context, kinds []Kind, notify func()) (*connect.Session, error) {
	options := connect.SessionOptions{Scheme: s.options.Scheme, NewCache: s.options.NewCache, Clock: s.options.Clock, Log: s.log, Notify: notify}
	for _, kind := range kinds {
		options.Resources = append(options.Resources, connect.Resource{
			Object: kind.Object, Name: kind.Resource, Cache: cache.ByObject{Label: kind.Selector, Transform: kind.Transform},
		})
	}
	session, err := s.connection.NewSession(ctx, options)
	if err != nil {
		return nil, err
	}
	for _, index := range s.indexes {
		kind, err := apiutil.GVKForObject(index.object, s.options.Scheme)
		if err != nil {
			return nil, err
		}
		if _, err := session.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version); err != nil {
			continue // An optional kind that this cluster lacks.
		}
		if err := session.GetFieldIndexer().IndexField(ctx, index.object, index.field, index.extract); err != nil {
			return nil, err
		}
	}
	return session, nil
}

// disengage stops the cache. The worker stops counting as connected first, so that nobody takes
// the missing cache for an empty cluster.
func (s *supervisor) disengage() {
	if s.engagement == nil {
		return
	}
	if s.status.State == Connected {
		s.status.State, s.status.Message = Connecting, "The hub is connecting."
		s.worker.setStatus(s.status)
	}
	s.engagement.cancel()
	<-s.engagement.settled
	s.worker.setEngaged(nil)
	s.engagement = nil
}
