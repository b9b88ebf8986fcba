// Package fakeapi imitates, for tests, just enough of an API server to probe it and to watch a few
// made-up kinds.
package fakeapi

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/internal/watch"
)

// The paths that a Server serves. Only Jobs ever has objects.
const (
	Discovery = "/apis"
	Jobs      = "/apis/example.com/v1/jobs"
	Services  = "/apis/example.com/v1/services"
	Reports   = "/apis/example.com/v1/reports"
)

// Kind returns the kind that is listed at a path. Its objects are metav1.PartialObjectMetadata.
func Kind(path string) watch.Kind {
	parts := strings.Split(path, "/")
	resource := schema.GroupVersionResource{Group: parts[2], Version: parts[3], Resource: parts[4]}
	name := strings.ToUpper(resource.Resource[:1]) + strings.TrimSuffix(resource.Resource[1:], "s")
	return watch.Reducing(name, resource, func(full *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata { return full })
}

// Server listens on loopback, with TLS, until its test ends.
type Server struct {
	server *httptest.Server

	mu       sync.Mutex
	served   []string      // The paths that discovery lists.
	names    []string      // The names of the Jobs. The first has resourceVersion 2, the next 3, and so on.
	added    chan struct{} // Closed, and replaced, when names grows.
	handlers map[string]http.HandlerFunc
	requests []*http.Request
}

// Start returns a server that serves every kind, and has no objects.
func Start(t testing.TB) *Server {
	s := &Server{served: []string{Jobs, Services, Reports}, added: make(chan struct{}), handlers: map[string]http.HandlerFunc{}}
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

// Serve replaces the kinds that the server has, as if CRDs were installed and removed. It ends no open watch.
func (s *Server) Serve(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served = paths
}

// Add creates a Job in the namespace "default".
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

// Requests returns the requests that have arrived so far.
func (s *Server) Requests() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Count returns how many requests for a path have arrived so far, and how many of them were not watches.
func (s *Server) Count(path string) (all, lists int) {
	for _, request := range s.Requests() {
		if request.URL.Path == path {
			if all++; !IsWatch(request) {
				lists++
			}
		}
	}
	return all, lists
}

// IsWatch reports whether a request is for a watch.
func IsWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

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
	if handler == nil {
		handler = s.Answer
	}
	handler(w, r)
}

// Answer is the handler of a path that has not been overridden.
func (s *Server) Answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	served := s.served
	s.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == Discovery:
		Discover(served...)(w, r)
	case !slices.Contains(served, r.URL.Path):
		Refuse(http.StatusNotFound)(w, r)
	case IsWatch(r):
		s.watch(w, r)
	default:
		objects, _ := s.objects(r.URL.Path)
		_ = json.NewEncoder(w).Encode(metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: strconv.Itoa(len(objects) + 1)}, Items: objects})
	}
}

// Discover returns a handler of aggregated discovery, which lists the kinds at these paths.
func Discover(paths ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		etag := strconv.Quote(strings.Join(paths, ";"))
		w.Header().Set("ETag", etag)
		if r.Header.Get("If-None-Match") == etag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		group := apidiscoveryv2.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: Kind(Jobs).Resource.Group}}
		for _, path := range paths {
			kind := Kind(path)
			version := kind.Resource.Version
			i := slices.IndexFunc(group.Versions, func(v apidiscoveryv2.APIVersionDiscovery) bool { return v.Version == version })
			if i < 0 {
				i, group.Versions = len(group.Versions), append(group.Versions, apidiscoveryv2.APIVersionDiscovery{Version: version})
			}
			group.Versions[i].Resources = append(group.Versions[i].Resources, apidiscoveryv2.APIResourceDiscovery{
				Resource: kind.Resource.Resource, Scope: apidiscoveryv2.ScopeNamespace,
				ResponseKind: &metav1.GroupVersionKind{Group: group.Name, Version: version, Kind: kind.Name},
			})
		}
		w.Header().Set("Content-Type", "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList")
		_ = json.NewEncoder(w).Encode(apidiscoveryv2.APIGroupDiscoveryList{
			TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.SchemeGroupVersion.String(), Kind: "APIGroupDiscoveryList"},
			Items:    []apidiscoveryv2.APIGroupDiscovery{group},
		})
	}
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request) {
	version, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion"))
	for sent := max(version-1, 0); ; {
		objects, added := s.objects(r.URL.Path)
		for ; sent < len(objects); sent++ {
			_ = json.NewEncoder(w).Encode(map[string]any{"type": "ADDED", "object": objects[sent]})
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-added:
		case <-r.Context().Done():
			return
		}
	}
}

func (s *Server) objects(path string) (objects []metav1.PartialObjectMetadata, added <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if path == Jobs {
		for i, name := range s.names {
			objects = append(objects, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, ResourceVersion: strconv.Itoa(i + 2)}})
		}
	}
	return objects, s.added
}
