package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

const (
	// refusalsToFail is how many probes must follow a failed request before a kind counts as failing. One is not
	// enough, since the first probe after an outage finds a request that failed during the outage.
	refusalsToFail = 2
	// openingTime is how long a watch may take to open, or to be renewed, while no request fails. It is a duration and not
	// a number of probes, because probes follow each other closely when many kinds ask for a probe.
	openingTime = 5 * time.Second
)

// stream is the informer of one kind, and the state of its requests. That state is tracked here because a
// synced informer never says that it has gone stale.
type stream struct {
	Options
	kind     Kind
	informer *informer
	stop     context.CancelFunc
	stopped  <-chan struct{}
	// refused is closed once a request has failed.
	refused chan struct{}

	mu       sync.Mutex
	released chan struct{} // Closed, and replaced, to let a held request try again.
	err      error         // The error of the held request, if there is one.
	// listedAt is when the kind was last listed, and openedAt when the open watch, if there is one, began.
	listedAt, openedAt, confirmedAt time.Time
	// failedSinceProbe is true if a request has failed since the last probe that succeeded.
	failedSinceProbe bool
	lapse            lapse
}

// lapse is a series of probes at which the cluster answered, but a kind that was listed had no open watch.
type lapse struct {
	first, last time.Time
	// refusals counts those of the probes that followed a failed request.
	refusals int
}

func startStream(lifetime context.Context, options Options, kind Kind) *stream {
	ctx, stop := context.WithCancel(lifetime)
	s := &stream{Options: options, kind: kind, stop: stop, stopped: ctx.Done(), refused: make(chan struct{}), released: make(chan struct{})}
	source := toolscache.ToListWatcherWithWatchListSemantics(&toolscache.ListWatch{ListWithContextFunc: s.list, WatchFuncWithContext: s.watch}, s)
	s.informer = newInformer(kind)
	go s.informer.run(ctx, source, kind.Name)
	return s
}

// IsWatchListSemanticsUnSupported tells the informer to use plain lists. A streaming one costs the API server more.
func (*stream) IsWatchListSemanticsUnSupported() bool { return true }

// list ignores the informer's query, which would accept an old state.
func (s *stream) list(ctx context.Context, _ metav1.ListOptions) (list runtime.Object, err error) {
	err = s.held(ctx, func(ctx context.Context, cancel context.CancelFunc) (err error) {
		defer cancel()
		if list, err = s.Client.List(ctx, s.kind); err == nil {
			s.update(func() { s.listedAt = s.Clock.Now() })
		}
		return err
	})
	return list, err
}

func (s *stream) watch(ctx context.Context, options metav1.ListOptions) (events watch.Interface, err error) {
	query := selecting(s.kind)
	query.Set("watch", "true")
	query.Set("allowWatchBookmarks", "true")
	query.Set("resourceVersion", options.ResourceVersion)
	if options.TimeoutSeconds != nil {
		query.Set("timeoutSeconds", strconv.FormatInt(*options.TimeoutSeconds, 10))
	}
	err = s.held(ctx, func(ctx context.Context, cancel context.CancelFunc) error {
		body, err := s.Client.Get(ctx, PathOf(s.kind.Resource, metav1.NamespaceAll), query)
		if err != nil {
			cancel()
			return err
		}
		events = s.follow(ctx, body, cancel)
		return nil
	})
	return events, err
}

func (s *stream) follow(ctx context.Context, body io.ReadCloser, cancel context.CancelFunc) watch.Interface {
	s.update(func() { s.openedAt = s.Clock.Now() })
	closed := sync.OnceFunc(func() {
		s.update(func() { s.openedAt = time.Time{} })
		cancel()
		_ = body.Close()
	})
	reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
	return watch.NewStreamWatcherWithLogger(klog.FromContext(ctx), newDecoder(s.kind, body, closed), reporter)
}

// held runs a request, and retries it after each successful probe, until the request succeeds or only a new
// list can help. The request has to cancel its context when it has no more use for it.
func (s *stream) held(ctx context.Context, request func(context.Context, context.CancelFunc) error) error {
	for first := true; ; first = false {
		var released <-chan struct{}
		s.update(func() { released = s.released })
		err := s.withTimeout(ctx, request)
		if err == nil || ctx.Err() != nil || needsNewList(err) {
			s.update(func() { s.err, s.failedSinceProbe = nil, false })
			if err == nil && !first {
				s.Notify() // Only a probe can confirm that the kind is watched again.
			}
			return err
		}
		s.update(func() {
			if s.err, s.failedSinceProbe = err, true; !isClosed(s.refused) {
				close(s.refused)
			}
		})
		if first { // Only the first failure asks for a probe. Asking after each retry would defeat the back-off.
			klog.FromContext(ctx).Info("Cannot list or watch a kind; it will be tried again", "kind", s.kind.Name, "error", err)
			s.Notify()
		}
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// withTimeout limits the wait for a list, or for the beginning of a watch.
func (s *stream) withTimeout(ctx context.Context, request func(context.Context, context.CancelFunc) error) error {
	ctx, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(s.Timeout, cancel)
	err := request(ctx, cancel)
	if !timer.Stop() && err != nil {
		return fmt.Errorf("%w after %s", ErrTimeout, s.Timeout)
	}
	return err
}

// ErrTimeout is wrapped in the error of a kind whose list or watch did not arrive in time.
var ErrTimeout = errors.New("not done")

// needsNewList reports whether the server lacks the resource version that a watch asks for: it is too old
// or, after a restore, too new.
func needsNewList(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// probed records a successful probe that was sent at the given time. It reports whether the kind is
// settled: confirmed by the probe, or known to fail.
func (s *stream) probed(at time.Time, retryForbidden bool) (settled bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.openedAt.IsZero() && !s.listedAt.IsZero():
		s.lapse.first, s.lapse.last = cmp.Or(s.lapse.first, at), at
		if s.failedSinceProbe {
			s.lapse.refusals++
		}
	case !s.openedAt.IsZero() && !s.openedAt.After(at):
		s.lapse, s.confirmedAt = lapse{}, at
	}
	s.failedSinceProbe = false
	// An API server that has just started refuses everyone until it has read its roles.
	if retryForbidden || !s.listedAt.IsZero() || !apierrors.IsForbidden(s.err) {
		close(s.released)
		s.released = make(chan struct{})
	}
	return s.confirmedAt.Equal(at) || s.failing()
}

func (s *stream) failing() bool {
	if s.listedAt.IsZero() {
		return s.err != nil
	}
	return s.openedAt.IsZero() && (s.lapse.refusals >= refusalsToFail || s.lapse.last.Sub(s.lapse.first) >= openingTime)
}

func (s *stream) isOpen() (open bool) {
	s.update(func() { open = !s.openedAt.IsZero() })
	return open
}

func (s *stream) state() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := State{Name: s.kind.Name, Resource: s.kind.Resource, Availability: Watching, Since: s.listedAt, ConfirmedAt: s.confirmedAt}
	switch {
	case s.failing():
		if state.Availability, state.Err = Failing, s.err; apierrors.IsForbidden(s.err) {
			state.Availability = Forbidden
		}
	case s.listedAt.IsZero():
		state.Availability = Listing
	}
	return state
}

func (s *stream) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

func isClosed(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}
