package history

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// settledRuns is as much of a Store as RankNodes reads.
type settledRuns struct {
	Store
	runs []*v1alpha1.MLRun
}

func (settledRuns) Nodes(context.Context, model.Span) (map[types.UID][]spoke.NodeUse, error) {
	return map[types.UID][]spoke.NodeUse{}, nil
}

func (s settledRuns) Sheets(context.Context, Query, LiveSheet) iter.Seq2[*usage.Sheet, error] {
	return func(yield func(*usage.Sheet, error) bool) {
		for _, run := range s.runs {
			if !yield(usage.SettledSheetOf(run), nil) {
				return
			}
		}
	}
}

func (s settledRuns) Runs(_ context.Context, q Query) iter.Seq2[*v1alpha1.MLRun, error] {
	return func(yield func(*v1alpha1.MLRun, error) bool) {
		for _, run := range s.runs {
			if run.Name == q.Name && !yield(run, nil) {
				return
			}
		}
	}
}

func TestANodesLastInterruptionKeepsItsTime(t *testing.T) {
	second := func(n int64) *metav1.Time { return new(metav1.Unix(1_800_000_000+n, 0)) }
	type failure struct{ interrupted, ended int64 }
	for name, tc := range map[string]struct {
		failures []failure
		want     int64
	}{
		"long before the run's end":       {[]failure{{5, 9}}, 5},
		"in the second before it":         {[]failure{{8, 9}}, 8},
		"in the same second":              {[]failure{{9, 9}}, 9},
		"after it, by the worker's clock": {[]failure{{10, 9}}, 10},
		"just after another run's":        {[]failure{{9, 9}, {8, 9}}, 9},
		"before another run's":            {[]failure{{9, 9}, {20, 30}}, 20},
	} {
		var store settledRuns
		for i, f := range tc.failures {
			store.runs = append(store.runs, &v1alpha1.MLRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprint("run-", i)},
				Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{Kind: "JobSet", UID: "job", CreatedAt: *second(0)}},
				Status: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseFailed, EndedAt: second(f.ended), CanonicalAttempt: 1, Attempts: []v1alpha1.Attempt{{
					Number: 1, Cluster: "a", StartedAt: second(0), EndedAt: second(f.ended),
					Interruptions: []v1alpha1.Interruption{{At: *second(f.interrupted), Cause: v1alpha1.CauseOutOfMemory, Node: "n"}},
				}}},
			})
		}
		report, err := RankNodes(t.Context(), store, model.Span{From: second(0).Time, To: second(60).Time}, second(60).Add(time.Hour), nil)
		if err != nil || len(report.Items) != 1 || !report.Items[0].LastAt.Equal(second(tc.want).Time) {
			t.Errorf("%s: got %+v and %v, want %v", name, report.Items, err, second(tc.want).UTC())
		}
	}
}
