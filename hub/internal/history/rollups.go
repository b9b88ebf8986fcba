package history

import (
	"context"
	"slices"
	"time"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// KeepRollups makes the missing rollups once a minute, until ctx ends. The rollups can be grouped by the team labels.
// It runs apart from Run, which must not wait for the seconds that rolling up a month takes.
func (f *Filer) KeepRollups(ctx context.Context, teamLabels []string) {
	var labels usage.Grouping
	for _, name := range append([]string{"team"}, teamLabels...) { // Most fleets bill by "team", even if it is not configured.
		labels = append(labels, usage.LabelKey(name))
	}
	labels = slices.Compact(slices.Sorted(slices.Values(labels)))

	ticker := f.options.Clock.NewTicker(checkInterval)
	defer ticker.Stop()
	for due := (time.Time{}); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
		now := f.options.Clock.Now()
		store, err := f.Store()
		if err != nil || f.Problem() != nil || now.Before(due) {
			continue
		}
		past := model.Span{To: now}
		if due = now.Add(reviewInterval); f.options.Retention > 0 {
			past.From = now.Add(-f.options.Retention) // An older folder loses runs all the time.
		}
		if err := store.RollUp(ctx, past, labels); err != nil && ctx.Err() == nil && f.Problem() == nil {
			f.options.Log.Error(err, "Could not add up past months ahead of time, so reports on them are slower")
		}
	}
}
