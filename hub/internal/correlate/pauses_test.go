package correlate

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

func TestPauses(t *testing.T) {
	origin := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	minute := func(n int) time.Time { return origin.Add(time.Duration(n) * time.Minute) }
	type changes = []spoke.SuspendChange
	// Kueue's copy is created suspended, so it runs in the even generations.
	change := func(generation int64, at int) spoke.SuspendChange {
		return spoke.SuspendChange{Suspended: generation%2 == 1, At: *model.Stamp(minute(at)), Generation: generation}
	}
	admitted := change(2, 0)
	many := changes{admitted}
	for i := range 20 {
		many = append(many, change(int64(i+3), i+1))
	}
	for name, tc := range map[string]struct {
		// views are what is known at each evaluation. The copy is created at minute -5, and starts at 0.
		views []changes
		want  []string
		// wantHeld is for an end at minute 100, and -1 if unknown.
		wantHeld int
	}{
		"never suspended":               {[]changes{{admitted}, {admitted}}, nil, 100},
		"created unsuspended":           {[]changes{{{At: *model.Stamp(minute(-5)), Generation: 1}, {Suspended: true, At: *model.Stamp(minute(10)), Generation: 2}}}, []string{"10-"}, 10},
		"suspended and resumed":         {[]changes{{admitted}, {admitted, change(3, 10)}, {admitted, change(3, 10), change(4, 30)}}, []string{"10-30"}, 80},
		"all of that in one replay":     {[]changes{{admitted, change(3, 10), change(4, 30)}}, []string{"10-30"}, 80},
		"with restarts of the hub":      {[]changes{{admitted}, {change(3, 10)}, {change(3, 10)}, {change(4, 30)}, {change(4, 30)}}, []string{"10-30"}, 80},
		"a hub with an older view":      {[]changes{{admitted, change(3, 10), change(4, 30)}, {admitted, change(3, 10)}, {admitted}}, []string{"10-30"}, 80},
		"another edit of the spec":      {[]changes{{admitted}, {{At: admitted.At, Generation: 3}}, {{Suspended: true, At: *model.Stamp(minute(10)), Generation: 4}}}, []string{"10-"}, 10},
		"a suspension was missed":       {[]changes{{admitted}, {change(4, 40)}, {change(4, 40)}}, []string{"0-40 partial"}, -1},
		"a resumption was missed":       {[]changes{{admitted, change(3, 10)}, {change(5, 40)}}, []string{"10-40 partial", "40-"}, -1},
		"a whole cycle was missed":      {[]changes{{admitted, change(3, 10)}, {change(6, 40)}}, []string{"10-40 partial"}, -1},
		"a spoke fills the gap later":   {[]changes{{admitted}, {change(4, 40)}, {admitted, change(3, 10), change(4, 40)}}, []string{"10-40"}, 70},
		"first seen after a resumption": {[]changes{{change(4, 0)}, {change(4, 0)}}, []string{"-5-0 partial"}, -1},
		"more than fit":                 {[]changes{many, many[5:]}, []string{"1-2", "3-4", "5-6", "7-8", "9-10", "11-12", "13-18 partial", "19-20"}, -1},
	} {
		t.Run(name, func(t *testing.T) {
			a := &v1alpha1.Attempt{CreatedAt: model.Stamp(minute(-5)), StartedAt: model.Stamp(origin)}
			for i, view := range tc.views {
				mergePauses(a, view, i == 0)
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
			a.EndedAt = model.Stamp(minute(100))
			run := &v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Attempts: []v1alpha1.Attempt{*a}}}
			account := model.AccountOf(run, minute(100), func(string) time.Time { return minute(100) }).Attempts[0]
			if held, known := math.Round(60*account.Held.Hours()), len(account.Unknown) == 0; known != (tc.wantHeld >= 0) || known && int(held) != tc.wantHeld {
				t.Errorf("held for %v minutes (known: %t), want %d", held, known, tc.wantHeld)
			}
		})
	}
}
