// Package emulator serves the machineLearningRuns REST API of Google Cloud ML
// Diagnostics on loopback, and imitates the other programs that write runs.
//
// It is built from public client code and documentation, and has not been
// compared with the live service. Where those sources leave the service's
// conduct open, [Behaviour] has a switch, and a client should work under every
// setting.
package emulator

import (
	"fmt"
	"net"
	"net/http"
	"sync"

	"k8s.io/utils/clock"
)

// Server is a running emulator. Its methods are safe for concurrent use.
type Server struct {
	endpoint string
	http     *http.Server
	served   chan struct{}
	clock    clock.PassiveClock

	mu           sync.Mutex
	behaviour    Behaviour
	faults       map[destination]Fault
	faultChanged chan struct{} // closed and replaced to wake hung requests
	unthrottled  int           // requests let through since the last throttled one
	throttled    int
	onWrite      func(Request, bool) bool
	projects     projects
	store        store
	operations   map[operationKey]*operation
	requests     []Request
	violations   []string
}

// Start serves an empty emulator on a free port of 127.0.0.1.
func Start(b Behaviour) (*Server, error) {
	return start(b, clock.RealClock{})
}

func start(b Behaviour, c clock.PassiveClock) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the ML Diagnostics emulator: %w", err)
	}
	s := InProcess(b, c)
	s.endpoint, s.served = "http://"+listener.Addr().String()+"/v1alpha", make(chan struct{})
	go func() {
		defer close(s.served)
		_ = s.http.Serve(listener) // ends with ErrServerClosed
	}()
	return s, nil
}

// InProcessEndpoint is the base URL of a server that has no port.
const InProcessEndpoint = "http://127.0.0.1:0/v1alpha"

// InProcess returns an empty emulator that reads the time from c, and is reached
// only through [Server.Direct]. It has no goroutine, and must not be closed.
func InProcess(b Behaviour, c clock.PassiveClock) *Server {
	s := &Server{
		endpoint:     InProcessEndpoint,
		clock:        c,
		behaviour:    b,
		faults:       map[destination]Fault{},
		faultChanged: make(chan struct{}),
		projects:     projects{},
		store:        newStore(),
		operations:   map[operationKey]*operation{},
	}
	s.http = &http.Server{Handler: s.routes()}
	return s
}

// Endpoint returns the API's base URL, http://127.0.0.1:PORT/v1alpha.
func (s *Server) Endpoint() string { return s.endpoint }

// Close stops listening and drops every connection. What the server recorded
// stays readable.
func (s *Server) Close() {
	_ = s.http.Close() // can only report a listener that is closed already
	<-s.served
}

// SetBehaviour applies b to the requests that follow.
func (s *Server) SetBehaviour(b Behaviour) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.behaviour = b
}

// OnWrite sets the hook for creates and updates that come from any client but
// a [Rival]; nil removes it. The hook is called, with no lock held, before the
// write is judged (applied is false) and, if it is accepted, again before the
// reply (applied is true). Returning true drops the connection at that point.
// A request that meets a fault or is throttled does not reach the hook.
func (s *Server) OnWrite(hook func(r Request, applied bool) (drop bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onWrite = hook
}
