package runid

import (
	"testing"
	"time"

	"runhub.dev/runhub/tools/racetest"
)

func TestDeriveNeedsNoLock(t *testing.T) {
	racetest.Pure(t, func(w *Workload) []any {
		id, err := Derive(*w)
		return []any{id, err}
	},
		&Workload{"gke-a", "team", "JobSet", "llm", time.Unix(1, 0)},
		&Workload{"projects/p/locations/l/clusters/gke-b/", "other", "JobSet", "eval", time.Unix(2, 0)},
		&Workload{},
	)
}
