package connect

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// streams is the transport under a cache's informers. It does two things that client-go does not.
//
// It holds their requests while the network is down. Left alone, an informer backs off for up to a
// minute and then lists afresh, which loses whatever came and went meanwhile. Held, it resumes its
// watch as soon as the link is back, and the server replays what it missed.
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
	listedAt time.Time
	failure  *Failure
}

// RoundTrip implements http.RoundTripper.
func (s *streams) RoundTrip(request *http.Request) (*http.Response, error) {
	for {
		released := s.nextRelease()
		response, err := s.next.RoundTrip(request)
		if err == nil {
			if strings.HasSuffix(request.URL.Path, s.followed) {
				s.follow(request, response)
			}
			return response, nil
		}
		if request.Context().Err() == nil {
			s.notify()
		}
		select {
		case <-released:
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}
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
	query := request.URL.Query()
	watches, streamsList := query.Get("watch") == "true", query.Get("sendInitialEvents") == "true"

	s.mu.Lock()
	defer s.mu.Unlock()
	switch code := response.StatusCode; {
	case code == http.StatusOK:
		if streamsList || !watches {
			s.listedAt = s.clock.Now()
		}
		if watches {
			s.open++
			response.Body = &watchBody{ReadCloser: response.Body, closed: sync.OnceFunc(s.watchClosed)}
		}
	case streamsList, code == http.StatusGone, code == http.StatusTooManyRequests:
		// The informer has an answer to these: a plain list, a fresh one, or patience.
	default:
		verb := "list"
		if watches {
			verb = "watch"
		}
		s.failure = fromStatus(code, "the server refused to "+verb+" "+s.followed)
		s.notify()
	}
}

func (s *streams) watchClosed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}

func (s *streams) health() Health {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Health{Watching: s.open > 0, Since: s.listedAt, Failure: s.failure}
}

// watchBody reports any break as a clean end, after which an informer resumes instead of listing.
type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil {
		b.closed()
		return n, io.EOF
	}
	return n, nil
}

func (b *watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
