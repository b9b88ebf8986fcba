package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	restSpan     = time.Minute
	writesMetric = "runhub_mlrun_writes_total"
	// fleetRoom is how many events the servers have memory for in this part.
	fleetRoom = 2400

	hubSide, floorSide, controlSide, hungSide, tenthSide = "hub", "floor", "control", "hubWithHung", "hubAtATenth"
)

// measureHub weighs idle workers, and then has a hub with live runs take turns with its baselines.
func (b *bench) measureHub(ctx context.Context, box *sandbox.Sandbox) error {
	b.say("Starting a manager, and one API server for all workers")
	s, f, err := b.newStage(ctx, box, b.Workers, fleetRoom)
	if err != nil {
		return err
	}
	defer s.front.stop()
	b.results.add("jobSetKB", float64(len(f.load.population.restarted(0, firstRestart, time.Now()).Value))/1024)
	if err := f.measureIdleWorkers(ctx); err != nil {
		return err
	}
	b.say(fmt.Sprintf("Making %d live runs on %d workers", b.Runs, b.Workers))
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
	if err := (&contest{fleet: f, hub: h, floor: floor, control: control}).run(ctx); err != nil {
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
