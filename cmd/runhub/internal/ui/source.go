package ui

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/internal/usage"
)

// source implements page.Source.
type source struct {
	Options
	index  index
	strays strayContexts
	// health and hub are nil until the first look has ended.
	health atomic.Pointer[query.Health]
	hub    atomic.Pointer[hubLook]
	// hubLooked is closed after the first search for a hub, and hubMissed after the first search that found no hub.
	hubLooked, hubMissed chan struct{}
	looked, missed       func()
}

// hubLook has a history, or why there is none.
type hubLook struct {
	history *query.History
	err     error
}

func newSource(options Options) *source {
	s := &source{Options: options, strays: strayContexts{find: options.StrayContexts}, hubLooked: make(chan struct{}), hubMissed: make(chan struct{})}
	s.looked, s.missed = sync.OnceFunc(func() { close(s.hubLooked) }), sync.OnceFunc(func() { close(s.hubMissed) })
	return s
}

func (s *source) lookAtHealth(ctx context.Context) { s.health.Store(s.Manager.Health(ctx)) }

// lookForHub searches for a hub, unless the one that was found last still answers.
func (s *source) lookForHub(ctx context.Context) {
	if last := s.hub.Load(); last != nil && last.err == nil && last.history.Answers(ctx) {
		return
	}
	history, err := s.Manager.History(ctx, s.Hub)
	if s.hub.Store(&hubLook{history, err}); err != nil {
		s.missed()
	}
	s.looked()
}

func (s *source) history(ctx context.Context) (*query.History, error) {
	select {
	case <-s.hubLooked:
		look := s.hub.Load()
		return look.history, look.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// follow waits until a search for a hub has failed, and then keeps the index filled until the manager refuses. Serve
// calls it again, so that the page recovers once the user has logged in or been given access.
func (s *source) follow(ctx context.Context) {
	select {
	case <-s.hubMissed:
	case <-ctx.Done():
		return
	}
	err := s.Manager.Follow(ctx, s.Filter, func(event query.Event) bool {
		s.index.apply(event)
		if event.Kind == query.Interrupted {
			s.Warn(event.Err)
		}
		return true
	})
	if ctx.Err() == nil && s.index.refuse(err) {
		s.Warn(err)
	}
}

// asRefusal converts a read error to an error with an HTTP status, by which the page decides what to show.
func asRefusal(err error) error {
	_, unread := errors.AsType[*query.Error](err)
	_, worded := errors.AsType[*apierrors.StatusError](err)
	switch {
	case err == nil, worded:
		return err
	case query.IsPassing(err), errors.Is(err, context.DeadlineExceeded):
		return api.Refusal(http.StatusServiceUnavailable, "%v", err)
	case unread:
		return api.Refusal(http.StatusForbidden, "%v", err)
	}
	return api.Refusal(http.StatusNotFound, "%v", err)
}

func (s *source) inScope(namespace string) error {
	if only := s.Filter.Namespace; only != "" && namespace != only {
		return api.Refusal(http.StatusNotFound, "This page shows namespace %s only. Start it again with `runhub ui -n %s`, or with -A", only, namespace)
	}
	return nil
}

// Search implements page.Source.
func (s *source) Search(ctx context.Context, wanted search.Search) (*search.Listing, error) {
	if err := s.inScope(wanted.Namespace); err != nil {
		return nil, err
	}
	history, noHistory := s.history(ctx)
	if noHistory == nil {
		return api.Get[*search.Listing](ctx, history, api.SearchPath, wanted.Values())
	}
	listing, err := s.searchMLRuns(ctx, wanted)
	if cause, ok := errors.AsType[*query.NoHistoryError](noHistory); ok && err == nil {
		listing.Completeness = usage.Lacking(cause.Omission())
	}
	return listing, asRefusal(err)
}

// searchMLRuns searches the MLRuns in the index, or reads them anew for a search that the index cannot answer.
func (s *source) searchMLRuns(ctx context.Context, wanted search.Search) (*search.Listing, error) {
	now := s.Clock.Now()
	if wanted.Group == "" && wanted.Kinds == nil && wanted.Labels.String() == s.Filter.Labels.String() {
		return s.index.search(wanted, now)
	}
	var cards []*search.Card
	sieve, seenUntil := wanted.Sieve(now), s.Standing(ctx).SeenUntil
	for run, err := range s.Manager.Runs(ctx, query.Filter{Namespace: wanted.Namespace, Window: wanted.Window}) {
		if err != nil {
			return nil, err
		} else if sieve == nil || sieve(usage.SheetOf(run, now, seenUntil(run))) {
			cards = append(cards, search.CardOf(run))
		}
	}
	return wanted.Among(slices.Values(cards), now), nil
}

// Run implements page.Source.
func (s *source) Run(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	if err := s.inScope(namespace); err != nil {
		return nil, err
	}
	run, err := s.Manager.FindWhole(ctx, namespace, name, s.history)
	return run, asRefusal(err)
}

// Usage implements page.Source.
func (s *source) Usage(ctx context.Context, filter api.Filter, by usage.Grouping, zone *time.Location) (usage.Report, error) {
	if err := s.inScope(filter.Namespace); err != nil {
		return usage.Report{}, err
	}
	report, err := s.Manager.Usage(ctx, filter, by, zone, s.history)
	return report, asRefusal(err)
}

// Open implements page.Source.
func (s *source) Open(ctx context.Context, path string, values url.Values) (io.ReadCloser, error) {
	history, err := s.history(ctx)
	if err != nil {
		return nil, err
	}
	return history.Open(ctx, path, values)
}
