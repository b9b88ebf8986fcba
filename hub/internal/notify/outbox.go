package notify

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	// maxAge is how long the hub keeps trying to deliver an event.
	maxAge = 72 * time.Hour
	// maxPending bounds one destination's memory. An event that finds no room is picked up again later.
	maxPending = 20_000
	// The pause after a failure doubles from firstRetry to lastRetry. After HTTP 410 Gone, the pause is gonePause.
	firstRetry, lastRetry, gonePause = time.Second, 5 * time.Minute, 6 * time.Hour
	// The pause between two Slack messages grows from firstGap to lastGap. It starts over once no message has been sent
	// for calm beyond the current pause.
	firstGap, lastGap, calm = 10 * time.Second, 10 * time.Minute, 6 * time.Minute
)

// pending is an event that has yet to be delivered.
type pending struct {
	Event
	// tries counts the refusals of this very event, which is then held until notBefore.
	tries     int
	notBefore time.Time
}

// outbox is what one destination has yet to be sent, and when it may be. It is safe for concurrent use.
type outbox struct {
	// digests is true if all that is due goes into one message.
	digests bool

	mu      sync.Mutex
	pending map[string]*pending
	// sent has the delivery time of each event, by ID, so that an event is not sent again before its receipt is on its MLRun.
	sent map[string]time.Time
	// full is true if an event has found no room.
	full        bool
	failures    int
	pausedUntil time.Time
	// The last digest was sent at digestAt. The next waits for gap, or only for firstGap if it has a topic that is not in told.
	gap      time.Duration
	digestAt time.Time
	told     sets.Set[topic]
}

func newOutbox(digests bool) *outbox {
	return &outbox{digests: digests, pending: map[string]*pending{}, sent: map[string]time.Time{}}
}

// put adds an event, or brings it up to date.
func (o *outbox) put(e Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch _, sent := o.sent[e.ID]; {
	case sent:
	case o.pending[e.ID] != nil:
		o.pending[e.ID].Event = e
	case len(o.pending) < maxPending:
		o.pending[e.ID] = &pending{Event: e}
	default:
		o.full = true
	}
}

// due returns the events that may be sent now, oldest first. It also drops those that are too old.
func (o *outbox) due(now time.Time) (events []Event, dropped int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for id, p := range o.pending {
		if now.Sub(p.At) > maxAge {
			delete(o.pending, id)
			dropped++
		} else if !now.Before(o.pausedUntil) && !now.Before(p.notBefore) {
			events = append(events, p.Event)
		}
	}
	if waited := now.Sub(o.digestAt); waited < o.gap && (waited < firstGap || !slices.ContainsFunc(events, func(e Event) bool { return !o.told.Has(e.topic()) })) {
		return nil, dropped
	}
	slices.SortFunc(events, func(a, b Event) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.ID, b.ID)) })
	return events, dropped
}

func (o *outbox) delivered(events []Event, now time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, e := range events {
		delete(o.pending, e.ID)
		o.sent[e.ID] = now
	}
	if o.failures = 0; !o.digests {
		return
	}
	if now.Sub(o.digestAt) > o.gap+calm {
		o.gap, o.told = firstGap, sets.New[topic]()
	} else {
		o.gap = min(4*o.gap, lastGap)
	}
	o.digestAt = now
	for _, e := range events {
		o.told.Insert(e.topic())
	}
}

func backOff(failures int) time.Duration { return min(firstRetry<<min(failures, 16), lastRetry) }

// failed records a failed delivery, and reports whether all sending to the receiver is now paused.
func (o *outbox) failed(events []Event, failure *sendError, now time.Time) (paused bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// Each event backs off by itself, so that an event which the receiver cannot take holds up no other.
	for _, e := range events {
		if p := o.pending[e.ID]; p != nil && !o.digests && (failure.aboutMessage() || failure.status == http.StatusInternalServerError) {
			p.notBefore, p.tries = now.Add(backOff(p.tries+1)), p.tries+1
		}
	}
	if failure.aboutMessage() && !o.digests && failure.retryAfter <= 0 {
		return false
	}
	pause := max(backOff(o.failures), min(failure.retryAfter, maxAge))
	if o.failures++; failure.status == http.StatusGone {
		pause = gonePause
	}
	o.pausedUntil = now.Add(pause)
	return true
}

// wasSent reports whether an event has been delivered by this process.
func (o *outbox) wasSent(id string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, sent := o.sent[id]
	return sent
}

// tidy forgets old deliveries, and reports whether there is room again for events that found none.
func (o *outbox) tidy(before time.Time) (hasRoomAgain bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.sent, func(_ string, at time.Time) bool { return at.Before(before) })
	hasRoomAgain = o.full && len(o.pending) < maxPending/2
	o.full = o.full && !hasRoomAgain
	return hasRoomAgain
}

// clear drops the pending events, which the hub that now leads will send.
func (o *outbox) clear() {
	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.pending)
}

// backlog returns how many events wait, and when the oldest was due.
func (o *outbox) backlog() (count int, oldest time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.pending {
		if oldest.IsZero() || p.Due.Before(oldest) {
			oldest = p.Due
		}
	}
	return len(o.pending), oldest
}
