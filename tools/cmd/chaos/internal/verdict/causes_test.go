package verdict

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestCausesAreHeldAgainstWhatWasInjected(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	drain := Injection{Job: "train", Pod: "train-0", Cause: v1alpha1.CauseNodeDrained, From: now, To: now, Struck: true}
	right := v1alpha1.Interruption{At: metav1.NewTime(now), Cause: v1alpha1.CauseNodeDrained, Pod: "train-0"}
	changed := func(change func(*v1alpha1.Interruption)) []v1alpha1.Interruption {
		i := right
		change(&i)
		return []v1alpha1.Interruption{i}
	}
	unknown := changed(func(i *v1alpha1.Interruption) { i.Cause = v1alpha1.CauseUnknown })
	for name, tc := range map[string]struct {
		recorded []v1alpha1.Interruption
		want     string
	}{
		"the right one":     {[]v1alpha1.Interruption{right}, ""},
		"another cause":     {changed(func(i *v1alpha1.Interruption) { i.Cause = v1alpha1.CauseNodeLost }), "was not injected"},
		"another pod":       {changed(func(i *v1alpha1.Interruption) { i.Pod = "train-1" }), "was not injected"},
		"too early":         {changed(func(i *v1alpha1.Interruption) { i.At.Time = now.Add(-time.Minute) }), "was not injected"},
		"none":              {nil, "left no interruption"},
		"one in 20 unknown": {append(slices.Repeat([]v1alpha1.Interruption{right}, 19), unknown...), ""},
		"one in 19 unknown": {append(slices.Repeat([]v1alpha1.Interruption{right}, 18), unknown...), "more than 5%"},
	} {
		j := &judge{Verdict: Verdict{Counts: map[string]int{}}, Evidence: Evidence{Injections: []Injection{drain}, Filed: []v1alpha1.MLRun{{
			Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{Name: "train"}}, Status: v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{{Interruptions: tc.recorded}}},
		}}}}
		j.checkCauses()
		if got := strings.Join(j.Violations, "; "); !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestACopyThatKueueWithdrewMustBeNamedAsSuch(t *testing.T) {
	for reason, want := range map[v1alpha1.Reason]bool{"Superseded": true, v1alpha1.ReasonCopyDeleted: false} {
		if got := (Injection{Cause: v1alpha1.CauseDeleted, Withdrawn: true}).explains("train", "a", v1alpha1.Interruption{Cause: v1alpha1.CauseDeleted, Reason: reason}); got != want {
			t.Errorf("%s: got %t", reason, got)
		}
	}
}
