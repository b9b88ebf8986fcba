package record

import (
	"context"
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/tools/racetest"
)

// Each operation is an event of a worker's, which now and then is engaged anew.
func BenchmarkContentionOnWatches(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		w := &watches{Options: Options{Clock: clock.RealClock{}}, seen: ledger.New(1), engaged: map[string]*workerWatch{}}
		return func(_, round int) {
			if round%1024 == 0 {
				if err := w.replace(b.Context(), "worker", &workerWatch{}); err != nil {
					b.Error(err)
				}
			}
			w.worker("worker").unlessStopped(func() {})
		}
	})
}

type unreachableReader struct{ client.Reader }

func (unreachableReader) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return errors.New("no route")
}

func BenchmarkContentionOnVerifier(b *testing.B) {
	racetest.Contend(b, func(b *testing.B) func(int, int) {
		v := &verifier{reader: unreachableReader{}, lifetime: b.Context(), timeout: time.Minute, slots: semaphore.NewWeighted(readsPerCluster)}
		uids := racetest.Names[types.UID]()
		return func(goroutine, _ int) { v.start(schema.GroupVersionKind{}, types.NamespacedName{}, uids[goroutine]) }
	})
}
