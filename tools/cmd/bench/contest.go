package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"
)

const (
	// blocks is how often a tenth of the workers hang. That takes too long to begin and end for each window.
	blocks = 5
	// steadyRounds follow each saturated round, which sets their rate.
	steadyRounds = 3
)

// contest has the hub and two floors take turns at recording events.
type contest struct {
	*fleet
	hub            *hub
	floor, control *load
	// lastTop is the floor's latest saturated window.
	lastTop window

	saturated, steady, hung []round
}

func (c *contest) run(ctx context.Context) error {
	c.say("Saturated and steady windows, with and without hung workers")
	if err := c.warmUp(ctx, c.load, c.floor, c.control); err != nil {
		return err
	}
	c.profile(ctx, c.hub, "events", time.Minute)
	steps := []func(context.Context) error{c.whileHealthy, c.whileHung}
	for range blocks {
		for _, i := range c.dice.Perm(len(steps)) {
			if err := steps[i](ctx); err != nil {
				return err
			}
		}
	}
	c.report()
	return c.checkWrites(ctx)
}

// pace sets the steady rate to half the floor's top rate, in its last two saturated windows. The machine's speed drifts,
// so a rate that was set only once would be a light load in one minute, and too much for any program in the next.
func (c *contest) pace(top window) {
	c.rate, c.lastTop = perSecond([]window{c.lastTop, top})/2, top
	c.results.add("steadyEventsPerSecond", c.rate)
}

// setsPerBlock is how many saturated rounds a block has.
func (c *contest) setsPerBlock() int { return c.Rounds / blocks / steadyRounds }

func (c *contest) whileHealthy(ctx context.Context) error {
	for range c.setsPerBlock() {
		flood, err := c.alternate(ctx, 1, sides{hubSide: c.load.saturated, floorSide: c.eitherFloor})
		if err != nil {
			return err
		}
		c.pace(flood[0][floorSide])
		steady, err := c.alternate(ctx, steadyRounds, sides{hubSide: c.load.steady, floorSide: c.floor.steady, controlSide: c.control.steady})
		if err != nil {
			return err
		}
		c.saturated, c.steady = append(c.saturated, flood...), append(c.steady, steady...)
	}
	return nil
}

// eitherFloor is a saturated window of the floor that has had fewer events, so that the control has the same past.
func (c *contest) eitherFloor(ctx context.Context) (window, error) {
	if c.control.events() < c.floor.events() {
		return c.control.saturated(ctx)
	}
	return c.floor.saturated(ctx)
}

// whileHung opens its first window when the hub first calls a worker hung, so it has the others being found out.
func (c *contest) whileHung(ctx context.Context) error {
	thaw := c.front.hang()
	top, err := c.eitherFloor(ctx)
	err = errors.Join(err, c.tidy(ctx), await(ctx, c.hub.Process, func(ctx context.Context) error {
		time.Sleep(scrapeInterval)
		if page, err := scrapeOf(ctx, c.hub.metrics); err != nil || page.sum("runhub_worker_connected") == float64(c.members) {
			return errors.Join(err, errors.New("no worker counts as hung"))
		}
		return nil
	}))
	if err == nil {
		c.pace(top)
		var rounds []round
		rounds, err = c.alternate(ctx, c.setsPerBlock()*steadyRounds, sides{hungSide: c.load.steady})
		c.hung = append(c.hung, rounds...)
	}
	thaw()
	return errors.Join(err, c.tidy(ctx), c.awaitCaughtUp(ctx, c.hub, 1), awaitQuiet(ctx, c.hub.Process, time.Second, 0.1))
}

func (c *contest) report() {
	r, rounds := c.results, c.steady
	for i := range rounds {
		maps.Copy(rounds[i], c.hung[i])
	}
	r.compare("throughputVsFloor", c.saturated, "updatesPerSecond", perSecond, hubSide, floorSide)
	p50, p99 := inATypicalWindow(percentile(0.5)), inATypicalWindow(percentile(0.99))
	r.compare("floorVsFloor", rounds, "latencyP99Ms", p99, controlSide, floorSide)
	r.compare("latencyP50VsFloor", rounds, "latencyP50Ms", p50, hubSide, floorSide)
	r.compare("latencyP99VsFloor", rounds, "latencyP99Ms", p99, hubSide, floorSide)
	r.estimateInBlocks("latencyP99Ms."+hungSide, rounds, len(rounds)/blocks, p99.of(hungSide))
	r.estimateInBlocks("p99WithHungVsHealthy", rounds, len(rounds)/blocks, over(p99.of(hungSide), p99.of(hubSide)))
	// A typical window hides a rare stall of the hub's own, such as a garbage collection. These figures show it.
	for _, side := range []string{hubSide, hungSide, floorSide, controlSide} {
		r.estimate("latencyP99OfAllMs."+side, rounds, percentile(0.99).of(side))
	}
	r.compare("cpuPerEventVsFloor", rounds, "cpuPerEventMs", cpuMillisecondsPerEvent, hubSide, floorSide)
}

// checkWrites fails if events have come to need a second write, which would fall into the other sides' windows.
func (c *contest) checkWrites(ctx context.Context) error {
	page, err := scrapeOf(ctx, c.hub.metrics)
	perEvent := page.sum(writesMetric) / float64(c.load.events())
	if c.results.add("writesPerEvent", perEvent); err == nil && perEvent > 1.5 {
		err = fmt.Errorf("the hub has made %.2f writes for each event, and the floor one", perEvent)
	}
	return err
}
