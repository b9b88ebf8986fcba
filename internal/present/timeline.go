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
		note(a.ReadyAt, "Running")
		if trimmed := &a.TrimmedInterruptions; trimmed.Count > 0 {
			note(&trimmed.Through, fmt.Sprintf("%d interruptions up to here are left out", trimmed.Count))
		}
		for j := range a.Interruptions {
			note(&a.Interruptions[j].At, "Interrupted: "+InterruptionText(&a.Interruptions[j]))
		}
		for j := 1; j < len(a.Intervals); j++ {
			switch was, next := a.Intervals[j-1].Activity, &a.Intervals[j]; {
			case j == len(a.Intervals)-1 && a.Result.Phase == v1alpha1.PhaseSucceeded && next.Activity != v1alpha1.ActivityRunning:
				// The attempt's pods had finished, so this is no recovery.
			case was != v1alpha1.ActivityRecovering && next.Activity == v1alpha1.ActivityRecovering:
				note(&next.From, "Recovering")
			case was == v1alpha1.ActivityRecovering && next.Activity == v1alpha1.ActivityRunning:
				note(&next.From, "Running again")
			}
		}
		for _, pause := range a.Pauses {
			if pause.Partial {
				note(pause.To, "Resumed, after a suspension of unknown length")
				continue
			}
			note(&pause.From, "Suspended")
			note(pause.To, "Resumed")
		}
		if a.Stray {
			note(a.DisplacedAt, "Left running for nobody")
		}
		if a.EndUnseen {
			note(a.LastSeenAt, "Last seen")
			note(a.EndedAt, "Ended by then: "+string(a.EndReason))
		} else {
			note(a.EndedAt, "Ended: "+string(a.EndReason))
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
