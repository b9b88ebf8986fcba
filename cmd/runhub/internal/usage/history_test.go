package usage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestHistory(t *testing.T) {
	strayFrom := func(hour int) change {
		return func(a *v1alpha1.Attempt) { a.Stray, a.DisplacedAt = true, stamp(hour) }
	}
	for name, tc := range map[string]struct {
		run testRun
		// seenUntil is an hour. It is now hour 30.
		seenUntil int
		want      string
	}{
		"queued":                {newRun(1, never), 30, "waiting 1-30"},
		"the hub has stopped":   {newRun(1, never), 20, "waiting 1-20, unknown 20-30"},
		"paused":                {newRun(1, never, ran("a", 2, never, readyAt(3), paused(5, 7))), 30, "waiting 1-2, #1 starting 2-3, #1 running 3-5, #1 paused 5-7, waiting 5-7, #1 running 7-30"},
		"partly paused":         {newRun(2, 9, ran("a", 2, 9, readyAt(2), partlyPaused(5, 7))), 30, "#1 running 2-5, #1 unknown 5-7, #1 running 7-9"},
		"the worker is lost":    {newRun(2, never, ran("a", 2, never, readyAt(2))), 20, "#1 running 2-20, #1 unknown 20-30"},
		"never seen ready":      {newRun(2, 9, ran("a", 2, 8, succeeded)), 30, "#1 running 2-8"},
		"inferred":              {newRun(2, 9, ran("a", 2, 9, inferred)), 30, "#1 unknown 2-9"},
		"a stray outlasts it":   {newRun(2, 9, ran("a", 2, never, readyAt(2), strayFrom(6)), ran("b", 6, 9)), 30, "#1 running 2-6, #2 starting 6-9, #1 stray 6-30"},
		"attempts were trimmed": {newRun(1, 9).trimmed(3, 7, 2, 0), 30, "waiting 1-3, unknown 3-7, waiting 7-9"},
		"deleted unseen":        {newRun(1, 9).cancelled(v1alpha1.ReasonOutcomeUnknown), 30, "unknown 1-9"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, s := range History(tc.run.MLRun, at(30), func(string) time.Time { return at(tc.seenUntil) }) {
				text := fmt.Sprintf("%s %v-%v", s.Activity, s.From.Sub(at(0)).Hours(), s.To.Sub(at(0)).Hours())
				if s.Attempt != nil {
					text = fmt.Sprintf("#%d %s", s.Attempt.Number, text)
				}
				got = append(got, text)
			}
			if got := strings.Join(got, ", "); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}
