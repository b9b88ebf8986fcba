package googleauth

import (
	"testing"

	"cloud.google.com/go/auth"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnLazy(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		lazy := &Lazy{Find: func() (*auth.Credentials, error) { return &auth.Credentials{}, nil }}
		return func(int, int) { _, _ = lazy.Credentials() }
	})
}
