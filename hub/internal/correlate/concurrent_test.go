package correlate_test

import (
	"testing"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/tools/racetest"
)

func TestEvaluateNeedsNoLock(t *testing.T) {
	w := newWorld(t)
	w.inFlux = true // Other tests check these steps.
	w.enqueue()
	var inputs []correlate.Input
	// Each input has news that its stored run lacks, and shares objects with the next.
	for _, step := range []func(){
		func() { w.reserve(workerA, workerB) },
		func() { w.runOn(workerA) },
		func() { w.evict("AdmissionCheck") },
		func() { w.runOn(workerB) },
		func() { w.remove(workerA) },
		func() { w.complete(workerB) },
	} {
		w.unnoticed(func() {
			step()
			inputs = append(inputs, w.hub.gather(w.runs[w.source]))
		})
	}
	w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
	racetest.Pure(t, correlate.Evaluate, inputs...)
}
