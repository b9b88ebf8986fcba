package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	firstRestart = 1
	// inFlight keeps a program saturated: it is four times the writers of the hub, and of the floor.
	inFlight = 64
	// eventTimeout only bounds a failure.
	eventTimeout = time.Minute
	// rampTime fills the pipeline before a rate is counted.
	rampTime = 400 * time.Millisecond
	// filingTime is a little longer than the hub lets changes gather before it files them. Every side waits that long.
	filingTime = 110 * time.Millisecond
	// quietShare of a core is more than an idle hub needs for its probes.
	quietShare = 0.2
	// floodSize is about as many events as a saturated window has.
	floodSize = 1000
)

// load makes worker events for one program, and times each until a watch on the manager shows its
// write. Each program has runs of its own, so it is idle while another has its turn.
type load struct {
	stage      *stage
	population population
	// runs is how many there are. Only those on workers that never hang get events.
	runs    int
	process *sandbox.Process
	broken  chan error

	mu       sync.Mutex
	next     int
	restarts map[int]int
	awaited  map[string]awaited // By JobSet.
}

type awaited struct {
	restarts int
	written  chan struct{}
}

func (s *stage) newLoad(p population, runs int) *load {
	return &load{stage: s, population: p, runs: runs, broken: make(chan error, 1), restarts: map[int]int{}, awaited: map[string]awaited{}}
}

// follow watches the MLRuns of an API group until ctx ends.
func (l *load) follow(ctx context.Context, manager server, group string) error {
	follow, err := manager.watch(ctx, "/apis/"+group+"/v1alpha1/mlruns")
	if err == nil {
		go func() { l.broken <- follow(l.noteWrite) }()
	}
	return err
}

// saturated is a window in which inFlight events are always waiting.
func (l *load) saturated(ctx context.Context) (window, error) {
	if err := l.stage.makeRoom(ctx, floodSize); err != nil {
		return window{}, err
	}
	span := 2 * l.stage.Window
	from := time.Now().Add(rampTime)
	until := from.Add(span)
	return l.measure(ctx, from, until, func(group *errgroup.Group, event func() error) {
		for range inFlight {
			group.Go(func() (err error) {
				for err == nil && time.Now().Before(until) {
					err = event()
				}
				return err
			})
		}
	})
}

// steady is a window in which events come on schedule, whether or not the earlier ones are done.
func (l *load) steady(ctx context.Context) (window, error) {
	if err := l.stage.makeRoom(ctx, int(l.stage.rate*l.stage.Window.Seconds())); err != nil {
		return window{}, err
	}
	from, span := time.Now(), l.stage.Window
	return l.measure(ctx, from, from.Add(span), func(group *errgroup.Group, event func() error) {
		for due := time.Duration(0); due < span && ctx.Err() == nil; due += time.Duration(float64(time.Second) / l.stage.rate) {
			time.Sleep(time.Until(from.Add(due)))
			group.Go(event)
		}
	})
}

// measure ends only when the program is quiet again. So what it does after a write, such as filing the run
// and collecting garbage, counts towards its own CPU time, and slows no other side.
func (l *load) measure(ctx context.Context, from, until time.Time, start func(group *errgroup.Group, event func() error)) (w window, err error) {
	before, err := cpuSeconds(l.process)
	if err != nil {
		return w, err
	}
	var mu sync.Mutex
	group, groupCtx := errgroup.WithContext(ctx)
	start(group, func() error {
		took, err := l.event(groupCtx)
		mu.Lock()
		defer mu.Unlock()
		if w.milliseconds = append(w.milliseconds, 1000*took.Seconds()); time.Now().After(from) && time.Now().Before(until) {
			w.done++
		}
		return err
	})
	if err := errors.Join(group.Wait(), l.settle(ctx)); err != nil {
		return w, err
	}
	after, err := cpuSeconds(l.process)
	w.seconds, w.cpuSeconds = until.Sub(from).Seconds(), after-before
	l.stage.untidy += len(w.milliseconds)
	return w, err
}

// settle waits until the program has done what a window has left it with.
func (l *load) settle(ctx context.Context) error {
	if time.Sleep(filingTime); l.stage.busy {
		return nil
	}
	return awaitQuiet(ctx, l.process, 40*time.Millisecond, quietShare)
}

func (l *load) noteWrite(run *glimpse) {
	name := run.Metadata.Name[:max(0, strings.LastIndex(run.Metadata.Name, "-"))]
	l.mu.Lock()
	defer l.mu.Unlock()
	if a, found := l.awaited[name]; found && len(run.Status.Attempts) == 1 && run.Status.Attempts[0].Restarts == a.restarts {
		close(a.written)
		delete(l.awaited, name)
	}
}

func (l *load) event(ctx context.Context) (time.Duration, error) {
	run, a, err := l.choose()
	if err != nil {
		return 0, err
	}
	changed := l.population.restarted(run, a.restarts, time.Now())
	began := time.Now()
	if err := l.stage.storage.put(ctx, changed); err != nil {
		return 0, err
	}
	select {
	case <-a.written:
		return time.Since(began), nil
	case err := <-l.broken:
		return 0, errors.Join(errors.New("the watch on the manager has ended"), err)
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	case <-time.After(eventTimeout):
		return 0, fmt.Errorf("restart %d of %s was not written in %s", a.restarts, runName(run), eventTimeout)
	}
}

// choose goes round the runs, so that no two events of one can share a write.
func (l *load) choose() (run int, a awaited, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range l.runs {
		run, l.next = l.next%l.runs, l.next%l.runs+1
		if _, busy := l.awaited[runName(run)]; !busy && !mayHang(run%l.population.workers) {
			l.restarts[run]++
			a = awaited{firstRestart + l.restarts[run], make(chan struct{})}
			l.awaited[runName(run)] = a
			return run, a, nil
		}
	}
	return 0, a, errors.New("every run has an event that is not written yet")
}

// events returns how many there have been.
func (l *load) events() (count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, restarts := range l.restarts {
		count += restarts
	}
	return count
}
