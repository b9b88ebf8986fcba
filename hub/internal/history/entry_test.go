package history

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func at(hour int) time.Time { return time.Date(2026, 3, 1, hour, 0, 0, 0, time.UTC) }

// version returns an entry of the MLRun that was made at one hour, and explained at another.
func version(made, explained int, resourceVersion string, phase v1alpha1.Phase, changes ...func(*Entry)) Entry {
	e := Entry{Run: &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Name: "train", UID: types.UID(at(made).String()), CreationTimestamp: metav1.NewTime(at(made)), ResourceVersion: resourceVersion},
		Status:     v1alpha1.MLRunStatus{Phase: phase, ExplainedAt: model.Stamp(at(explained)), Attempts: []v1alpha1.Attempt{{UID: "copy"}}},
	}}
	if phase.Final() {
		e.Run.Status.Attempts[0].EndedAt = model.Stamp(at(explained))
	}
	for _, change := range changes {
		change(&e)
	}
	return e
}

func TestTheLaterVersionStandsInEitherOrder(t *testing.T) {
	const running, requeued, succeeded, cancelled = v1alpha1.PhaseRunning, v1alpha1.PhaseRequeued, v1alpha1.PhaseSucceeded, v1alpha1.PhaseCancelled
	unlisted := func(e *Entry) { e.Unlisted = true }
	unknown := func(e *Entry) { e.Run.Status.Reason = v1alpha1.ReasonOutcomeUnknown }
	for name, versions := range map[string][2]Entry{
		"two versions of an MLRun":       {version(1, 2, "9", running), version(1, 2, "10", requeued)},
		"it goes on without its MLRun":   {version(1, 2, "9", running), version(1, 3, "9", cancelled, unlisted)},
		"two versions without one":       {version(1, 2, "9", running, unlisted), version(1, 3, "9", requeued, unlisted)},
		"its MLRun is made again":        {version(1, 2, "9", running, unlisted), version(3, 3, "20", requeued)},
		"on a rebuilt manager":           {version(1, 2, "900", running), version(3, 3, "20", requeued)},
		"another hub knows the outcome":  {version(1, 4, "9", cancelled, unlisted, unknown), version(1, 3, "9", succeeded, unlisted)},
		"made anew from what was left":   {version(5, 5, "20", cancelled, func(e *Entry) { e.Run.Status.Attempts = nil }), version(1, 2, "9", succeeded)},
		"another hub saw it end earlier": {version(1, 4, "9", running, unlisted), version(1, 3, "9", succeeded, unlisted)},
	} {
		earlier, later := versions[0], versions[1]
		for _, merged := range []Entry{Merge(earlier, later, at(9)), Merge(later, earlier, at(9)), Merge(later, later, at(9))} {
			if got := merged.Run.Status.Phase; got != later.Run.Status.Phase || merged.Unlisted != later.Unlisted {
				t.Errorf("%s: got %s, want %s", name, got, later.Run.Status.Phase)
			}
		}
	}
}

func TestWhichNamespaceARunBelongsTo(t *testing.T) {
	in := func(uid types.UID, unlisted bool) Entry {
		return version(1, 2, "9", v1alpha1.PhaseRunning, func(e *Entry) { e.NamespaceUID, e.Unlisted = uid, unlisted })
	}
	for name, tc := range map[string]struct {
		stored, next Entry
		want         types.UID
	}{
		"the cache catches up":            {in("", false), in("new", false), "new"},
		"its MLRun is in the new one":     {in("old", false), in("new", false), "new"},
		"the namespace is gone":           {in("old", false), in("", false), "old"},
		"only an MLRun moves it to a new": {in("old", false), in("new", true), "old"},
	} {
		if got := Merge(tc.stored, tc.next, at(9)).NamespaceUID; got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
