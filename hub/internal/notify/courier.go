package notify

import (
	"context"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// The results of runhub_notifications_total.
const delivered, failed, dropped = "delivered", "failed", "dropped"

// courier serves one destination.
type courier struct {
	*Notifier
	*sender
	*outbox
	// trouble is the last failure that was logged, and is cleared by a delivery. Only the delivering goroutine uses it.
	trouble string
}

// deliver sends what is due.
func (c *courier) deliver(ctx context.Context) {
	events, expired := c.due(c.Clock.Now())
	if expired > 0 {
		c.outcomes.WithLabelValues(c.Name, dropped).Add(float64(expired))
		c.Log.Info("Gave up on notifications that are three days old", "destination", c.Name, "events", expired)
	}
	size := 1
	if c.digests {
		size = max(1, len(events))
	}
	for batch := range slices.Chunk(events, size) {
		if c.current() == nil || !c.deliverBatch(ctx, batch) {
			return
		}
	}
}

// deliverBatch sends events in one request, and reports whether the next batch may follow at once.
func (c *courier) deliverBatch(ctx context.Context, events []Event) bool {
	var (
		messages []message
		ready    []Event
	)
	for _, e := range events {
		tails, awaited := c.tailsOf(ctx, e, len(events))
		if awaited {
			continue
		}
		var seenUntil model.SeenUntil
		if e.Run != nil {
			seenUntil = c.SeenUntil(e.Run)
		}
		messages, ready = append(messages, compose(e, c.LogLines, tails, c.HubURL, c.Clock.Now(), seenUntil)), append(ready, e)
	}
	if ready == nil {
		return true
	}
	if failure := c.send(ctx, messages, c.Clock.Now()); failure != nil {
		if c.outcomes.WithLabelValues(c.Name, failed).Add(float64(len(ready))); failure.cause != c.trouble && ctx.Err() == nil {
			c.trouble = failure.cause
			c.Log.Error(failure, "Could not deliver a notification, and will try again", "destination", c.Name)
		}
		return !c.failed(ready, failure, c.Clock.Now())
	}
	c.trouble = ""
	c.outcomes.WithLabelValues(c.Name, delivered).Add(float64(len(ready)))
	c.delivered(ready, c.Clock.Now())
	for _, e := range ready {
		if e.Run != nil {
			c.queue.Add(nameOf(e.Run)) // The run's review writes the receipt.
		} else {
			c.nodesDue.Store(true)
		}
	}
	return true
}

// tailsOf returns an event's log tails, if its message is to show them. Tails arrive a moment after the event, so
// awaited is true while the event should wait for them.
func (c *courier) tailsOf(ctx context.Context, e Event, batch int) (tails []spoke.Tail, awaited bool) {
	if c.LogLines == 0 || batch > maxDetailed || e.Interruption == nil || e.Interruption.Pod == "" || e.Interruption.Cause == v1alpha1.CauseDeleted {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(ctx, archiveTimeout)
	defer cancel()
	tails, err := c.Archive.Tails(ctx, e.Run, e.Attempt)
	return tails, err == nil && tailOf(e.Interruption, tails) == nil && c.Clock.Since(e.At) < evidenceTime
}
