package logs

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// podInterval is how often `runhub logs -f` looks for new containers.
	podInterval = 2 * time.Second
	// maxRefusals is how many pod lists in a row the worker may refuse before the command gives up. An API
	// server that has just started refuses everyone until it has read its roles.
	maxRefusals = 5
)

// crew runs one follower for each container that has more of its log to show.
type crew struct {
	*Copy
	printer   *printer
	followers map[source]*follower
	reading   sync.WaitGroup
	// slots has a value for each follower that is at work.
	slots chan struct{}
	over  atomic.Bool
}

func (c *Copy) follow(ctx context.Context, p *printer) error {
	ticker := p.Clock.NewTicker(podInterval)
	defer ticker.Stop()
	all := &crew{Copy: c, printer: p, followers: map[source]*follower{}, slots: make(chan struct{}, p.MaxStreams)}
	defer all.reading.Wait()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	refusals, failing := 0, false
	for first, tail := true, p.Tail; ; first, tail = false, -1 { // --tail applies only to containers in the first list.
		over, gone := c.route.finished(ctx)
		containers, err := c.containers(ctx, p.Options)
		switch {
		case errors.Is(gone, errNotThere):
			containers, err = nil, nil // Any pods that exist now belong to a later copy.
		case err != nil && first:
			return err
		case err != nil && !failing && ctx.Err() == nil:
			p.note(fmt.Sprintf("Warning: %v. Still trying.", err))
		case first && len(containers) == 0:
			p.note("Waiting for a container to start.")
		}
		failing = err != nil
		if refusals++; !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
			refusals = 0
		}
		all.start(ctx, containers, tail, fail)
		if refusals == maxRefusals {
			all.finish()
			return fmt.Errorf("%w; log in again, or check that the namespace still exists there", err)
		} else if over {
			all.finish()
			return context.Cause(ctx)
		}
		select {
		case <-ticker.C():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// start sets a follower to work on each container that needs one, as far as there is room.
func (c *crew) start(ctx context.Context, containers []container, tail int64, fail context.CancelCauseFunc) {
	var due []container
	for _, found := range containers {
		if f := c.followers[found.source]; f == nil || !f.busy.Load() && nextStep(f.progress, found.state) != stop {
			due = append(due, found)
		}
	}
	for _, found := range c.printer.admit(due, cap(c.slots)-len(c.slots)) {
		f := c.followers[found.source]
		if f == nil {
			f = &follower{Copy: c.Copy, source: found.source, printer: c.printer, over: &c.over, progress: progress{life: found.life}, tail: tail}
			c.followers[found.source] = f
		}
		f.busy.Store(true)
		c.slots <- struct{}{}
		c.reading.Go(func() {
			if err := f.run(ctx); err != nil {
				fail(err)
			}
			<-c.slots
			f.busy.Store(false)
		})
	}
}

// finish tells the followers to stop retrying through outages, and waits for them.
func (c *crew) finish() {
	c.over.Store(true)
	c.reading.Wait()
}
