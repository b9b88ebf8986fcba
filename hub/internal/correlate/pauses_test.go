package correlate

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

func TestPauses(t *testing.T) {
	origin := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	minute := func(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }
	suspended := func(at int) observe.JobSet { return observe.JobSet{Suspended: true, SuspendedAt: minute(at)} }
	resumed := func(at int) observe.JobSet { return observe.JobSet{UnsuspendedAt: minute(at)} }
	var many []observe.JobSet
	for i := range 10 {
		many = append(many, suspended(2*i+1), resumed(2*i+2))
	}
	for name, tc := range map[string]struct {
		states []observe.JobSet
		want   []string
		// wantHeld is for an end at minute 100, and -1 if unknown.
		wantHeld int
	}{
		"never suspended":            {[]observe.JobSet{resumed(0), resumed(0)}, nil, 100},
		"suspended and resumed":      {[]observe.JobSet{suspended(10), suspended(10), resumed(30), resumed(30)}, []string{"10-30"}, 80},
		"suspended until the end":    {[]observe.JobSet{suspended(10)}, []string{"10-"}, 10},
		"the status trails the spec": {[]observe.JobSet{{Suspended: true, UnsuspendedAt: origin}, {SuspendedAt: minute(50)}, resumed(60)}, []string{"50-60"}, 90},
		"the suspension was missed":  {[]observe.JobSet{suspended(10), resumed(20), resumed(40), resumed(40)}, []string{"10-20", "20-40 partial"}, -1},
		"suspended after its end":    {[]observe.JobSet{{Suspended: true, Result: v1alpha1.Result{Phase: v1alpha1.PhaseFailed}}}, nil, 100},
		"more than fit":              {many, []string{"1-2", "3-4", "5-6", "7-8", "9-10", "11-12", "13-18 partial", "19-20"}, -1},
	} {
		t.Run(name, func(t *testing.T) {
			e, a := &evaluation{Input: Input{Now: minute(50)}}, &v1alpha1.Attempt{StartedAt: stamp(origin)}
			for i := range tc.states {
				e.mergePauses(a, &tc.states[i])
			}
			var got []string
			for _, pause := range a.Pauses {
				text := fmt.Sprint(pause.From.Sub(origin).Minutes(), "-")
				if pause.To != nil {
					text += fmt.Sprint(pause.To.Sub(origin).Minutes())
				}
				if pause.Partial {
					text += " partial"
				}
				got = append(got, text)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			a.EndedAt = stamp(minute(100))
			if held, known := timeHeld(a); known != (tc.wantHeld >= 0) || known && int(held.Minutes()) != tc.wantHeld {
				t.Errorf("held for %s (known: %t), want %d minutes", held, known, tc.wantHeld)
			}
		})
	}
}
