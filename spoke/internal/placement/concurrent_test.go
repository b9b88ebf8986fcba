package placement

import (
	"math/rand/v2"
	"testing"

	"runhub.dev/runhub/tools/racetest"
)

func TestDecideNeedsNoLock(t *testing.T) {
	var worlds []*world
	for seed := uint64(0); len(worlds) < 8; seed++ {
		// Every other one calls for a repair.
		if w := randomWorld(rand.New(rand.NewPCG(seed, 0))); (w.settled().Repair != nil) == (len(worlds)%2 == 0) {
			worlds = append(worlds, w)
		}
	}
	racetest.Pure(t, func(w *world) Decision { return Decide(w.rules, w.Situation) }, worlds...)
	racetest.Pure(t, func(w *world) []any {
		reduced := []any{ReduceJob(w.job)}
		for _, pod := range w.pods {
			reduced = append(reduced, ReducePod(pod))
		}
		return reduced
	}, worlds...)
}
