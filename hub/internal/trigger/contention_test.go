package trigger

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnSource(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		source, queue := &Source[int]{}, priorityqueue.New[int]("")
		b.Cleanup(queue.ShutDown)
		if err := source.Start(b.Context(), queue); err != nil {
			b.Fatal(err)
		}
		return func(goroutine, _ int) { source.Add(goroutine) }
	})
}
