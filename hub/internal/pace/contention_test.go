package pace

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnPacer(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		pacer, runs := New(1000), racetest.Names[types.UID]()
		return func(goroutine, _ int) { pacer.Wait(runs[goroutine], time.Now()) }
	})
}
