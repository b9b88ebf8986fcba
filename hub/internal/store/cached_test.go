package store

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/synthetic"
)

func TestOnlyARunAtRestIsPacked(t *testing.T) {
	decode := Kind().Decode
	for name, tc := range map[string]struct {
		change func(*v1alpha1.MLRun)
		packed bool
	}{
		"over":                    {func(*v1alpha1.MLRun) {}, true},
		"with a stray":            {func(run *v1alpha1.MLRun) { run.Status.Attempts[0].EndedAt = nil }, false},
		"with an unknown outcome": {func(run *v1alpha1.MLRun) { run.Status.Reason = v1alpha1.ReasonOutcomeUnknown }, false},
		"still being exported":    {func(run *v1alpha1.MLRun) { run.Finalizers = []string{v1alpha1.ExportFinalizer} }, false},
	} {
		run := synthetic.Day(1, 0)[0]
		tc.change(run)
		text, err := json.Marshal(run)
		cached, _ := decode(text).(*Cached)
		if err != nil || (cached.Active() == nil) != tc.packed || len(cached.packed) > len(text)/3 {
			t.Errorf("%s: %d bytes are packed into %d (%v)", name, len(text), len(cached.packed), err)
		}
		run.TypeMeta = metav1.TypeMeta{}
		if diff := cmp.Diff(run, cached.Run()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
