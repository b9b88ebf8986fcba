package lease

import (
	"testing"

	"github.com/go-logr/logr"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnLease(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		l := New(nil, logr.Discard())
		if err := l.Start(b.Context()); err != nil {
			b.Fatal(err)
		}
		return func(int, int) { l.Held() }
	})
}
