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

func TestTenMinutesHoldEveryFault(t *testing.T) {
	for seed := range uint64(20) {
		p := New(seed, 10*time.Minute)
		if p.MinDispatched() != 300 || len(p.Jobs) <= p.MinDispatched() {
			t.Errorf("seed %d has %d JobSets, and needs %d", seed, len(p.Jobs), p.MinDispatched())
		}
		for _, want := range slices.Concat(deck()...) {
			if !slices.ContainsFunc(p.Faults, func(f Fault) bool { return f.Target == want.Target && f.Harm == want.Harm }) {
				t.Errorf("with seed %d, the %s is never %s", seed, want.Target, want.Harm)
			}
		}
	}
}
