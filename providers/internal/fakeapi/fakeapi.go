// Package fakeapi imitates, for tests, just enough of an API server to probe it and to cache its
// ConfigMaps and Services.
package fakeapi

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
)

// The paths that a Server serves.
const (
	ConfigMaps = "/api/v1/configmaps"
	Services   = "/api/v1/services"
	Version    = "/version"
)

// Server listens on loopback, with TLS, until its test ends.
type Server struct {
	server *httptest.Server

	mu       sync.Mutex
	names    []string      // Of the ConfigMaps. The n-th has resourceVersion n+1, from 1.
	added    chan struct{} // Closed, and replaced, when names grows.
	handlers map[string]http.HandlerFunc
	requests []*http.Request
}

// Start returns a server with no objects.
func Start(t testing.TB) *Server {
	s := &Server{added: make(chan struct{}), handlers: map[string]http.HandlerFunc{}}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	ctx, stop := context.WithCancel(context.Background())
	s.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	s.server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.server.EnableHTTP2 = true
	s.server.StartTLS()
	t.Cleanup(func() {
		stop()
		s.Cut()
		s.server.Close()
	})
	return s
}

// Config returns client settings that trust the server.
func (s *Server) Config(token string) *rest.Config {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw})
	return &rest.Config{Host: s.server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}
}

// Add creates a ConfigMap in the namespace "default".
func (s *Server) Add(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names = append(s.names, name)
	close(s.added)
	s.added = make(chan struct{})
}

// Handle overrides the answer to later requests for the paths. A nil handler restores it.
func (s *Server) Handle(handler http.HandlerFunc, paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		s.handlers[path] = handler
	}
}

// Cut closes every open connection.
func (s *Server) Cut() { s.server.CloseClientConnections() }

// Requests returns those that have arrived so far.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Refuse returns a handler that answers with a Status.
func Refuse(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
			Status:   metav1.StatusFailure, Code: int32(code), Message: http.StatusText(code),
		})
	}
}

// Hang is a handler that never answers.
func Hang(_ http.ResponseWriter, r *http.Request) {
	<-r.Context().Done()
	panic(http.ErrAbortHandler)
}

// Drop is a handler that fails the request without an answer, as a broken link does.
func Drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Await fails the test unless the condition comes to hold.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		return condition(), nil
	}) != nil {
		t.Fatalf("timed out waiting for %s", what)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.requests = append(s.requests, r.Clone(context.Background()))
	handler := s.handlers[r.URL.Path]
	s.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	kind := map[string]string{ConfigMaps: "ConfigMap", Services: "Service"}[r.URL.Path]
	switch {
	case handler != nil:
		handler(w, r)
	case r.URL.Path == Version:
		fmt.Fprint(w, "{}")
	case kind == "":
		Refuse(http.StatusNotFound)(w, r)
	case r.URL.Query().Get("watch") == "true":
		s.watch(w, r, kind)
	default:
		objects, _ := s.objects(kind)
		_ = json.NewEncoder(w).Encode(map[string]any{
			"apiVersion": "v1", "kind": kind + "List", "items": objects,
			"metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(len(objects) + 1)},
		})
	}
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, kind string) {
	send := func(eventType string, object metav1.PartialObjectMetadata) {
		_ = json.NewEncoder(w).Encode(map[string]any{"type": eventType, "object": object})
	}
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	sent, listing := max(version-1, 0), r.URL.Query().Get("sendInitialEvents") == "true"
	if listing {
		sent = 0
	}
	for ; ; listing = false {
		objects, added := s.objects(kind)
		for ; sent < len(objects); sent++ {
			send("ADDED", objects[sent])
		}
		if listing {
			end := object(kind, "", sent+1)
			end.Annotations = map[string]string{metav1.InitialEventsAnnotationKey: "true"}
			send("BOOKMARK", end)
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-added:
		case <-r.Context().Done():
			return
		}
	}
}

func (s *Server) objects(kind string) (objects []metav1.PartialObjectMetadata, added <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if kind == "ConfigMap" {
		for i, name := range s.names {
			objects = append(objects, object(kind, name, i+2))
		}
	}
	return objects, s.added
}

func object(kind, name string, version int) metav1.PartialObjectMetadata {
	return metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: kind},
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, ResourceVersion: strconv.Itoa(version)},
	}
}
