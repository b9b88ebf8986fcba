package usage

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The window is from 10 to 20, and the figures are worked out from the hours in each case.
func TestFigures(t *testing.T) {
	for name, tc := range map[string]struct {
		run                         testRun
		lastSeen                    map[string]int
		now                         int
		held, lost, unknown, queued float64
	}{
		"inside":                    {run: newRun(11, 15, ran("a", 12, 15)), held: 3, queued: 1},
		"across the start":          {run: newRun(5, 14, ran("a", 8, 14)), held: 4},
		"across the end":            {run: newRun(15, 25, ran("a", 17, 25)), held: 3, queued: 2},
		"across both":               {run: newRun(0, 25, ran("a", 1, 25)), held: 10},
		"ends as the window starts": {run: newRun(0, 10, ran("a", 1, 10))},
		"comes as the window ends":  {run: newRun(20, 25, ran("a", 20, 25))},
		"waits across the start":    {run: newRun(2, 14, ran("a", 13, 14)), held: 1, queued: 3},
		"still waits":               {run: newRun(16, never), queued: 4},
		"the future does not count": {run: newRun(11, never, ran("a", 12, never)), now: 17, held: 5, queued: 1},
		"moved":                     {run: newRun(10, 19, ran("a", 11, 13), ran("b", 16, 19)), held: 2 + 3, lost: 2, queued: 1 + 3},
		"requeued":                  {run: newRun(10, never, ran("a", 11, 13)), held: 2, lost: 2, queued: 1 + 7},
		"its result is taken late":  {run: newRun(10, 18, ran("a", 11, 13, succeeded)), held: 2, queued: 1},
		"cancelled in the queue":    {run: newRun(11, 14).cancelled(v1alpha1.ReasonJobSetDeleted), queued: 3},
		"deleted at some time":      {run: newRun(11, 14).cancelled(v1alpha1.ReasonOutcomeUnknown), unknown: 3},
		"deleted after an attempt":  {run: newRun(10, 19, ran("a", 11, 13)).cancelled(v1alpha1.ReasonOutcomeUnknown), held: 2, unknown: 6, queued: 1},

		"pauses":                   {run: newRun(10, 19, ran("a", 10, 19, paused(11, 13), paused(15, 16))), held: 9 - 3, queued: 3},
		"a pause across the start": {run: newRun(5, 15, ran("a", 5, 15, paused(8, 12))), held: 3, queued: 2},
		"still paused":             {run: newRun(10, never, ran("a", 10, never, paused(14, never))), held: 4, queued: 6},
		"a partial pause":          {run: newRun(10, 19, ran("a", 10, 19, partlyPaused(12, 16))), held: 5, unknown: 4},
		"a partial one at the end": {run: newRun(10, 25, ran("a", 10, 25, partlyPaused(18, 23))), held: 8, unknown: 2},

		"end unseen":                {run: newRun(10, 18, ran("a", 11, 18, readyAt(12), endUnseen)), held: 1, unknown: 6, queued: 1},
		"end unseen, after a pause": {run: newRun(10, 18, ran("a", 10, 18, paused(12, 15), endUnseen)), held: 2, unknown: 3, queued: 3},
		"inferred":                  {run: newRun(10, 17, ran("a", 12, 17, inferred)), unknown: 5, queued: 2},
		"inferred, across the end":  {run: newRun(10, 27, ran("a", 12, 27, inferred)), unknown: 8, queued: 2},

		"its worker is lost":      {run: newRun(10, never, ran("a", 11, never)), lastSeen: map[string]int{"a": 14}, held: 3, unknown: 6, queued: 1},
		"another worker is lost":  {run: newRun(10, never, ran("a", 11, never)), lastSeen: map[string]int{"b": 14}, held: 9, queued: 1},
		"lost while it is paused": {run: newRun(10, never, ran("a", 10, never, paused(12, never))), lastSeen: map[string]int{"a": 15}, held: 2, unknown: 5, queued: 3},
		"lost after its end":      {run: newRun(10, 16, ran("a", 10, 16)), lastSeen: map[string]int{"a": 12}, held: 6},
		"the hub stopped":         {run: newRun(10, never, ran("a", 11, never)), lastSeen: map[string]int{"": 15, "a": 15}, held: 4, unknown: 5, queued: 1},
		"it waited when it did":   {run: newRun(11, never), lastSeen: map[string]int{"": 15}, unknown: 5, queued: 4},

		"a stray beside its successor": {run: newRun(10, 16, ran("a", 10, never), ran("b", 13, 16)), held: 10 + 3, lost: 10},
		"a stray after a cancellation": {run: newRun(10, 14, ran("a", 10, 19)).cancelled(v1alpha1.ReasonJobSetDeleted), held: 9, lost: 5},

		"trimmed, inside":           {run: newRun(10, 20, ran("a", 10, 11), ran("b", 18, 20)).trimmed(12, 17, 3, 0), held: 1 + 3 + 2, lost: 1 + 3, queued: 1 + 2 + 1},
		"trimmed, some untimed":     {run: newRun(10, 20, ran("a", 10, 11), ran("b", 18, 20)).trimmed(12, 17, 3, 1), held: 6, lost: 4, unknown: 5 - 3, queued: 1 + 1},
		"trimmed, across the start": {run: newRun(0, 20, ran("a", 0, 1), ran("b", 18, 20)).trimmed(2, 14, 9, 0), held: 2, unknown: 4, queued: 4},
		"trimmed, short and across": {run: newRun(0, 20, ran("a", 0, 1), ran("b", 18, 20)).trimmed(2, 14, 1, 0), held: 2, unknown: 1, queued: 4},
		"trimmed, across the end":   {run: newRun(10, 28, ran("a", 10, 11), ran("b", 27, 28)).trimmed(17, 26, 1, 2), held: 1, lost: 1, unknown: 3, queued: 6},
		"trimmed, outside":          {run: newRun(0, 20, ran("a", 0, 1), ran("b", 12, 20)).trimmed(2, 9, 6, 1), held: 8, queued: 2},
		"trimmed, without bounds":   {run: newRun(10, 20, ran("a", 10, 11), ran("b", 18, 20)).trimmed(never, never, 3, 0), held: 6, lost: 4},
	} {
		t.Run(name, func(t *testing.T) {
			sums := tally(ByNamespace, tc.lastSeen)
			if tc.now != 0 {
				sums.Now = at(tc.now)
			}
			want := Row{
				Key: keyTotal, RunHours: tc.held, LostRunHours: tc.lost, UnknownRunHours: tc.unknown, QueueHours: tc.queued,
				AcceleratorHours: 8 * tc.held, LostAcceleratorHours: 8 * tc.lost, UnknownAcceleratorHours: 8 * tc.unknown,
			}
			if tc.held+tc.unknown+tc.queued > 0 {
				want.Runs = 1
			}
			if counted := sums.Add(tc.run.MLRun); counted != (want.Runs == 1) {
				t.Errorf("Add is %t", counted)
			}
			if diff := cmp.Diff(want, sums.Report().Total); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
