package providers

import (
	"slices"
	"testing"
	"time"
)

func TestPausesBetweenChecks(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	for name, tc := range map[string]struct {
		interval  time.Duration
		confirmed []bool
		chance    float64
		want      []time.Duration
	}{
		"failures double up to the interval": {
			3000 * ms, []bool{false, false, false, false, false}, 0,
			[]time.Duration{500 * ms, 1000 * ms, 2000 * ms, 3000 * ms, 3000 * ms},
		},
		"a short interval bounds the first retry": {
			100 * ms, []bool{false, false}, 0,
			[]time.Duration{100 * ms, 100 * ms},
		},
		"a worker that connects takes a random place in the interval, and keeps it": {
			10_000 * ms, []bool{false, true, true, true}, 0.5,
			[]time.Duration{525 * ms, 5000 * ms, 10_500 * ms, 10_500 * ms},
		},
		"an outage starts the retries afresh, and ends in a new place": {
			10_000 * ms, []bool{false, false, true, true, false, true}, 0.5,
			[]time.Duration{525 * ms, 1050 * ms, 5000 * ms, 10_500 * ms, 525 * ms, 5000 * ms},
		},
	} {
		s := schedule{interval: tc.interval}
		var got []time.Duration
		for _, confirmed := range tc.confirmed {
			got = append(got, s.pauseAfter(confirmed, tc.chance).Round(ms))
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got %v, want %v", name, got, tc.want)
		}
	}
}
