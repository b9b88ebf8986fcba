package connect

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// streams is the transport under a cache's informers. It does two things that client-go does not.
//
// It holds their requests while the network is down, or the server refuses in a way that passes.
// Left alone, an informer backs off for up to a minute and then lists afresh, which loses whatever
// came and went meanwhile. Held, it resumes its watch as soon as the link is back, and the server
// replays what it missed.
//
// And it follows the requests for one resource, to tell whether that watch is open and since when
// it has been unbroken. A synced informer never says that it has gone stale.
type streams struct {
	next     http.RoundTripper
	clock    clock.PassiveClock
	followed string // The path of the followed resource.
	notify   func() // Called when the link or the followed watch needs a look.

	mu       sync.Mutex
	released chan struct{} // Closed, and replaced, to let held requests try again.
	open     int
	others   []string // The path of each open watch of another resource.
	listedAt time.Time
	failure  *Failure
}

// RoundTrip implements http.RoundTripper.
func (s *streams) RoundTrip(request *http.Request) (*http.Response, error) {
	for first := true; ; first = false {
		released := s.nextRelease()
		// A copy, because an exec plugin's token is written into the request and would be sent again.
		if response, err := s.next.RoundTrip(request.Clone(request.Context())); err == nil {
			if s.admit(request, response) {
				return response, nil
			}
			_ = response.Body.Close()
		}
		// Later tries follow a release. To ask for the next one at once would defeat the back-off.
		if first && request.Context().Err() == nil {
			s.notify()
		}
		select {
		case <-released:
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
}

// admit reports whether the informer is to see a response, and follows it if so.
func (s *streams) admit(request *http.Request, response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusGatewayTimeout:
		if versionTooLarge(response) {
			return true // As after a 410, only a new list helps.
		}
		fallthrough
	// A gateway with no cluster behind it answers 404. If the kind is really gone, a probe finds out.
	case http.StatusUnauthorized, http.StatusNotFound, http.StatusBadGateway, http.StatusServiceUnavailable:
		// Before the first list there is nothing to lose, and a streaming one has a plain one to fall back on.
		if !s.health().Since.IsZero() && !isStreamingList(request) {
			return false
		}
	}
	if strings.HasSuffix(request.URL.Path, s.followed) {
		s.follow(request, response)
	} else if response.StatusCode == http.StatusOK && isWatch(request) {
		s.countOther(request.URL.Path, response)
	}
	return true
}

func isWatch(request *http.Request) bool { return request.URL.Query().Get("watch") == "true" }

func isStreamingList(request *http.Request) bool {
	return request.URL.Query().Get("sendInitialEvents") == "true"
}

func (s *streams) nextRelease() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.released
}

func (s *streams) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.released)
	s.released = make(chan struct{})
}

func (s *streams) follow(request *http.Request, response *http.Response) {
	watches, streamsList := isWatch(request), isStreamingList(request)

	s.mu.Lock()
	defer s.mu.Unlock()
	switch code := response.StatusCode; {
	case code == http.StatusOK && streamsList:
		response.Body = s.followStreamingList(response.Body)
	case code == http.StatusOK && watches:
		s.open++
		response.Body = &watchBody{ReadCloser: response.Body, closed: sync.OnceFunc(s.watchClosed)}
	case code == http.StatusOK:
		s.listedAt = s.clock.Now()
	case streamsList, code == http.StatusGone, code == http.StatusTooManyRequests:
		// The informer has an answer to these: a plain list, a fresh one, or patience.
	case s.failure == nil:
		verb := "list"
		if watches {
			verb = "watch"
		}
		s.failure = fromStatus(code, "the server refused to "+verb+" "+s.followed)
		s.notify()
	}
}

// followStreamingList counts it as a watch, and as a new span, only once its initial events have
// arrived. Until then the cache has its old content.
func (s *streams) followStreamingList(body io.ReadCloser) io.ReadCloser {
	listedAt := s.clock.Now()
	var landed, closed bool // Guarded by s.mu, since a body can be closed during a read.
	list := &listBody{ReadCloser: body, landed: func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !closed {
			landed, s.listedAt = true, listedAt
			s.open++
		}
	}}
	return &watchBody{ReadCloser: list, closed: func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if landed && !closed {
			s.open--
		}
		closed = true
	}}
}

func (s *streams) watchClosed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}

func (s *streams) countOther(path string, watch *http.Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.others = append(s.others, path)
	watch.Body = &watchBody{ReadCloser: watch.Body, closed: sync.OnceFunc(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.others, path)
		s.others = slices.Delete(s.others, i, i+1)
	})}
}

func (s *streams) watchesOther(path string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.others, func(open string) bool { return strings.HasSuffix(open, path) })
}

func (s *streams) health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Health{Watching: s.open > 0, Since: s.listedAt, Failure: s.failure}
}
