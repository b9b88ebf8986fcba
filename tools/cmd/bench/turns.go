package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// turn measures one window.
type turn func(context.Context) (window, error)

// sides are what takes turns, by name.
type sides map[string]turn

// alternate gives each side one window in each round, in random order. So a change in the machine's
// speed, and whatever one side leaves behind for the next, falls on all alike.
func (b *bench) alternate(ctx context.Context, count int, all sides) (rounds []round, err error) {
	names := slices.Sorted(maps.Keys(all))
	for range count {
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
