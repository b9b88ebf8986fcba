package inventory

import (
	"testing"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/tools/racetest"
)

// Each operation is the life of a pod, and the reads of one reconcile.
func BenchmarkContentionOnInventory(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		v, jobs := New(clock.RealClock{}), racetest.Names[string]()
		v.SetNode(nil, newNode("node", "a"))
		for _, job := range jobs {
			v.SetJob(nil, newJob(job))
		}
		return func(goroutine, _ int) {
			pod := newPod(jobs[goroutine], "node")
			v.SetPod(nil, pod)
			v.Group(groupOfPod(pod))
			v.Label("node", "pool")
			v.SetPod(pod, nil)
		}
	})
}
