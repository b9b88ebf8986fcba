package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// sides are what takes turns, by name. Each call measures one window.
type sides map[string]func(context.Context) (window, error)

// alternate gives each side one window in each round, in random order. So a change in the machine's
// speed, and whatever one side leaves behind for the next, falls on all alike. Before each round it calls
// prepare, which may be nil.
func (b *bench) alternate(ctx context.Context, count int, all sides, prepare func(context.Context) error) (rounds []round, err error) {
	names := slices.Sorted(maps.Keys(all))
	for range count {
		if prepare != nil {
			if err := prepare(ctx); err != nil {
				return nil, err
			}
		}
		r := round{}
		b.dice.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			if r[name], err = all[name](ctx); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		rounds = append(rounds, r)
	}
	return rounds, nil
}

// timed returns the window of one thing that took so many seconds.
func timed(seconds float64) window { return window{milliseconds: []float64{1000 * seconds}} }
