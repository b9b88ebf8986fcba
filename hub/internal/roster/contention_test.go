package roster

import (
	"testing"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnRoster(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		r := &Roster{}
		r.configured.Store(&[]config.Worker{{Name: "worker"}})
		return func(int, int) { r.workers() }
	})
}
