package hub

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnRelay(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		r := newRelay(prometheus.NewRegistry())
		return func(int, int) { r.Collect(nil) }
	})
}
