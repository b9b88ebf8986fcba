package plan

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestSeedDecidesThePlan(t *testing.T) {
	long, short := New(1, 10*time.Minute), New(1, time.Minute)
	if !reflect.DeepEqual(short.Jobs, long.Jobs[:len(short.Jobs)]) || !slices.Equal(short.Faults, long.Faults[:len(short.Faults)]) {
		t.Error("a shorter plan is not the start of the longer one")
	}
	if other := New(2, time.Minute); reflect.DeepEqual(other.Jobs, short.Jobs) || slices.Equal(other.Faults, short.Faults) {
		t.Error("another seed gives the same plan")
	}
}

func TestTenMinutesAreHard(t *testing.T) {
	for seed := range uint64(20) {
		p := New(seed, 10*time.Minute)
		if p.MinDispatched() != 300 || len(p.Jobs) <= p.MinDispatched() {
			t.Errorf("seed %d has %d JobSets, and needs %d", seed, len(p.Jobs), p.MinDispatched())
		}
		for _, cluster := range clusters() {
			for _, want := range deck(cluster) {
				if !slices.ContainsFunc(p.Faults, func(f Fault) bool { return f.String() == want.String() }) {
					t.Errorf("seed %d lacks %q", seed, want)
				}
			}
		}
		kills, during := 0, map[Part]bool{}
		for _, kill := range p.Faults {
			if kill.Part != Hub {
				continue
			}
			kills++
			for _, f := range p.Faults {
				during[f.Part] = during[f.Part] || f.At < kill.mendedAt() && kill.At < f.mendedAt()
			}
		}
		if kills < 5 || !during[KueueLink] || !during[WorkerLink] {
			t.Errorf("seed %d kills the hub %d times, during %v; want 5, with a worker cut off from it and from Kueue", seed, kills, during)
		}
	}
}
