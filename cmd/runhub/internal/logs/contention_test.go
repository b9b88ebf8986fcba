package logs

import (
	"testing"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnPrinter(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		p := &printer{Options: Options{Note: func(string) {}}}
		return func(int, int) { p.note("a stream has ended") }
	})
}
