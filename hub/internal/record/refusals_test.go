package record

import (
	"errors"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestRefusals(t *testing.T) {
	forbidden := func(why string) []error {
		return slices.Repeat([]error{apierrors.NewForbidden(schema.GroupResource{Resource: "mlruns"}, "run", errors.New(why))}, refusalsToFail)
	}
	for name, tc := range map[string]struct {
		results []error
		later   time.Duration
		want    bool
	}{
		"a policy refuses every write":   {results: forbidden("denied"), want: true},
		"a few refusals":                 {results: forbidden("denied")[1:]},
		"a write has passed since":       {results: append(forbidden("denied"), nil)},
		"one tenant's quota":             {results: forbidden("exceeded quota: runs")},
		"an outage, which a probe finds": {results: slices.Repeat([]error{errors.New("connection refused")}, refusalsToFail)},
		"between two retries":            {results: forbidden("denied"), later: maxRetryDelay, want: true},
		"nothing is retried any more":    {results: forbidden("denied"), later: 3 * maxRetryDelay},
	} {
		t.Run(name, func(t *testing.T) {
			var r refusals
			now := time.Date(2026, 5, 1, 0, 0, 0, 0, time.UTC)
			for _, err := range tc.results {
				r.note(err, now)
			}
			if got := r.problem(now.Add(tc.later)); (got != nil) != tc.want {
				t.Errorf("got %v, want a problem: %t", got, tc.want)
			}
		})
	}
}
