package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	firstRestart = 1
	// inFlight keeps a program saturated: it is four times the writers of the hub, and of the floor.
	inFlight = 64
	// eventTimeout only bounds a failure.
	eventTimeout = time.Minute

	mlRunsPath = "/apis/runhub.dev/v1alpha1/mlruns"
)

// load makes worker events, and times each until a watch on the manager shows it on the MLRun.
type load struct {
	storage          *storage
	population       *population
	manager, workers server
	// runs is how many there are. Only those on workers that never hang get events.
	runs int

	mu       sync.Mutex
	next     int
	restarts map[int]int
	awaited  map[string]awaited // By JobSet.
}

type awaited struct {
	restarts int
	written  chan struct{}
}

// saturate returns how many events a second are written while inFlight are always waiting, and how
// many there were in all.
func (l *load) saturate(ctx context.Context, window time.Duration) (perSecond float64, events int, err error) {
	var all, within atomic.Int64
	err = l.watching(ctx, func(ctx context.Context, group *errgroup.Group) {
		// The first second fills the pipeline.
		from := time.Now().Add(time.Second)
		until := from.Add(window)
		for range inFlight {
			group.Go(func() error {
				for time.Now().Before(until) {
					if _, err := l.event(ctx); err != nil {
						return err
					}
					if all.Add(1); time.Now().After(from) && time.Now().Before(until) {
						within.Add(1)
					}
				}
				return nil
			})
		}
	})
	return float64(within.Load()) / window.Seconds(), int(all.Load()), err
}

// steady returns the latency of each event, in milliseconds. They come on schedule, whether or not
// the earlier ones are done.
func (l *load) steady(ctx context.Context, perSecond float64, window time.Duration) ([]float64, error) {
	latencies := make([]float64, max(1, int(perSecond*window.Seconds())))
	return latencies, l.watching(ctx, func(ctx context.Context, group *errgroup.Group) {
		began := time.Now()
		for i := 0; i < len(latencies) && ctx.Err() == nil; i++ {
			time.Sleep(time.Until(began.Add(time.Duration(float64(i) / perSecond * float64(time.Second)))))
			group.Go(func() error {
				took, err := l.event(ctx)
				latencies[i] = took.Seconds() * 1000
				return err
			})
		}
	})
}

// tidyServers has the API servers collect their garbage now. That takes both cores for seconds, and
// would otherwise fall into one side's measurement and not the other's.
func (l *load) tidyServers(ctx context.Context) error {
	var group errgroup.Group
	for _, s := range []server{l.manager, l.workers} {
		group.Go(func() error {
			_, err := fetch(ctx, s.client, http.MethodGet, s.config.Host+"/debug/pprof/heap?gc=1", "", nil)
			return err
		})
	}
	return group.Wait()
}

func (l *load) watching(ctx context.Context, start func(context.Context, *errgroup.Group)) error {
	if err := l.tidyServers(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	follow, err := l.manager.watch(ctx, mlRunsPath)
	if err != nil {
		return err
	}
	go func() { cancel(follow(l.noteWrite)) }()
	group, groupCtx := errgroup.WithContext(ctx)
	start(groupCtx, group)
	return group.Wait()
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
	changed := l.population.restarted(run, a.restarts)
	began := time.Now()
	if err := l.storage.put(ctx, changed); err != nil {
		return 0, err
	}
	select {
	case <-a.written:
		return time.Since(began), nil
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
