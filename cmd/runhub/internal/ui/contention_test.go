package ui

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/search"
	"runhub.dev/runhub/tools/racetest"
)

func runsWithAStray() (runs []*v1alpha1.MLRun) {
	for _, uid := range racetest.Names[types.UID]() {
		run := &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Number: 1, UID: uid, Stray: true}}}}
		run.UID = uid
		runs = append(runs, run)
	}
	return runs
}

func BenchmarkContentionOnIndex(b *testing.B) {
	racetest.Contend(b, func(*testing.B) func(int, int) {
		x, runs := &index{}, runsWithAStray()
		return func(goroutine, _ int) {
			x.apply(query.Event{Kind: query.Changed, Run: runs[goroutine]})
			_, _ = x.search(search.Search{Limit: 1}, time.Time{})
		}
	})
}
