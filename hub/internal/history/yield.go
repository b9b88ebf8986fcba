package history

import (
	"context"
	"iter"
	"time"

	"runhub.dev/runhub/internal/usage"
)

const (
	// After each workTime, a report rests for restTime if a run has changed within busyTime. On a small machine, the
	// report would otherwise hold up the recording of runs.
	workTime = time.Millisecond
	restTime = 2 * time.Millisecond
	busyTime = 30 * time.Millisecond
)

// Yielding returns a store whose reports pause now and then while the hub is busy recording runs.
func (f *Filer) Yielding(store Store) Store { return yielding{store, f} }

type yielding struct {
	Store
	filer *Filer
}

func (y yielding) Sheets(ctx context.Context, q Query, live LiveSheet) iter.Seq2[*usage.Sheet, error] {
	return givingWay(y.filer, y.Store.Sheets(ctx, q, live))
}

func (y yielding) Bundles(ctx context.Context, q Query, tally *usage.Tally, live LiveSheet) iter.Seq2[*usage.Bundle, error] {
	return givingWay(y.filer, y.Store.Bundles(ctx, q, tally, live))
}

func givingWay[T any](f *Filer, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		clock := f.options.Clock
		since := clock.Now()
		for item, err := range items {
			if !yield(item, err) {
				return
			}
			if clock.Since(since) < workTime {
				continue
			} else if f.busy() {
				clock.Sleep(restTime)
			}
			since = clock.Now()
		}
	}
}

func (f *Filer) busy() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.options.Clock.Since(f.changedAt) < busyTime
}
