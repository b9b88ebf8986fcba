package ui

import (
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

func minute(n int) *metav1.Time {
	return new(metav1.NewTime(time.Date(2026, 3, 1, 0, n, 0, 0, time.UTC)))
}

// queuedRun is submitted at minute n, and named after it.
func queuedRun(n int) *v1alpha1.MLRun {
	name := "run-" + strconv.Itoa(n)
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: name, UID: types.UID(name)},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: name, CreatedAt: *minute(n)}},
		Status:     v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseQueued},
	}
}

func indexOf(runs ...*v1alpha1.MLRun) *index {
	x := &index{}
	for _, run := range runs {
		x.apply(query.Event{Kind: query.Changed, Run: run})
	}
	return x
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
