// Package ui serves the page on loopback, with the user's own credentials. It reads the hub's history if
// it can reach that, and otherwise the MLRuns.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/page"
)

const (
	// pollInterval is the pause between two looks at the hub's health, and after a refusal. It is
	// well below the Lease's duration.
	pollInterval = 3 * time.Second
	// headerTimeout keeps a silent client from holding a connection.
	headerTimeout = 10 * time.Second
)

// Options say what a Server shows. All but Hub are required.
type Options struct {
	Manager *query.Client
	// Hub, if set, is a hub's address. It overrides the addresses that the hubs publish on the manager.
	Hub    string
	Filter query.Filter
	// Context names the manager to the user.
	Context string
	// StrayContexts finds, by attempt number, the user's contexts that reach a run's stray copies. It may be slow.
	StrayContexts func(context.Context, *v1alpha1.MLRun) map[int32]string
	// Warn is told why runs cannot be read, once for each cause.
	Warn  func(error)
	Clock clock.WithTicker
}

// Server serves the page for `runhub ui`.
type Server struct {
	listener net.Listener
	token    string
	page     *page.Page
	source   *source
}

// New returns a server for a listener from Listen. It contacts nothing.
func New(listener net.Listener, options Options) *Server {
	return &Server{listener: listener, token: rand.Text(), page: page.New(options.Clock), source: newSource(options)}
}

// URL opens the page. Whoever has it can read what the page shows.
func (s *Server) URL() string {
	return "http://" + s.listener.Addr().String() + "/?" + tokenParameter + "=" + s.token
}

func (s *Server) handler() http.Handler { return guard(s.page.Handler(s.admit)) }

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	for _, step := range []func(context.Context){s.source.lookAtHealth, s.source.lookForHub, s.source.follow} {
		readers.Go(func() { s.repeat(ctx, step) })
	}
	server := &http.Server{Handler: s.handler(), ReadHeaderTimeout: headerTimeout}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // The page is read-only, so no request is worth waiting for.
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) repeat(ctx context.Context, step func(context.Context)) {
	for ctx.Err() == nil {
		step(ctx)
		select {
		case <-s.source.Clock.After(pollInterval):
		case <-ctx.Done():
		}
	}
}
