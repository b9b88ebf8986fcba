package throttle

import (
	"slices"
	"testing"
	"time"
)

func TestEachKeyHasABurstAndThenARate(t *testing.T) {
	throttle, now := New[string](2, time.Minute), time.Unix(1000, 0)
	got := []time.Duration{
		throttle.Take("busy", now), throttle.Take("busy", now), throttle.Take("busy", now), throttle.Take("quiet", now),
		throttle.Take("busy", now.Add(45*time.Second)), throttle.Take("busy", now.Add(time.Minute)),
	}
	if want := []time.Duration{0, 0, time.Minute, 0, 15 * time.Second, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
