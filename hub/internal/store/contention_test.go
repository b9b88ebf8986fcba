package store

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/racetest"
)

// Each operation is a write, a read ahead of the cache, and the cache's catching up.
func BenchmarkContentionOnStore(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		s, names := &Store{ahead: map[types.NamespacedName]map[string]*v1alpha1.MLRun{}}, racetest.Names[string]()
		return func(goroutine, round int) {
			run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: names[goroutine], ResourceVersion: strconv.Itoa(round + 1)}}
			run.Spec.Source.Name = run.Name
			s.remember(run)
			s.aheadOf(SourceOf(run))
			s.forget(run)
		}
	})
}
