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
)

// measureHub grows one fleet from idle workers, through a tenth of the runs, to all of them.
func (b *bench) measureHub(ctx context.Context, box *sandbox.Sandbox) error {
	b.say("Starting a manager, and one API server for all workers")
	s, err := b.newStage(ctx, box)
	if err != nil {
		return err
	}
	defer s.front.stop()
	b.results.add("jobSetKB", float64(len(s.load.population.restarted(0, firstRestart).Value))/1024)
	if err := errors.Join(s.measureIdleWorkers(ctx), s.setMembers(ctx, b.Workers)); err != nil {
		return err
	}

	cpuWhenSmall := make([]float64, b.Repeats)
	if err := s.grow(ctx, b.Runs/10, func(h *hub) (err error) {
		for i := 0; i < b.Repeats && err == nil; i++ {
			_, cpuWhenSmall[i], err = s.saturate(ctx, h)
		}
		return err
	}); err != nil {
		return err
	}
	stockHeap := make([]float64, b.Repeats)
	if err := s.grow(ctx, b.Runs, func(h *hub) error { return s.measureRest(ctx, h, stockHeap) }); err != nil {
		return err
	}
	for i := range b.Repeats {
		b.say(fmt.Sprintf("Round %d of %d: a plain list, the floor, and the hub", i+1, b.Repeats))
		if err := s.round(ctx, cpuWhenSmall[i], stockHeap[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *stage) measureIdleWorkers(ctx context.Context) error {
	s.say(fmt.Sprintf("The heap with no workers, and with %d idle ones", s.IdleWorkers))
	var alone float64
	if err := s.withHub(ctx, "", func(h *hub, _ time.Duration) (err error) {
		alone, err = s.liveHeapMB(ctx, h)
		return err
	}); err != nil {
		return err
	}
	err := s.setMembers(ctx, s.IdleWorkers)
	for i := 0; i < s.Repeats && err == nil; i++ {
		err = s.withHub(ctx, "", func(h *hub, _ time.Duration) error {
			heap, err := s.liveHeapMB(ctx, h)
			rss, rssErr := memoryMB(h.Process, "VmHWM")
			s.results.add("idleWorkerHeapMB", (heap-alone)/float64(s.IdleWorkers))
			s.results.add("idleFleetPeakRSSMB", rss)
			return errors.Join(err, rssErr)
		})
	}
	return err
}

// grow adds runs, and hands use the hub that has recorded them.
func (s *stage) grow(ctx context.Context, runs int, use func(*hub) error) error {
	s.say(fmt.Sprintf("Growing to %d live runs on %d workers", runs, s.Workers))
	if err := s.load.storage.putAll(ctx, s.load.population.runs(s.load.runs, runs)); err != nil {
		return err
	}
	s.load.runs = runs
	return s.withHub(ctx, "", func(h *hub, _ time.Duration) error { return use(h) })
}

// saturate returns the hub's top rate, and its milliseconds of CPU for each event at that.
func (s *stage) saturate(ctx context.Context, h *hub) (perSecond, cpuPerEvent float64, err error) {
	before, beforeErr := cpuSeconds(h.Process)
	perSecond, events, err := s.load.saturate(ctx, s.Window)
	after, afterErr := cpuSeconds(h.Process)
	return perSecond, 1000 * (after - before) / float64(events), errors.Join(beforeErr, err, afterErr)
}

// measureRest counts the hub's writes in an idle minute. Stock caches are weighed meanwhile, since
// neither disturbs the other.
func (s *stage) measureRest(ctx context.Context, h *hub, stockHeap []float64) error {
	s.say("An idle minute, and the heap of stock caches")
	rested := time.After(restSpan)
	before, err := scrapeOf(ctx, h.metrics)
	for i := 0; i < len(stockHeap) && err == nil; i++ {
		stockHeap[i], err = s.measureBaseline("stock")
	}
	if err != nil {
		return err
	}
	select {
	case <-rested:
	case <-ctx.Done():
	}
	after, err := scrapeOf(ctx, h.metrics)
	s.results.add("writesInIdleMinute", after.sum(writesMetric)-before.sum(writesMetric))
	return err
}

// round measures each side of every ratio once. The list comes first, so that the floor follows a
// spell of full load, as the hub follows its own start.
func (s *stage) round(ctx context.Context, cpuWhenSmall, stockHeap float64) error {
	if err := s.load.tidyServers(ctx); err != nil {
		return err
	}
	listSeconds, err := s.measureBaseline("list")
	if err != nil {
		return err
	}
	var (
		topRate float64
		floor   []float64
	)
	if err := s.withFloor(ctx, func() (err error) {
		if topRate, _, err = s.load.saturate(ctx, s.Window); err == nil {
			floor, err = s.load.steady(ctx, topRate/2, s.Window)
		}
		return err
	}); err != nil {
		return err
	}
	// The floor records no intervals. A hub does that first, so that the one which is measured starts at rest.
	if err := s.withHub(ctx, "catch-up", func(*hub, time.Duration) error { return nil }); err != nil {
		return err
	}
	return s.withHub(ctx, "start", func(h *hub, startedIn time.Duration) error {
		r := s.results
		r.addRatio("coldStartVsList", "coldStartSeconds", startedIn.Seconds(), "listSeconds", listSeconds)
		heap, err := s.liveHeapMB(ctx, h)
		page, scrapeErr := scrapeOf(ctx, h.metrics)
		if err := errors.Join(err, scrapeErr); err != nil {
			return err
		}
		r.addRatio("heapVsStock", "heapMB", heap, "stockHeapMB", stockHeap/megabyte)
		r.add("writesAtRest", r.samples["writesInIdleMinute"][0]+page.sum(writesMetric))

		s.profile(ctx, h, "saturated")
		rate, cpu, err := s.saturate(ctx, h)
		if err != nil {
			return err
		}
		r.addRatio("throughputVsFloor", "updatesPerSecond", rate, "floorUpdatesPerSecond", topRate)
		r.addRatio("cpuPerEventAt10x", "cpuPerEventMs", cpu, "cpuPerEventAtATenthMs", cpuWhenSmall)
		return s.measureLatency(ctx, h, topRate/2, floor)
	})
}

func (s *stage) measureLatency(ctx context.Context, h *hub, rate float64, floor []float64) error {
	healthy, err := s.load.steady(ctx, rate, s.Window)
	if err != nil {
		return err
	}
	r := s.results
	r.addRatio("latencyP50VsFloor", "latencyP50Ms", quantile(healthy, 0.5), "floorLatencyP50Ms", quantile(floor, 0.5))
	r.addRatio("latencyP99VsFloor", "latencyP99Ms", quantile(healthy, 0.99), "floorLatencyP99Ms", quantile(floor, 0.99))

	// The window opens when the hub first calls a worker hung, so it has the others being found out.
	defer s.front.hang()()
	if err := await(ctx, h.Process, func(ctx context.Context) error {
		time.Sleep(scrapeInterval)
		if page, err := scrapeOf(ctx, h.metrics); err != nil || page.sum("runhub_worker_connected") == float64(s.Workers) {
			return errors.Join(err, errors.New("no worker counts as hung"))
		}
		return nil
	}); err != nil {
		return err
	}
	hung, err := s.load.steady(ctx, rate, s.Window)
	if err != nil {
		return err
	}
	r.add("p99WithHungVsHealthy", quantile(hung, 0.99)/quantile(healthy, 0.99))
	r.add("latencyP99WithHungMs", quantile(hung, 0.99))
	peak, err := memoryMB(h.Process, "VmHWM")
	r.add("peakRSSMB", peak)
	return err
}
