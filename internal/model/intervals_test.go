package model

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestIntervals(t *testing.T) {
	const now = 90
	for name, tc := range map[string]struct {
		run       testRun
		seenUntil int
		want      string
	}{
		"queued":                {newRun(1, never), now, "waiting 1-90"},
		"the hub has stopped":   {newRun(1, never), 20, "waiting 1-20, unknown 20-90"},
		"paused":                {newRun(1, never, ran(2, never, readyAt(3), paused(5, 7))), now, "waiting 1-2, #1 starting 2-3, #1 running 3-5, #1 paused 5-7, waiting 5-7, #1 running 7-90"},
		"partly paused":         {newRun(2, 9, ran(2, 9, readyAt(2), partlyPaused(5, 7))), now, "#1 running 2-5, #1 unknown 5-7, #1 running 7-9"},
		"it may have run early": {newRun(1, 9, ran(5, 9, readyAt(5), partlyPaused(2, 5))), now, "waiting 1-2, #1 unknown 2-5, #1 running 5-9"},
		"the worker is lost":    {newRun(2, never, ran(2, never, readyAt(2))), 20, "#1 running 2-20, #1 unknown 20-90"},
		"never seen ready":      {newRun(2, 9, ran(2, 8, succeeded)), now, "#1 running 2-8"},
		"inferred":              {newRun(2, 9, ran(2, 9, inferred)), now, "#1 unknown 2-9"},
		"a stray outlasts it":   {newRun(2, 9, ran(2, never, readyAt(2), strayFrom(6)), ran(6, 9)), now, "#1 running 2-6, #2 starting 6-9, #1 stray 6-90"},
		"attempts were trimmed": {newRun(1, 9).trimmed(3, 7), now, "waiting 1-3, unknown 3-7, waiting 7-9"},
		"its outcome is unknown": {
			newRun(1, 9).cancelled(v1alpha1.ReasonOutcomeUnknown), now, "unknown 1-9",
		},

		"a copy goes unseen": {
			newRun(1, never, ran(2, 60, readyAt(3), endUnseen(20))), now, "waiting 1-2, #1 starting 2-3, #1 running 3-20, #1 unknown 20-60, waiting 60-90",
		},
		"a copy goes unseen, with no lower bound": {
			newRun(2, 60, ran(2, 60, readyAt(3), endUnseen(never))), now, "#1 starting 2-3, #1 unknown 3-60",
		},
		"a copy resumes after it was last seen": {
			newRun(2, 60, ran(2, 60, readyAt(2), paused(5, 30), endUnseen(20))), now, "#1 running 2-5, #1 paused 5-30, waiting 5-30, #1 unknown 30-60",
		},
		"a paused copy goes unseen": {
			newRun(2, 60, ran(2, 60, readyAt(2), paused(5, never), endUnseen(20))), now, "#1 running 2-5, #1 paused 5-20, waiting 5-20, #1 unknown 20-60",
		},

		"it lived 4 s of a 60 s cut":          {newRun(0, 60).deletedAfter(0), now, "unknown 0-60"},
		"it goes unseen, with no lower bound": {newRun(0, 60).deletedAfter(never), now, "unknown 0-60"},
		"it was seen to wait before it went":  {newRun(0, 60).deletedAfter(20), now, "waiting 0-20, unknown 20-60"},
		"its copy was seen to go": {
			newRun(0, 60, ran(2, 30, readyAt(2))).deletedAfter(20), now, "waiting 0-2, #1 running 2-30, unknown 30-60",
		},
		"its copy went unseen too": {
			newRun(0, 60, ran(2, 50, readyAt(2), endUnseen(25))).deletedAfter(20), now, "waiting 0-2, #1 running 2-25, #1 unknown 25-50, unknown 50-60",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, s := range Intervals(tc.run.MLRun, at(now), func(string) time.Time { return at(tc.seenUntil) }) {
				text := fmt.Sprintf("%s %v-%v", strings.ToLower(string(s.Activity)), s.From.Sub(at(0)).Seconds(), s.To.Sub(at(0)).Seconds())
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
