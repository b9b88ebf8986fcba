package cli

import (
	"io"
	"testing"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/racetest"
)

func BenchmarkContentionOnWarner(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		w := &warner{to: io.Discard, health: &query.Health{HubWarning: "No hub has a Lease."}}
		run := &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Cluster: "worker-a"}}}}
		return func(int, int) { w.about(run) }
	})
}
