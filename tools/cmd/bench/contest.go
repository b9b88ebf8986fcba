package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

const (
	// blocks is how often a tenth of the workers hang. That takes too long to begin and end for each window.
	blocks = 8
	// hungWindows cover the seconds in which the hub finds out which workers hang, and about as many after that.
	hungWindows = 9
	// steadyRounds follow each saturated round, which sets their rate.
	steadyRounds = 3
	// pacedBy is how many of the floor's latest saturated windows set the rate. One alone is off by a tenth.
	pacedBy = 4
)

// contest has the hub and two floors take turns at recording events.
type contest struct {
	*fleet
	hub            *hub
	floor, control *load
	// tops are the floor's saturated windows.
	tops []window

	saturated, steady, hung []round
}

func (c *contest) run(ctx context.Context) error {
	c.say("Saturated and steady windows, with and without hung workers")
	if err := c.warmUp(ctx, c.load, c.floor, c.control); err != nil {
		return err
	}
	top, err := c.eitherFloor(ctx)
	if err != nil {
		return err
	}
	c.pace(top)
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

// pace sets the steady rate to half the floor's recent top rate. The machine's speed drifts, so a rate that was set only
// once would be a light load in one minute, and too much for any program in the next.
func (c *contest) pace(top window) {
	c.tops = append(c.tops, top)
	c.rate = perSecond(c.tops[max(0, len(c.tops)-pacedBy):]) / 2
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
	err := errors.Join(c.tidy(ctx), await(ctx, c.hub.Process, func(ctx context.Context) error {
		time.Sleep(scrapeInterval)
		if page, err := scrapeOf(ctx, c.hub.metrics); err != nil || page.sum("runhub_worker_connected") == float64(c.members) {
			return errors.Join(err, errors.New("no worker counts as hung"))
		}
		return nil
	}))
	if err == nil {
		var rounds []round
		rounds, err = c.alternate(ctx, hungWindows, sides{hungSide: c.load.steady})
		c.hung = append(c.hung, rounds...)
	}
	thaw()
	return errors.Join(err, c.awaitCaughtUp(ctx, c.hub, 1), awaitQuiet(ctx, c.hub.Process, time.Second/2, quietShare))
}

func (c *contest) report() {
	r, rounds := c.results, c.steady
	r.compare("throughputVsFloor", c.saturated, "updatesPerSecond", perSecond, hubSide, floorSide)
	p50, p99 := inATypicalWindow(percentile(0.5)), inATypicalWindow(percentile(0.99))
	r.compare("floorVsFloor", rounds, "latencyP99Ms", p99, controlSide, floorSide)
	r.compare("latencyP50VsFloor", rounds, "latencyP50Ms", p50, hubSide, floorSide)
	r.compare("latencyP99VsFloor", rounds, "latencyP99Ms", p99, hubSide, floorSide)
	r.compare("cpuPerEventVsFloor", rounds, "cpuPerEventMs", cpuMillisecondsPerEvent, hubSide, floorSide)

	byBlock := slices.Collect(slices.Chunk(rounds, len(rounds)/blocks))
	for i, hung := range slices.Collect(slices.Chunk(c.hung, hungWindows)) {
		byBlock[i] = slices.Concat(byBlock[i], hung)
	}
	r.estimateInBlocks("latencyP99Ms."+hungSide, byBlock, p99.of(hungSide))
	r.estimateInBlocks("p99WithHungVsHealthy", byBlock, over(p99.of(hungSide), p99.of(hubSide)))
	// A typical window hides a rare stall of the hub's own, such as a garbage collection. These figures show it.
	for side, its := range map[string][]round{hubSide: rounds, floorSide: rounds, controlSide: rounds, hungSide: c.hung} {
		r.estimate("latencyP99OfAllMs."+side, its, percentile(0.99).of(side))
	}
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
