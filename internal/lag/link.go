package lag

import (
	"io"
	"net/http"
	"path"
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// Link follows the requests to one API server. A watch that is closed tells of a broken link at once.
// A link that hangs closes nothing, and shows only in that the server stops answering.
type Link struct {
	clock   clock.PassiveClock
	answers *Pulse

	mu      sync.Mutex
	watches map[string]*watch // By resource.
}

type watch struct {
	open int
	// closedAt is when a watch of the resource was last closed, and answeredAt is the server's last answer before that.
	closedAt, answeredAt time.Time
	missed               interruption
}

// NewLink returns a link over which its owner sends some request at least once in each period.
func NewLink(clock clock.PassiveClock, period time.Duration) *Link {
	return &Link{clock: clock, answers: NewPulse(clock, period), watches: map[string]*watch{}}
}

// Wrap returns a transport whose requests the link follows.
func (l *Link) Wrap(next http.RoundTripper) http.RoundTripper { return &transport{l, next} }

// Lag returns how old an event of the resource can be if it arrives now. It is zero while all is well.
func (l *Link) Lag(resource string) time.Duration {
	silence := l.answers.Lag()
	l.mu.Lock()
	defer l.mu.Unlock()
	w, now := l.watches[resource], wallTime(l.clock)
	if w == nil {
		return silence
	}
	if w.open == 0 {
		silence = max(silence, now.Sub(w.answeredAt))
	}
	return max(silence, w.missedAsOf(now).lag(now))
}

// Broken reports whether a resource that was watched has been without a watch for longer than a
// routine renewal takes.
func (l *Link) Broken(resource string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.watches[resource]
	return w != nil && w.broken(wallTime(l.clock))
}

func (w *watch) broken(now time.Time) bool { return w.open == 0 && now.Sub(w.closedAt) > Tolerance }

func (w *watch) missedAsOf(now time.Time) interruption {
	missed := w.missed
	if w.broken(now) {
		missed.note(w.answeredAt, now)
	}
	return missed
}

func (l *Link) opened(resource string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.watches[resource]
	if w == nil {
		l.watches[resource] = &watch{open: 1}
		return
	}
	w.missed = w.missedAsOf(wallTime(l.clock))
	w.open++
}

func (l *Link) closed(resource string) {
	answeredAt := l.answers.lastBeat()
	l.mu.Lock()
	defer l.mu.Unlock()
	w := l.watches[resource]
	w.open, w.closedAt, w.answeredAt = w.open-1, wallTime(l.clock), answeredAt
}

type transport struct {
	link *Link
	next http.RoundTripper
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.link.answers.Beat()
	if response.StatusCode == http.StatusOK && request.URL.Query().Get("watch") == "true" {
		resource := path.Base(request.URL.Path)
		t.link.opened(resource)
		response.Body = &watchBody{response.Body, sync.OnceFunc(func() { t.link.closed(resource) })}
	}
	return response, nil
}

// WrappedRoundTripper lets client-go reach the transport underneath, to cancel and to close connections.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

// watchBody tells the link when a watch ends. Its informer closes it as soon as the stream ends, for whatever reason.
type watchBody struct {
	io.ReadCloser
	closed func()
}

func (b *watchBody) Close() error {
	b.closed()
	return b.ReadCloser.Close()
}
