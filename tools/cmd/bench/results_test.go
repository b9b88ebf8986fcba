package main

import "testing"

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
	ceiling, floor := target{bound: 1.5}, target{bound: 0.8, atLeast: true}
	for got, want := range map[string]string{
		ceiling.verdict(1.5): "at most 1.5: met", ceiling.verdict(1.51): "at most 1.5: MISSED",
		floor.verdict(0.8): "at least 0.8: met", floor.verdict(0.79): "at least 0.8: MISSED",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
