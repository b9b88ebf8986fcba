package model_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// hourOfMarch returns a whole hour since the start of March, and nil for a negative one.
func hourOfMarch(hour int) *metav1.Time {
	if hour < 0 {
		return nil
	}
	return &metav1.Time{Time: time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC)}
}

type measuredRun struct{ *v1alpha1.MLRun }

// newMeasuredRun has 8 accelerators. Its last attempt is canonical, and if it has ended it has succeeded.
func newMeasuredRun(submitted, ended int, attempts ...v1alpha1.Attempt) measuredRun {
	for i := range attempts {
		attempts[i].Number = int32(i + 1)
	}
	run := &v1alpha1.MLRun{
		Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: *hourOfMarch(submitted)}},
		Status: v1alpha1.MLRunStatus{
			Phase: v1alpha1.PhaseSucceeded, EndedAt: hourOfMarch(ended), Attempts: attempts, CanonicalAttempt: int32(len(attempts)),
			PodSets: []v1alpha1.PodSet{{Pods: 2, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "v6e", PerPod: 4}}, {Pods: 1}},
		},
	}
	if ended < 0 {
		run.Status.Phase = v1alpha1.PhaseRunning
	}
	return measuredRun{run}
}

func (r measuredRun) cancelled(reason v1alpha1.Reason) measuredRun {
	r.Status.Phase, r.Status.Reason = v1alpha1.PhaseCancelled, reason
	return r
}

// deletedAfter cancels the run at some time from that hour to its end.
func (r measuredRun) deletedAfter(hour int) measuredRun {
	r.Status.EndUnseen, r.Status.LastSeenAt = true, hourOfMarch(hour)
	return r.cancelled(v1alpha1.ReasonJobSetDeleted)
}

func (r measuredRun) trimmed(from, until, hours int, untimed int32) measuredRun {
	r.Status.Totals.Trimmed = v1alpha1.TrimmedAttempts{Attempts: 5, From: hourOfMarch(from), Until: hourOfMarch(until), Seconds: int64(hours) * 3600, Untimed: untimed}
	return r
}

// The window is from hour 10 to 20, it is hour 30, and the figures are worked out from the hours in each case.
func TestMeasureWithinAWindow(t *testing.T) {
	const never = -1
	type change = func(*v1alpha1.Attempt)
	newRun, stamp := newMeasuredRun, hourOfMarch
	ran := func(cluster string, from, to int, changes ...change) v1alpha1.Attempt {
		a := v1alpha1.Attempt{Cluster: cluster, CreatedAt: stamp(from), StartedAt: stamp(from), EndedAt: stamp(to)}
		for _, apply := range changes {
			apply(&a)
		}
		return a
	}
	pause := func(partial bool) func(from, to int) change {
		return func(from, to int) change {
			return func(a *v1alpha1.Attempt) {
				a.Pauses = append(a.Pauses, v1alpha1.Pause{From: *stamp(from), To: stamp(to), Partial: partial})
			}
		}
	}
	paused, partlyPaused := pause(false), pause(true)
	readyAt := func(hour int) change { return func(a *v1alpha1.Attempt) { a.ReadyAt = stamp(hour) } }
	lastSeenAt := func(hour int) change { return func(a *v1alpha1.Attempt) { a.LastSeenAt = stamp(hour) } }
	endUnseen := func(a *v1alpha1.Attempt) { a.EndUnseen = true }
	succeeded := func(a *v1alpha1.Attempt) { a.Result.Phase = v1alpha1.PhaseSucceeded }
	inferred := func(a *v1alpha1.Attempt) {
		a.Evidence, a.AdmittedAt, a.CreatedAt, a.StartedAt = v1alpha1.EvidenceInferred, a.StartedAt, nil, nil
	}

	for name, tc := range map[string]struct {
		run measuredRun
		// lastSeen has the clusters that the hub no longer sees.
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
		"end unseen, but bounded":   {run: newRun(10, 18, ran("a", 11, 18, endUnseen, lastSeenAt(15))), held: 4, unknown: 3, queued: 1},
		"came and went in a cut":    {run: newRun(11, 17).deletedAfter(11), unknown: 6},
		"waited, then went unseen":  {run: newRun(11, 25).deletedAfter(14), unknown: 6, queued: 3},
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
			now := stamp(30).Time
			if tc.now != 0 {
				now = stamp(tc.now).Time
			}
			usage := model.Measure(tc.run.MLRun, model.Span{From: stamp(10).Time, To: stamp(20).Time}, now, func(cluster string) time.Time {
				if hour, lost := tc.lastSeen[cluster]; lost {
					return stamp(hour).Time
				}
				return now
			})
			type figures struct {
				Run, Chips [3]float64
				Queued     float64
			}
			got := figures{Queued: usage.QueueHours}
			for _, a := range usage.Attempts {
				for i, hours := range []model.Hours{a.Held, a.Lost, a.Unknown} {
					got.Run[i] += hours.Run
					got.Chips[i] += hours.Devices[model.Device{Name: "v6e", Class: v1alpha1.DeviceAccelerator}]
				}
			}
			want := figures{[3]float64{tc.held, tc.lost, tc.unknown}, [3]float64{8 * tc.held, 8 * tc.lost, 8 * tc.unknown}, tc.queued}
			if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
				t.Errorf("held, lost and unknown (-want +got):\n%s", diff)
			}
		})
	}
}
