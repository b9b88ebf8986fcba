package api

import (
	"net/url"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func at(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

func TestAWindowHasItsOwnLabels(t *testing.T) {
	// It lasts from 1 to 9. It goes from team a to b at 5, and to c after its end.
	run := &v1alpha1.MLRun{
		Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: metav1.NewTime(at(1))}},
		Status: v1alpha1.MLRunStatus{
			Phase: v1alpha1.PhaseSucceeded, EndedAt: model.Stamp(at(9)), Labels: map[string]string{"team": "c"},
			LabelChanges: []v1alpha1.LabelChange{
				{At: metav1.NewTime(at(5)), Previous: map[string]string{"team": "a"}},
				{At: metav1.NewTime(at(10)), Previous: map[string]string{"team": "b"}},
			},
		},
	}
	for name, tc := range map[string]struct {
		window          model.Span
		selected, shown string
	}{
		"no window":         {model.Span{}, "c", "c"},
		"up to the change":  {model.Span{To: at(5)}, "a", "a"},
		"from the change":   {model.Span{From: at(5)}, "b", "b"},
		"across the change": {model.Span{From: at(0), To: at(20)}, "ab", "b"},
	} {
		var selected strings.Builder
		for _, team := range []string{"a", "b", "c"} {
			if (Filter{Window: tc.window, Labels: labels.Set{"team": team}.AsSelector()}).Matches(run) {
				selected.WriteString(team)
			}
		}
		if shown := (Filter{Window: tc.window}).LastLabels(run)["team"]; selected.String() != tc.selected || shown != tc.shown {
			t.Errorf("%s: it is selected by %q and shown as %q, want %q and %q", name, selected.String(), shown, tc.selected, tc.shown)
		}
	}
}

func TestFiltersThatAreRefused(t *testing.T) {
	for query, want := range map[string]string{
		"namspace=a":              `no parameter "namspace"`,
		"namespace=a&namespace=b": "given twice",
		"namespace=A":             "not a namespace's name",
		"job=%00":                 "control character",
		"phase=Done":              "use Queued, Dispatching, ",
		"from=2026-03-01":         "RFC 3339",
	} {
		values, _ := url.ParseQuery(query)
		if _, err := ParseFilter(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", query, err, want)
		}
	}
}
