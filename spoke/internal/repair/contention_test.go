package repair

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnCaps(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		c, jobs := newCaps(3, 10), racetest.Names[types.UID]()
		return func(goroutine, round int) {
			if now := time.Unix(int64(round), 0); !c.until(jobs[goroutine], now).After(now) {
				c.take(jobs[goroutine], now)
			}
		}
	})
}
