package usage

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Every time in these tests is a whole hour since the start of March.
func at(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

func stamp(hour int) *metav1.Time { return &metav1.Time{Time: at(hour)} }

// never stands for the end of what has not ended.
const never = -1

func end(hour int) *metav1.Time {
	if hour == never {
		return nil
	}
	return stamp(hour)
}

type change = func(*v1alpha1.Attempt)

func ran(cluster string, from, to int, changes ...change) v1alpha1.Attempt {
	a := v1alpha1.Attempt{Cluster: cluster, CreatedAt: stamp(from), StartedAt: stamp(from), EndedAt: end(to)}
	for _, apply := range changes {
		apply(&a)
	}
	return a
}

type testRun struct{ *v1alpha1.MLRun }

// newRun has 8 accelerators. Its last attempt is canonical, and if it has ended it has succeeded.
func newRun(submitted, ended int, attempts ...v1alpha1.Attempt) testRun {
	for i := range attempts {
		attempts[i].Number = int32(i + 1)
	}
	run := &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{Kind: "JobSet", UID: "job", CreatedAt: *stamp(submitted)}},
		Status: v1alpha1.MLRunStatus{
			Phase: v1alpha1.PhaseSucceeded, EndedAt: end(ended), Attempts: attempts, CanonicalAttempt: int32(len(attempts)),
			PodSets: []v1alpha1.PodSet{{Pods: 2, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "v6e", PerPod: 4}}, {Pods: 1}},
		},
	}
	if ended == never {
		run.Status.Phase = v1alpha1.PhaseRunning
	}
	return testRun{run}
}

func (r testRun) trimmed(from, until, hours int) testRun {
	r.Status.Totals.Trimmed = v1alpha1.TrimmedAttempts{Attempts: 5, From: end(from), Until: end(until), Seconds: int64(hours) * 3600}
	return r
}

// tally has the window from 10 to 20, at hour 30. The hub has seen every cluster up to seenUntil.
func tally(by Key, seenUntil int) runTally {
	return runTally{&Tally{Window: model.Span{From: at(10), To: at(20)}, By: Grouping{by}, Zone: time.UTC, Now: at(30)}, seenUntil}
}

type runTally struct {
	*Tally
	seenUntil int
}

func (t runTally) Add(run *v1alpha1.MLRun) bool {
	return t.Tally.Add(SheetOf(run, t.Now, func(string) time.Time { return at(t.seenUntil) }))
}
