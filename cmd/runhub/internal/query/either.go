package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// This file answers from the history, or from the MLRuns if no hub can be reached.

// HubFinder returns a history, or why there is none.
type HubFinder func(context.Context) (*History, error)

// FindWhole is like Find, but asks the history if the run has no MLRun, or if its MLRun leaves out some details.
func (c *Client) FindWhole(ctx context.Context, namespace, name string, hub HubFinder) (*v1alpha1.MLRun, error) {
	run, notFound := c.Find(ctx, namespace, name)
	if notFound == nil && !isAbridged(run) || notFound != nil && !errors.Is(notFound, ErrNoRun) {
		return run, notFound
	}
	history, err := hub(ctx)
	var whole *v1alpha1.MLRun
	if err == nil && run != nil {
		whole, err = history.Run(ctx, namespace, run.Name)
	} else if err == nil {
		whole, err = history.Find(ctx, namespace, name)
	}
	switch _, unreachable := errors.AsType[*NoHistoryError](err); {
	case err == nil:
		return whole, nil
	case run != nil || errors.Is(err, ErrNoRun): // An abridged MLRun itself says what it leaves out.
		return run, notFound
	case unreachable || IsPassing(err):
		return nil, fmt.Errorf("%w. It may be an older run, but %w", notFound, err)
	}
	return nil, err
}

func isAbridged(run *v1alpha1.MLRun) bool {
	unnamed := func(i v1alpha1.Interruption) bool { return i.PreemptorUID != "" && i.Preemptor.Name == "" }
	return run.Status.Totals.Trimmed.Attempts > 0 || slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool {
		return a.TrimmedInterruptions.Count > 0 || slices.ContainsFunc(a.Interruptions, unnamed)
	})
}

// Usage adds up the filter's window.
func (c *Client) Usage(ctx context.Context, filter Filter, by usage.Grouping, zone *time.Location, hub HubFinder) (report usage.Report, err error) {
	history, err := hub(ctx)
	if err == nil {
		report, err = fetch[usage.Report](ctx, history, api.UsagePath, api.UsageValues(filter, by, zone))
	}
	cause, unreachable := errors.AsType[*NoHistoryError](err)
	if !unreachable {
		return report, err
	}
	health := c.Health(ctx)
	tally := &usage.Tally{Window: filter.Window, By: by, Zone: zone, Labels: filter.Labels, Now: c.Clock.Now().Truncate(time.Second)}
	filter.Labels = nil // The tally matches the labels against each span of a run's time.
	for run, err := range c.Runs(ctx, filter) {
		if err != nil {
			return usage.Report{}, err
		}
		tally.Add(usage.SheetOf(run, tally.Now, health.RunSeenUntil(run)))
	}
	return tally.Report(OmissionsOfMLRuns(cause, health, filter.Window)...), nil
}

// OmissionsOfMLRuns returns what an answer from the MLRuns lacks.
func OmissionsOfMLRuns(cause *NoHistoryError, health *Health, window model.Span) []usage.Omission {
	omissions := append([]usage.Omission{cause.Omission()}, usage.OmissionsOf(health.Unwatched)...)
	if health.HubWarning != "" && (window.To.IsZero() || health.HubStoppedAt.Before(window.To)) {
		omissions = append(omissions, usage.Omission{Reason: usage.OmissionNoHub, Message: health.HubWarning})
	}
	return omissions
}
