package export

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestBackoff(t *testing.T) {
	for failures, want := range map[int]time.Duration{1: 500 * time.Millisecond, 3: 2 * time.Second, 9: 2 * time.Minute, 1000: 2 * time.Minute} {
		expect(t, "pause", backoff(failures), want)
	}
}

func TestGate(t *testing.T) {
	down := &mldiag.Error{Cause: mldiag.Unavailable}
	// together lets n visits in at once, and ends each with a failure.
	together := func(g *gate, n, second int, failure *mldiag.Error) {
		for range n {
			_, _ = g.enter(at(second))
		}
		for range n {
			g.leave(failure, at(second))
		}
	}
	outage := func(g *gate) {
		for _, second := range []int{-20, -10, 0} {
			together(g, 1, second, down)
		}
	}
	for name, c := range map[string]struct {
		before         func(*gate)
		second, admits int
		reports        bool
	}{
		"a few at once":             {func(*gate) {}, 0, 4, false},
		"places are given back":     {func(g *gate) { together(g, 4, 0, nil) }, 0, 4, false},
		"one run's refusal":         {func(g *gate) { together(g, 4, 0, &mldiag.Error{Cause: mldiag.Rejected}) }, 0, 4, false},
		"a blip pauses in silence":  {func(g *gate) { together(g, 4, 0, down) }, 0, 0, false},
		"and passes":                {func(g *gate) { together(g, 4, 0, down) }, 1, 4, false},
		"Retry-After":               {func(g *gate) { together(g, 1, 0, &mldiag.Error{Cause: mldiag.RateLimited, RetryAfter: time.Minute}) }, 59, 0, false},
		"an outage is reported":     {outage, 1, 0, true},
		"and probed by one visit":   {outage, 2, 1, true},
		"until the service answers": {func(g *gate) { outage(g); g.answered() }, 2, 4, false},
	} {
		t.Run(name, func(t *testing.T) {
			all := &gates{oldRunsPerSecond: 1, all: map[mldiag.Destination]*gate{}}
			g := all.of(inA("").Destination)
			c.before(g)
			admitted := 0
			wait, reported := g.enter(at(c.second))
			for ; wait == 0 && admitted < 100; admitted++ {
				wait, reported = g.enter(at(c.second))
			}
			expect(t, "admitted", admitted, c.admits)
			expect(t, "reports an outage", reported != nil, c.reports)

			wait, _ = all.of(mldiag.Destination{Project: "proj-a", Region: "us-east4"}).enter(at(c.second))
			expect(t, "wait in another region", wait, 0)
		})
	}
}
