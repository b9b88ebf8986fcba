package record

import (
	"testing"
	"time"
)

func TestARunWaitsForItsTurnWhileThoseAheadOfItStart(t *testing.T) {
	at := func(second int) time.Time { return time.Unix(1_000_000+int64(second), 0) }
	const reserved, now = 20, 100
	for name, test := range map[string]struct {
		starts []start
		want   time.Duration
	}{
		"no run has started":                   {nil, 0},
		"one ahead of it has just started":     {[]start{{at(97), at(19)}}, 7 * time.Second},
		"one of the same second":               {[]start{{at(97), at(20)}}, 7 * time.Second},
		"the line has stood still":             {[]start{{at(90), at(19)}}, 0},
		"only later ones start, so it's stuck": {[]start{{at(97), at(21)}, {at(99), at(60)}}, 0},
		"a later one hides none ahead":         {[]start{{at(95), at(10)}, {at(99), at(60)}}, 5 * time.Second},
		"the last start ahead counts":          {[]start{{at(93), at(15)}, {at(96), at(10)}, {at(98), at(12)}}, 8 * time.Second},
	} {
		var l line
		for _, s := range test.starts {
			l.noteStart(s.reservedAt, s.at)
		}
		if got := l.patienceLeft(at(reserved), at(now)); got != test.want {
			t.Errorf("%s: got %s, want %s", name, got, test.want)
		}
	}
}
