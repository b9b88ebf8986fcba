package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/present"
)

// catchUpTime lets a hub that has just taken its Lease record what the spokes saw while no hub was running.
const catchUpTime = 15 * time.Second

// awaitSweep waits for a sweep, which is all the jobs with the filter's labels. It returns only when a fresh list
// finds such jobs and all are over, so a job that is submitted meanwhile is waited for too.
func (w *waiter) awaitSweep(ctx context.Context, filter query.Filter, format present.Format) error {
	// ended has the runs that were seen to end, since their MLRuns may be gone by the next look.
	ended := w.filedRuns(ctx, filter)
	var noted, awaitsHub bool
	for {
		members, err := w.client.Sweep(ctx, filter, ended)
		for i, m := range members {
			if j := slices.IndexFunc(ended, func(run *v1alpha1.MLRun) bool { return run.Name == m.Name && run.Status.Phase.Final() }); j >= 0 && (m.Run == nil || !m.Run.Status.Phase.Final()) {
				members[i].Run = ended[j]
			}
		}
		waiting := slices.DeleteFunc(slices.Clone(members), func(m query.Member) bool { return isOver(m.Run) })
		switch {
		case ctx.Err() != nil && awaitsHub:
			return w.explain(ctx, ctx.Err(), "no hub is at work, so the sweep may have more runs than those that are over")
		case ctx.Err() != nil && noted && len(members) == 0:
			return w.explain(ctx, ctx.Err(), "no job with those labels was seen")
		case err != nil && (!query.IsPassing(err) || ctx.Err() != nil):
			return w.explain(ctx, err, "the jobs with those labels could not be listed in that time")
		case len(members) == 0:
			if !noted {
				say(w.cmd, fmt.Sprintf("Waiting, although no job in namespace %s has been seen with the labels %s.", filter.Namespace, filter.Labels))
			}
			noted = true
			w.client.Pause(ctx)
		case len(waiting) > 0:
		// With no hub at work, a job may have failed and gone without a trace on the manager.
		case !slices.ContainsFunc(members, hasFailed) && !w.client.Health(ctx).HubStoppedAt.IsZero():
			if !awaitsHub {
				say(w.cmd, "Waiting for a hub, since only that can tell whether these are all the runs.")
			}
			awaitsHub = true
			w.client.Pause(ctx)
		case awaitsHub:
			select {
			case <-ctx.Done():
			case <-w.client.Clock.After(catchUpTime):
				ended, awaitsHub = append(w.filedRuns(ctx, filter), ended...), false
			}
		default:
			return w.concludeSweep(members, format)
		}
		for i, m := range waiting {
			noted = false
			awaited, err := w.awaitEnd(ctx, m.Name)
			if err != nil {
				return w.explain(ctx, err, fmt.Sprintf("%d of %d runs were not seen to end; %s", len(waiting)-i, len(members), lastSeen(m.Name, awaited)))
			}
			ended = append(slices.DeleteFunc(ended, func(run *v1alpha1.MLRun) bool { return run.Name == awaited.Run.Name }), awaited.Run)
		}
	}
}

func hasFailed(m query.Member) bool { return m.Run.Status.Phase == v1alpha1.PhaseFailed }

// filedRuns returns the sweep's finished runs from the history. If no hub answers, it warns that only the MLRuns are used.
func (w *waiter) filedRuns(ctx context.Context, filter query.Filter) (runs []*v1alpha1.MLRun) {
	filter.Phases = []v1alpha1.Phase{v1alpha1.PhaseSucceeded, v1alpha1.PhaseFailed, v1alpha1.PhaseCancelled}
	history, err := w.client.History(ctx, w.server)
	if err == nil {
		for page, failure := range history.Lists(ctx, filter) {
			runs, err = append(runs, page.Items...), failure
		}
	}
	if cause, unreachable := errors.AsType[*query.NoHistoryError](err); unreachable {
		say(w.cmd, "Warning: runs whose MLRun is gone are left out, since "+cause.Error()+".")
	}
	return runs
}

func (w *waiter) concludeSweep(members []query.Member, format present.Format) error {
	out := w.cmd.OutOrStdout()
	items, counts := &present.List[*v1alpha1.MLRun]{To: out, Format: format}, map[v1alpha1.Phase]int{}
	var errs []error
	for _, m := range members {
		if counts[m.Run.Status.Phase]++; m.Run.Status.Phase != v1alpha1.PhaseSucceeded {
			say(w.cmd, outcome(m.Run).Error())
		}
		errs = append(errs, printEnded(out, format, m.Run, items.Add))
	}
	if format.Encoded() {
		errs = append(errs, items.Close())
	}
	failed, cancelled, deactivated := counts[v1alpha1.PhaseFailed], counts[v1alpha1.PhaseCancelled], counts[v1alpha1.PhaseSuspended]
	summary := fmt.Errorf("of %d runs, %d failed and %d were cancelled", len(members), failed, cancelled)
	if deactivated > 0 {
		summary = fmt.Errorf("%w, and Kueue has deactivated %d", summary, deactivated)
	}
	switch {
	case failed > 0:
		errs = append(errs, &ExitError{exitFailed, summary})
	case deactivated > 0:
		errs = append(errs, &ExitError{exitDeactivated, summary})
	case cancelled > 0:
		errs = append(errs, &ExitError{exitCancelled, summary})
	}
	return errors.Join(errs...)
}
