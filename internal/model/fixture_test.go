package model

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Every time in these tests is a whole second since the start of March.
func at(second int) time.Time { return time.Date(2026, 3, 1, 0, 0, second, 0, time.UTC) }

// never stands for a time that is not set.
const never = -1

func stamp(second int) *metav1.Time {
	if second == never {
		return nil
	}
	return &metav1.Time{Time: at(second)}
}

type change = func(*v1alpha1.Attempt)

func ran(from, to int, changes ...change) v1alpha1.Attempt {
	a := v1alpha1.Attempt{CreatedAt: stamp(from), StartedAt: stamp(from), EndedAt: stamp(to)}
	for _, apply := range changes {
		apply(&a)
	}
	return a
}

func paused(from, to int) change {
	return func(a *v1alpha1.Attempt) { a.Pauses = []v1alpha1.Pause{{From: *stamp(from), To: stamp(to)}} }
}

func partlyPaused(from, to int) change {
	return func(a *v1alpha1.Attempt) {
		a.Pauses = []v1alpha1.Pause{{From: *stamp(from), To: stamp(to), Partial: true}}
	}
}

func readyAt(second int) change { return func(a *v1alpha1.Attempt) { a.ReadyAt = stamp(second) } }

func strayFrom(second int) change {
	return func(a *v1alpha1.Attempt) { a.Stray, a.DisplacedAt = true, stamp(second) }
}

func endUnseen(lastSeen int) change {
	return func(a *v1alpha1.Attempt) { a.EndUnseen, a.LastSeenAt = true, stamp(lastSeen) }
}

func succeeded(a *v1alpha1.Attempt) { a.Result.Phase = v1alpha1.PhaseSucceeded }

func inferred(a *v1alpha1.Attempt) {
	a.Evidence, a.AdmittedAt, a.CreatedAt, a.StartedAt = v1alpha1.EvidenceInferred, a.StartedAt, nil, nil
}

type testRun struct{ *v1alpha1.MLRun }

// newRun makes the last attempt canonical. If the run has ended, it has succeeded.
func newRun(submitted, ended int, attempts ...v1alpha1.Attempt) testRun {
	for i := range attempts {
		attempts[i].Number = int32(i + 1)
	}
	run := &v1alpha1.MLRun{
		Spec:   v1alpha1.MLRunSpec{Source: v1alpha1.Source{CreatedAt: *stamp(submitted)}},
		Status: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseSucceeded, EndedAt: stamp(ended), Attempts: attempts, CanonicalAttempt: int32(len(attempts))},
	}
	if ended == never {
		run.Status.Phase = v1alpha1.PhaseRunning
	}
	return testRun{run}
}

func (r testRun) cancelled(reason v1alpha1.Reason) testRun {
	r.Status.Phase, r.Status.Reason = v1alpha1.PhaseCancelled, reason
	return r
}

// deletedAfter cancels the run at some time from lastSeen to its end.
func (r testRun) deletedAfter(lastSeen int) testRun {
	r.Status.EndUnseen, r.Status.LastSeenAt = true, stamp(lastSeen)
	return r.cancelled(v1alpha1.ReasonJobSetDeleted)
}

func (r testRun) trimmed(from, until int) testRun {
	r.Status.Totals.Trimmed = v1alpha1.TrimmedAttempts{Attempts: 5, From: stamp(from), Until: stamp(until)}
	return r
}
