package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	restSpan     = time.Minute
	writesMetric = "runhub_mlrun_writes_total"
	// blocks is how often a tenth of the workers hang. That takes too long to begin and end for each window.
	blocks = 6

	hubSide, floorSide, controlSide, hungSide, tenthSide = "hub", "floor", "control", "hubWithHung", "hubAtATenth"
)

// measureHub weighs idle workers, and then has a hub with live runs take turns with its baselines.
func (b *bench) measureHub(ctx context.Context, box *sandbox.Sandbox) error {
	b.say("Starting a manager, and one API server for all workers")
	s, f, err := b.newStage(ctx, box, b.Workers)
	if err != nil {
		return err
	}
	defer s.front.stop()
	b.results.add("jobSetKB", float64(len(f.load.population.restarted(0, firstRestart, time.Now()).Value))/1024)
	if err := f.measureIdleWorkers(ctx); err != nil {
		return err
	}
	b.say(fmt.Sprintf("Recording %d live runs on %d workers", b.Runs, b.Workers))
	h, err := f.populate(ctx, b.Runs, hubOptions{})
	if err != nil {
		return err
	}
	var floor, control *load
	rested, stockHeap, err := f.measureRest(ctx, h, func() (err error) {
		if floor, err = f.startFloor(ctx, floorSide); err == nil {
			control, err = f.startFloor(ctx, controlSide)
		}
		return err
	})
	if err := errors.Join(err, h.Terminate(ctx)); err != nil {
		return err
	}
	if err := f.measureStarts(ctx, rested, stockHeap); err != nil {
		return err
	}
	if h, err = f.startHub(ctx, hubOptions{}); err != nil {
		return err
	}
	if err := f.measureEvents(ctx, h, floor, control); err != nil {
		return err
	}
	if err := f.measureATenth(ctx); err != nil {
		return err
	}
	peak, err := memoryMB(h.Process, "VmHWM")
	b.results.add("peakRSSMB", peak)
	return err
}

func (f *fleet) measureIdleWorkers(ctx context.Context) error {
	f.say(fmt.Sprintf("The heap with no workers, and with %d idle ones", f.IdleWorkers))
	alone, _, err := f.weighHub(ctx, hubOptions{name: "alone"})
	if err := errors.Join(err, f.setMembers(ctx, f.IdleWorkers)); err != nil {
		return err
	}
	heap, peak, err := f.weighHub(ctx, hubOptions{name: "idle"})
	f.results.add("idleWorkerHeapMB", (heap-alone)/float64(f.IdleWorkers))
	f.results.add("idleFleetPeakRSSMB", peak)
	return err
}

// measureRest counts the hub's writes in an idle minute. Stock caches are weighed meanwhile, and there
// is time for other work that does not concern the hub.
func (f *fleet) measureRest(ctx context.Context, h *hub, meanwhile func() error) (writes, stockHeapMB float64, err error) {
	f.say("An idle minute, and the heap of stock caches")
	rested := time.After(restSpan)
	before, err := scrapeOf(ctx, h.metrics)
	stock, stockErr := f.measureBaseline("stock")
	if err := errors.Join(err, stockErr, meanwhile()); err != nil {
		return 0, 0, err
	}
	select {
	case <-rested:
	case <-ctx.Done():
	}
	after, err := scrapeOf(ctx, h.metrics)
	return after.sum(writesMetric) - before.sum(writesMetric), stock / megabyte, err
}

func (f *fleet) measureStarts(ctx context.Context, writesAtRest, stockHeap float64) error {
	f.say("Cold starts, and plain lists")
	rounds, err := f.alternate(ctx, f.Repeats, sides{
		"list": func(ctx context.Context) (window, error) {
			if err := f.tidy(ctx); err != nil {
				return window{}, err
			}
			seconds, err := f.measureBaseline("list")
			return timed(seconds), err
		},
		hubSide: func(ctx context.Context) (window, error) {
			h, err := f.startHub(ctx, hubOptions{profile: "start"})
			if err != nil {
				return window{}, err
			}
			heap, err := f.liveHeapMB(ctx, h, "live")
			page, scrapeErr := scrapeOf(ctx, h.metrics)
			f.results.addRatio("heapVsStock", "heapMB", heap, "stockHeapMB", stockHeap)
			f.results.add("writesAtRest", writesAtRest+page.sum(writesMetric))
			return timed(h.startedIn.Seconds()), errors.Join(err, scrapeErr, h.Terminate(ctx))
		},
	})
	if err == nil {
		f.results.compare("coldStartVsList", rounds, "coldStartMs", fastest, hubSide, "list")
	}
	return err
}

