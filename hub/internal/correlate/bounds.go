package correlate

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// keptAttempts is how many attempts an MLRun lists, unless more than that are open or pinned.
	keptAttempts = 32
	// maxAttempts is the schema's limit, which even open attempts cannot pass.
	maxAttempts = 64
	// openAttemptGrace is how long an attempt that stays open or pinned can keep its run beyond retention.
	openAttemptGrace = 7 * 24 * time.Hour
)

// trimAttempts drops attempts from the middle of a long list, and adds them to the totals. Unless the schema's
// limit forces it, an attempt is dropped only after its end has been stored, since every hub's history reads the
// end from the MLRun.
func trimAttempts(v *view, status *v1alpha1.MLRunStatus) {
	trimTo(v, status, keptAttempts, func(a *v1alpha1.Attempt) bool {
		stored := lastAttempt(v.stored, func(was *v1alpha1.Attempt) bool { return was.Key() == a.Key() })
		return !a.Open() && !v.pinned(a) && stored != nil && !stored.Open()
	})
	trimTo(v, status, maxAttempts, func(*v1alpha1.Attempt) bool { return true })
}

func trimTo(v *view, status *v1alpha1.MLRunStatus, limit int, expendable func(*v1alpha1.Attempt) bool) {
	for i := 1; len(status.Attempts) > limit && i < len(status.Attempts)-1; {
		a := &status.Attempts[i]
		if !expendable(a) || a.Number == status.CanonicalAttempt {
			i++
			continue
		}
		status.Totals.Trimmed = model.Trim(v.Run, status, a, v.Now)
		status.Attempts = slices.Delete(status.Attempts, i, i+1)
	}
}

// trimmedAway reports whether a copy created then may be in the totals already.
func (v *view) trimmedAway(createdAt time.Time) bool {
	trimmed := v.stored.Totals.Trimmed
	return trimmed.Attempts > 0 && !createdAt.After(trimmed.Through.Time)
}

// expiryOf returns when an MLRun is to be deleted, or zero. An MLRun stays while its job exists and is unfinished,
// since the hub would otherwise record that job again.
func expiryOf(v *view, status *v1alpha1.MLRunStatus) time.Time {
	over := v.source == nil || v.source.Gone() || v.source.Finished() || v.Kind.FromWorkloads && v.workloadState().Finish != nil
	if !status.Phase.Final() || !over {
		return time.Time{}
	}
	expiry := endedAt(v, status).Add(v.Retention)
	if lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.Open() || v.pinned(a) }) != nil {
		expiry = expiry.Add(openAttemptGrace)
	}
	return expiry
}
