package ledger

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/tools/racetest"
)

// Each operation is the whole life of a copy.
func BenchmarkContentionOnLedger(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		l, names, now := New(1000), racetest.Names[string](), at(0)
		return func(goroutine, _ int) {
			name := names[goroutine]
			l.NoteJob("worker", job(name, types.UID(name)), model.Heard{At: now})
			l.NoteJob("worker", job(name, types.UID(name)), model.Heard{At: now, Gone: true})
			l.Forget(key(name), l.Get(key(name)))
		}
	})
}
