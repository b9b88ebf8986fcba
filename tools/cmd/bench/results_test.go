package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestQuantile(t *testing.T) {
	hundred := make([]float64, 100)
	for i := range hundred {
		hundred[i] = float64(100 - i)
	}
	for name, tc := range map[string]struct {
		values  []float64
		q, want float64
	}{
		"the median of three":   {[]float64{9, 1, 5}, 0.5, 5},
		"of one":                {[]float64{7}, 0.99, 7},
		"the 99th of a hundred": {hundred, 0.99, 99},
		"the 99th of three":     {[]float64{9, 1, 5}, 0.99, 9},
	} {
		if got := quantile(tc.values, tc.q); got != tc.want {
			t.Errorf("%s: got %g, want %g", name, got, tc.want)
		}
	}
}

func TestVerdict(t *testing.T) {
	for _, tc := range []struct {
		target
		value float64
		want  string
	}{
		{target{most: 1.5}, 1.5, "at most 1.5: met"}, {target{most: 1.5}, 1.51, "at most 1.5: MISSED"},
		{target{least: 0.85, most: math.Inf(1)}, 0.84, "at least 0.85: MISSED"},
		{target{least: 0.8, most: 1.25}, 1, "0.8 to 1.25: met"}, {target{least: 0.8, most: 1.25}, 0.79, "0.8 to 1.25: MISSED"},
	} {
		if got := fmt.Sprint(tc.target, ": ", tc.verdict(tc.value)); got != tc.want {
			t.Errorf("got %q, want %q", got, tc.want)
		}
	}
}

// The machine's speed varies fourfold between rounds, and one side always takes half as long again.
func TestARatioIsBlindToTheMachinesSpeed(t *testing.T) {
	var rounds []round
	for i := range 40 {
		speed := float64(1 + i%4)
		rounds = append(rounds, round{"hub": timed(1.5 * speed), "floor": timed(speed)})
	}
	r := newResults()
	r.compare("ratio", rounds, "ms", percentile(0.5), "hub", "floor")
	if got := r.figures["ratio"]; got != (estimate{1.5, 1.5, 1.5}) {
		t.Errorf("got the ratio %v", got)
	}
	if got := r.figures["ms.floor"]; got.value != 2000 || got.high != 3000 {
		t.Errorf("got %v for the floor alone", got)
	}
}

func TestTwoSlowBlocksProveNothing(t *testing.T) {
	var blocks [][]round
	for _, seconds := range []float64{1, 4, 1, 4, 1} {
		blocks = append(blocks, slices.Concat(slices.Repeat([]round{{hubSide: timed(1)}}, 6), slices.Repeat([]round{{hungSide: timed(seconds)}}, 9)))
	}
	r, typical := newResults(), inATypicalWindow(percentile(0.99))
	r.estimateInBlocks("ratio", blocks, over(typical.of(hungSide), typical.of(hubSide)))
	if got := r.figures["ratio"]; rounded(got.low) != 1 || got.high < 3 {
		t.Errorf("got %+v, want an interval from 1 to over 3", got)
	}
}

func TestTheWorstFigureStands(t *testing.T) {
	r := newResults()
	r.add("page.sqlite", 1.1)
	r.add("page.postgres", 1.4)
	r.add("pageMs", 9)
	if r.takeWorst("page"); r.figures["page"].value != 1.4 {
		t.Errorf("got %v", r.figures["page"])
	}
}

func TestOneStalledWindowDecidesNothingButASlowSideDoes(t *testing.T) {
	windowWithP99 := func(ms float64) window {
		return window{milliseconds: append(slices.Repeat([]float64{8}, 95), slices.Repeat([]float64{ms}, 5)...)}
	}
	var rounds []round
	for range 4 {
		rounds = append(rounds, round{"floor": windowWithP99(15), "control": windowWithP99(15), "slow": windowWithP99(45)})
	}
	rounds[2]["control"] = windowWithP99(500)
	p99 := inATypicalWindow(percentile(0.99))
	for side, want := range map[string]float64{"control": 1, "slow": 3} {
		if got := over(p99.of(side), p99.of("floor"))(rounds); math.Abs(got-want) > 1e-9 {
			t.Errorf("%s: got %g, want %g", side, got, want)
		}
	}
}

func TestOnlyUntimedPartsRunTogether(t *testing.T) {
	for chosen, want := range map[string]string{
		"hub,history,finished,spoke,kueue": "[[finished kueue] [history] [hub] [spoke]]",
		"spoke,kueue":                      "[[kueue] [spoke]]",
	} {
		groups, err := (&bench{settings: settings{Parts: strings.Split(chosen, ",")}}).schedule()
		names := make([][]string, len(groups))
		for i, group := range groups {
			for _, p := range group {
				names[i] = append(names[i], p.name)
			}
		}
		if got := fmt.Sprint(names); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", chosen, got, err, want)
		}
	}
}
