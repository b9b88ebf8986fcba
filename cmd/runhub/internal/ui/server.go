// Package ui serves a read-only page about runs on loopback.
//
// The server renders every view whole. A small script asks for the same URL again and again, and
// patches what differs, so there is one renderer and html/template does all the escaping.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// pollInterval is the pause between two looks at the hub's health, and after a refusal. It is
	// well below the Lease's duration.
	pollInterval = 3 * time.Second
	// headerTimeout keeps a silent client from holding a connection.
	headerTimeout = 10 * time.Second
)

// Manager is the part of query.Client that the page reads through.
type Manager interface {
	Follow(ctx context.Context, filter query.Filter, handle func(query.Event) bool) error
	Find(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error)
	Health(ctx context.Context) *query.Health
}

// Options say what a Server shows. All are required.
type Options struct {
	Manager Manager
	Filter  query.Filter
	// Context names the manager to the user.
	Context string
	// StrayContexts is as Contexts in present.Description. It may be slow.
	StrayContexts func(context.Context, *v1alpha1.MLRun) map[int32]string
	// Warn is told why runs cannot be read, once for each cause.
	Warn  func(error)
	Clock clock.WithTicker
}

// Server is the page.
type Server struct {
	options  Options
	listener net.Listener
	token    string
	views    views
	index    index
	strays   strayContexts
	// health is nil until the first look has ended.
	health atomic.Pointer[query.Health]
}

// New returns a server for a listener from Listen. It contacts nothing.
func New(listener net.Listener, options Options) *Server {
	return &Server{options: options, listener: listener, token: rand.Text(), views: parseViews(), strays: strayContexts{find: options.StrayContexts}}
}

// URL opens the page. Whoever has it can read what the page shows.
func (s *Server) URL() string {
	return "http://" + s.listener.Addr().String() + "/?" + tokenParameter + "=" + s.token
}

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	address, err := netip.ParseAddrPort(s.listener.Addr().String())
	if err != nil {
		return err
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	readers.Go(func() { s.repeat(ctx, s.follow) })
	readers.Go(func() { s.repeat(ctx, func(ctx context.Context) { s.health.Store(s.options.Manager.Health(ctx)) }) })

	server := &http.Server{Handler: guard{s.token, int(address.Port()), s.routes()}, ReadHeaderTimeout: headerTimeout}
	context.AfterFunc(ctx, func() { _ = server.Close() }) // Nothing is written, so no request is worth waiting for.
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", s.serveList)
	mux.HandleFunc("/runs/{namespace}/{name...}", s.serveRun)
	mux.HandleFunc("/fleet", s.serveFleet)
	mux.Handle("/static/{file}", http.FileServerFS(assets))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		s.views.failure(w, http.StatusNotFound, s.newFrame("No such page", ""), "Check the address.")
	})
	return mux
}

func (s *Server) repeat(ctx context.Context, step func(context.Context)) {
	for ctx.Err() == nil {
		step(ctx)
		select {
		case <-s.options.Clock.After(pollInterval):
		case <-ctx.Done():
		}
	}
}

// follow fills the index until the manager refuses. It is tried again, so that the page recovers
// once the user has logged in or been given access.
func (s *Server) follow(ctx context.Context) {
	err := s.options.Manager.Follow(ctx, s.options.Filter, func(event query.Event) bool {
		s.index.apply(event)
		if event.Kind == query.Interrupted {
			s.options.Warn(event.Err)
		}
		return true
	})
	if ctx.Err() == nil && s.index.refuse(err) {
		s.options.Warn(err)
	}
}
