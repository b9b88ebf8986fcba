package correlate

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

func TestRecordPayer(t *testing.T) {
	type set = map[string]string
	submitted := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	now := submitted.Add(time.Hour)
	was := func(previous set) []v1alpha1.LabelChange {
		return []v1alpha1.LabelChange{{At: metav1.NewTime(now), Previous: previous}}
	}
	many, kept := set{"team": "vision"}, set{"team": "vision"}
	for i := range 70 {
		if many[fmt.Sprint("a", 10+i)] = "x"; i < 63 {
			kept[fmt.Sprint("a", 10+i)] = "x"
		}
	}
	running, over := v1alpha1.PhaseRunning, v1alpha1.PhaseSucceeded

	for name, tc := range map[string]struct {
		stored, want   v1alpha1.MLRunStatus
		job, namespace set
		stampedSince   time.Time
	}{
		"a new run has no changes": {
			job: set{"a": "b"}, namespace: set{"team": "house", "other": "x"}, want: v1alpha1.MLRunStatus{Labels: set{"a": "b"}, NamespaceLabels: set{"team": "house"}},
		},
		"team labels survive among many": {job: many, want: v1alpha1.MLRunStatus{Labels: kept}},
		"relabelled after its end": {
			stored: v1alpha1.MLRunStatus{Phase: over, Labels: set{"team": "a"}}, job: set{"team": "b", "new": "x"},
			want: v1alpha1.MLRunStatus{Phase: over, Labels: set{"team": "b", "new": "x"}, LabelChanges: was(set{"team": "a", "new": ""})},
		},
		"its namespace is relabelled": {
			stored: v1alpha1.MLRunStatus{Phase: running, NamespaceLabels: set{"team": "a"}}, namespace: set{"team": "b"},
			want: v1alpha1.MLRunStatus{Phase: running, NamespaceLabels: set{"team": "b"}, LabelChanges: was(set{"team": "a"})},
		},
		"that leaves a run which is over alone": {
			stored: v1alpha1.MLRunStatus{Phase: over, NamespaceLabels: set{"team": "a"}}, namespace: set{"team": "b"},
			want: v1alpha1.MLRunStatus{Phase: over, NamespaceLabels: set{"team": "a"}},
		},
		"its namespace is gone": {
			stored: v1alpha1.MLRunStatus{Phase: running, NamespaceLabels: set{"team": "a"}}, want: v1alpha1.MLRunStatus{Phase: running, NamespaceLabels: set{"team": "a"}},
		},
		"stamped by the policy":     {stampedSince: submitted, want: v1alpha1.MLRunStatus{User: "ada"}},
		"written before the policy": {stampedSince: submitted.Add(time.Second)},
		"the first stamp stands":    {stampedSince: submitted, stored: v1alpha1.MLRunStatus{User: "bob"}, want: v1alpha1.MLRunStatus{User: "bob"}},
	} {
		t.Run(name, func(t *testing.T) {
			job := &model.Job{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(submitted), Labels: tc.job}, Submitter: "ada"}
			v := &view{Input: Input{TeamLabels: []string{"absent", "team"}, StampedSince: tc.stampedSince, Now: now}, stored: &tc.stored, source: &ledger.Sighting{Job: job}}
			if tc.namespace != nil {
				v.Namespace = &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Labels: tc.namespace}}
			}
			got := tc.stored.DeepCopy()
			recordPayer(v, got)
			if diff := cmp.Diff(&tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
