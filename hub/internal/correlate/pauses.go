package correlate

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// maxPauses is the schema's limit.
const maxPauses = 8

// mergePauses records when an open attempt's copy was suspended, so that the time is not charged.
func (e *evaluation) mergePauses(a *v1alpha1.Attempt, js *observe.JobSet) {
	runningSince := started(a)
	if n := len(a.Pauses); n > 0 {
		last := &a.Pauses[n-1]
		if last.To == nil {
			// The status trails the spec, and has the time.
			if !js.Suspended && !js.UnsuspendedAt.IsZero() {
				last.To = stamp(js.UnsuspendedAt)
				if last.To.Before(&last.From) {
					last.To = stamp(notBefore(e.Now, last.From.Time))
				}
			}
			return
		}
		runningSince = last.To.Time
	}
	switch {
	case js.Finished(): // Kueue may suspend a copy that has ended.
	case js.Suspended:
		addPause(a, v1alpha1.Pause{From: *stamp(notBefore(cmp.Or(js.SuspendedAt, e.Now), runningSince))})
	case js.UnsuspendedAt.After(runningSince.Add(clockSkew)):
		addPause(a, v1alpha1.Pause{From: *stamp(runningSince), To: stamp(js.UnsuspendedAt), Partial: true})
	}
}

func addPause(a *v1alpha1.Attempt, pause v1alpha1.Pause) {
	if len(a.Pauses) < maxPauses {
		a.Pauses = append(a.Pauses, pause)
		return
	}
	// The new one stays exact, since it may be open.
	last := len(a.Pauses) - 1
	a.Pauses[last-1].To, a.Pauses[last-1].Partial = a.Pauses[last].To, true
	a.Pauses[last] = pause
}

// timeHeld returns how long an attempt's copy held its pods, if that is known exactly.
func timeHeld(a *v1alpha1.Attempt) (held time.Duration, known bool) {
	if a.StartedAt == nil || a.Open() || a.EndUnseen || slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return p.Partial }) {
		return 0, false
	}
	held = a.EndedAt.Sub(a.StartedAt.Time)
	for _, pause := range a.Pauses {
		held -= max(0, cmp.Or(pause.To, a.EndedAt).Sub(pause.From.Time))
	}
	return max(0, held), true
}
