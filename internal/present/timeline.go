package present

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Moment is one line of a run's history.
type Moment struct {
	At time.Time
	// Attempt is zero for the run as a whole.
	Attempt       int32
	Cluster, What string
}

// Timeline returns a run's history, oldest first.
func Timeline(run *v1alpha1.MLRun) []Moment {
	moments := []Moment{{At: run.Spec.Source.CreatedAt.Time, What: "Submitted"}}
	for i := range run.Status.Attempts {
		a := &run.Status.Attempts[i]
		note := func(at *metav1.Time, what string) {
			if at != nil {
				moments = append(moments, Moment{at.Time, a.Number, a.Place(), what})
			}
		}
		if a.Evidence == v1alpha1.EvidenceInferred {
			note(a.AdmittedAt, "Admitted; the hub did not see this copy")
		} else if !a.Local {
			note(a.CreatedAt, "Copy created")
		}
		note(a.StartedAt, "Starting")
		// Events of one second keep the order in which they are noted. A pause from an earlier second has to
		// end before anything else can happen.
		fromEarlier := func(pause v1alpha1.Pause) bool { return pause.From.Before(pause.To) }
		for _, pause := range a.Pauses {
			if fromEarlier(pause) {
				note(pause.To, resumption(pause))
			}
		}
		note(a.ReadyAt, "Running")
		if trimmed := &a.TrimmedInterruptions; trimmed.Count > 0 {
			note(&trimmed.Through, fmt.Sprintf("%d interruptions up to here are left out", trimmed.Count))
		}
		noteRecoveries(a, note)
		for _, pause := range a.Pauses {
			if !pause.Partial {
				note(&pause.From, "Suspended")
			}
			if !fromEarlier(pause) {
				note(pause.To, resumption(pause))
			}
		}
		if a.Stray {
			note(a.DisplacedAt, "Left running for nobody")
		}
		if a.EndUnseen {
			note(a.LastSeenAt, "Last seen")
			note(a.EndedAt, "Ended by then: "+EndText(run, a))
		} else {
			note(a.EndedAt, "Ended: "+EndText(run, a))
		}
	}
	if trimmed := run.Status.Totals.Trimmed; trimmed.Attempts > 0 {
		moments = append(moments, Moment{At: cmp.Or(trimmed.From, &trimmed.Through).Time, What: fmt.Sprintf("%d attempts are left out here", trimmed.Attempts)})
	}
	if ended := run.Status.EndedAt; ended != nil {
		what := "Run " + string(run.Status.Phase)
		if run.Status.EndUnseen {
			what += " by then"
		}
		moments = append(moments, Moment{At: ended.Time, What: what})
	}
	slices.SortStableFunc(moments, func(a, b Moment) int { return a.At.Compare(b.At) })
	return moments
}

// windingDown is how long before an attempt ends its pods may stop being ready, without any try to recover.
const windingDown = 10 * time.Second

func resumption(pause v1alpha1.Pause) string {
	if pause.Partial {
		return "Resumed, after a suspension of unknown length"
	}
	return "Resumed"
}

// noteRecoveries notes an attempt's interruptions and its recoveries, in their sequence. The record has them in two
// lists, in whole seconds. So an interruption in the second in which a recovery ends comes after that end, unless no
// other interruption explains the recovery.
func noteRecoveries(a *v1alpha1.Attempt, note func(at *metav1.Time, what string)) {
	var (
		pending = a.Interruptions
		// explainedAt is when the last interruption that was noted, or its last repeat, began.
		explainedAt time.Time
		// explained is true if an interruption has come since the attempt last ran.
		explained bool
	)
	noteNext := func() {
		note(&pending[0].At, "Interrupted: "+InterruptionText(&pending[0]))
		pending, explainedAt, explained = pending[1:], pending[0].Last(), true
	}
	for j := 1; j < len(a.Intervals); j++ {
		was, next := a.Intervals[j-1].Activity, &a.Intervals[j]
		for len(pending) > 0 && pending[0].At.Before(&next.From) {
			noteNext()
		}
		switch sameSecond := len(pending) > 0 && pending[0].At.Equal(&next.From); {
		case j == len(a.Intervals)-1 && a.Result.Phase == v1alpha1.PhaseSucceeded && next.Activity != v1alpha1.ActivityRunning:
			// The attempt's pods had finished, so this is no recovery.
		case j == len(a.Intervals)-1 && next.Activity == v1alpha1.ActivityRecovering && a.EndedAt != nil && a.EndedAt.Sub(next.From.Time) <= windingDown:
			// The pods were stopping for good.
		case was != v1alpha1.ActivityRecovering && next.Activity == v1alpha1.ActivityRecovering:
			if sameSecond {
				noteNext()
			}
			note(&next.From, "Recovering")
		case was == v1alpha1.ActivityRecovering && next.Activity == v1alpha1.ActivityRunning:
			if sameSecond && !explained {
				noteNext()
			}
			note(&next.From, "Running again")
			explained = explainedAt.After(next.From.Time) // A crash loop explains the recoveries up to its last repeat.
		}
	}
	for len(pending) > 0 {
		noteNext()
	}
}