func (f *fleet) measureEvents(ctx context.Context, h *hub, floor, control *load) error {
	if _, err := control.saturated(ctx); err != nil {
		return err
	}

	f.say("Saturated windows")
	if err := f.warmUp(ctx, f.load, floor); err != nil {
		return err
	}
	rounds, err := f.alternate(ctx, f.Rounds/4, sides{hubSide: f.load.saturated, floorSide: floor.saturated})
	if err != nil {
		return err
	}
	f.rate = statistic(perSecond).of(floorSide)(rounds) / 2
	r := f.results
	r.compare("throughputVsFloor", rounds, "updatesPerSecond", perSecond, hubSide, floorSide)

	f.say(fmt.Sprintf("Steady windows of %.0f events a second, with and without hung workers", f.rate))
	rounds = nil
	for range blocks {
		var healthy, hung []round
		steps := []func() error{
			func() (err error) {
				f.profile(ctx, h, "steady", time.Duration(f.Rounds)*f.Window)
				healthy, err = f.alternate(ctx, f.Rounds/blocks, sides{hubSide: f.load.steady, floorSide: floor.steady, controlSide: control.steady})
				return err
			},
			func() (err error) { hung, err = f.whileHung(ctx, h); return err },
		}
		for _, i := range f.dice.Perm(len(steps)) {
			if err := steps[i](); err != nil {
				return err
			}
		}
		for i := range healthy {
			maps.Copy(healthy[i], hung[i])
		}
		rounds = append(rounds, healthy...)
	}
	p50, p99 := inTheMedianWindow(percentile(0.5)), inTheMedianWindow(percentile(0.99))
	r.compare("floorVsFloor", rounds, "latencyP99Ms", p99, controlSide, floorSide)
	r.compare("latencyP50VsFloor", rounds, "latencyP50Ms", p50, hubSide, floorSide)
	r.compare("latencyP99VsFloor", rounds, "latencyP99Ms", p99, hubSide, floorSide)
	r.compare("p99WithHungVsHealthy", rounds, "latencyP99Ms", p99, hungSide, hubSide)
	// The median window hides a rare stall of the hub's own, such as a garbage collection. These figures show it.
	for _, side := range []string{hubSide, hungSide, floorSide, controlSide} {
		r.estimate("latencyP99OfAllMs."+side, rounds, percentile(0.99).of(side))
	}
	r.compare("cpuPerEventVsFloor", rounds, "cpuPerEventMs", cpuMillisecondsPerEvent, hubSide, floorSide)
	return f.checkWrites(ctx, h)
}

// checkWrites fails if events have come to need a second write, which would fall into the other sides' windows.
func (f *fleet) checkWrites(ctx context.Context, h *hub) error {
	page, err := scrapeOf(ctx, h.metrics)
	perEvent := page.sum(writesMetric) / float64(f.load.events())
	if f.results.add("writesPerEvent", perEvent); err == nil && perEvent > 1.5 {
		err = fmt.Errorf("the hub has made %.2f writes for each event, and the floor one", perEvent)
	}
	return err
}

// whileHung opens its first window when the hub first calls a worker hung, so it has the others being found out.
func (f *fleet) whileHung(ctx context.Context, h *hub) ([]round, error) {
	thaw := f.front.hang()
	err := errors.Join(f.tidy(ctx), await(ctx, h.Process, func(ctx context.Context) error {
		time.Sleep(scrapeInterval)
		if page, err := scrapeOf(ctx, h.metrics); err != nil || page.sum("runhub_worker_connected") == float64(f.members) {
			return errors.Join(err, errors.New("no worker counts as hung"))
		}
		return nil
	}))
	var rounds []round
	if err == nil {
		rounds, err = f.alternate(ctx, f.Rounds/blocks, sides{hungSide: f.load.steady})
	}
	thaw()
	return rounds, errors.Join(err, f.awaitCaughtUp(ctx, h, 1), awaitQuiet(ctx, h.Process, time.Second, 0.1))
}

// measureATenth has the hub take turns with another, whose manager has as many workers and a tenth of the runs.
func (f *fleet) measureATenth(ctx context.Context) error {
	f.say("The hub, and one with a tenth of the runs")
	manager, err := f.startCluster(ctx, "tenth", "manager")
	if err != nil {
		return err
	}
	tenth, err := f.newFleet(ctx, manager, f.members)
	if err != nil {
		return err
	}
	if _, err := tenth.populate(ctx, f.Runs/10, hubOptions{name: "tenth"}); err != nil {
		return err
	}
	// The new hub first has to have watched its workers for as long as it would wait for a spoke.
	const warmUp = 4
	rounds, err := f.alternate(ctx, warmUp+f.Rounds/3, sides{"hubAtFullSize": f.load.steady, tenthSide: tenth.load.steady})
	if err == nil {
		f.results.compare("cpuPerEventAt10x", rounds[warmUp:], "cpuPerEventMs", cpuMillisecondsPerEvent, "hubAtFullSize", tenthSide)
	}
	return err
}
