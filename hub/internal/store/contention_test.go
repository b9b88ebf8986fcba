package store

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/tools/racetest"
)

// Each operation is a write, a read ahead of the cache, and the cache's catching up.
func BenchmarkContentionOnStore(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		s, names := &Store{ahead: map[model.Key]map[string]*v1alpha1.MLRun{}}, racetest.Names[string]()
		return func(goroutine, round int) {
			run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Name: names[goroutine], ResourceVersion: strconv.Itoa(round + 1)}}
			run.Spec.Source = v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: run.Name}
			s.remember(run)
			s.aheadOf(kinds.KeyOf(run))
			s.forget(run)
		}
	})
}
