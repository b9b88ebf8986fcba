package record

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// Every hub writes ("files") each version of each MLRun to its own history, so a standby's history matches the
// leader's. A run that has no MLRun is called unlisted, and every hub works it out for itself.

// reportsSettle is how long the hub is given, after listing a worker, to make the runs that the worker's reports tell of.
const reportsSettle = 15 * time.Second

// History keeps runs beyond their MLRuns. A history.Filer is one.
type History interface {
	// File hands an entry to the history, without waiting for it to be stored.
	File(history.Entry)
	// Secure returns once the entry is safe, or fails.
	Secure(context.Context, history.Entry) error
	Recall(ctx context.Context, namespace, job string, since time.Time) ([]*v1alpha1.MLRun, error)
}

var _ history.Recorder = (*Controller)(nil)

func (w *watches) runChanged(change watch.Change[*store.Cached]) {
	if known := (remembered{Cached: change.Object}); known.Phase != "" { // An MLRun without a phase has nothing to record yet.
		if change.Gone {
			known.unlistedAt = w.Clock.Now()
		}
		w.memory.put(known, func(remembered) bool { return true })
		// Skip the packed runs of the first list: the history asks for them through Refile when it opens, a few at a time.
		if known.Active() != nil || change.Witnessed || change.Gone || w.refiled.Load() {
			w.History.File(w.entryOf(known.Run(), true))
		}
	}
	if change.Gone {
		w.echoes.cancel(change.Object.UID)
		w.queue.Add(change.Object.Key)
		return
	}
	w.heardOf(change.Object.Key, change.Object)
}

// heardOf queues a run that has a new version, unless that is only the echo of a routine write. Most other versions
// are this hub's own as well, so none is urgent.
func (w *watches) heardOf(key model.Key, run metav1.Object) {
	switch w.echoes.arrived(run.GetUID(), run.GetResourceVersion()) {
	case news:
		w.queue.AddLast(key)
	case echo:
		w.Runs.NoteCached(key, run)
	case unpaired:
	}
}

// fileUnlisted stores a version of a run that has no MLRun, in memory and in the history.
func (w *watches) fileUnlisted(run *v1alpha1.MLRun) {
	w.memory.put(remembered{store.Hold(run), w.Clock.Now()}, func(earlier remembered) bool { return !earlier.listed() })
	w.History.File(w.entryOf(run, false))
}

func (w *watches) entryOf(run *v1alpha1.MLRun, listed bool) history.Entry {
	entry := history.Entry{Run: w.withAllLabels(run), Unlisted: !listed}
	if namespace := w.namespaceOf(run); namespace != nil {
		entry.NamespaceUID = namespace.UID
	}
	return entry
}

// withAllLabels adds those of the job's labels that an MLRun has no room for.
func (w *watches) withAllLabels(run *v1alpha1.MLRun) *v1alpha1.MLRun {
	if len(run.Status.Labels) != model.MaxLabels {
		return run
	}
	for _, s := range w.seen.Get(kinds.KeyOf(run)).Jobs {
		if s.Cluster == ledger.Manager && len(s.Labels) > model.MaxLabels && correlate.IsRunOf(run, s.Job) {
			whole := *run
			whole.Status.Labels = maps.Clone(s.Labels)
			maps.Copy(whole.Status.Labels, run.Status.Labels)
			return &whole
		}
	}
	return run
}

// queueUnlisted queues the runs that have no MLRun and may still change, since a search of the MLRuns would miss them.
func (w *watches) queueUnlisted() {
	for _, known := range w.memory.withoutMLRun() {
		if run := known.Active(); run != nil && (!run.Status.Settled() || !run.Status.OutcomeKnown()) {
			w.enqueue(known.Key, !run.Status.Settled())
		}
	}
}

// Refile implements history.Recorder. A key may have been reconciled while the history was down, so each is queued again.
func (c *Controller) Refile(pause func()) {
	c.watches.refiled.Store(true)
	for _, known := range c.watches.memory.where(func(remembered) bool { return true }) {
		c.History.File(c.watches.entryOf(known.Run(), known.listed()))
		pause()
	}
	c.watches.queueAll()
}

// Knows implements history.Recorder.
func (c *Controller) Knows(name types.NamespacedName) bool { return c.watches.memory.has(name) }

// Adopt implements history.Recorder.
func (c *Controller) Adopt(unsettled []*v1alpha1.MLRun) {
	for _, run := range unsettled {
		c.watches.memory.put(remembered{store.Hold(run), c.Clock.Now()}, func(remembered) bool { return false })
		c.Queue.Add(kinds.KeyOf(run))
	}
}

// Watching implements history.Recorder. A watch that has to list again begins a new span.
func (c *Controller) Watching() model.Span {
	runs, workloads := c.Manager.State(store.Resource().GroupResource()), c.Manager.State(kinds.WorkloadResource())
	if runs.Since.IsZero() {
		return model.Span{}
	}
	span := model.Span{From: model.Later(runs.Since, workloads.Since), To: runs.ConfirmedAt}
	if runs.Current() && c.Lag(ledger.Manager, runs.Resource.Resource) == 0 {
		span.To = c.Clock.Now()
	}
	return span
}

// ReportsCover implements history.Recorder.
func (c *Controller) ReportsCover(since time.Time) bool {
	now, workers := c.Clock.Now(), c.Fleet.Names()
	return len(workers) > 0 && c.backfill.Pending(now) == 0 && now.Sub(c.Watching().From) > reportsSettle && !slices.ContainsFunc(workers, func(name string) bool {
		worker := c.watches.cluster(name)
		return worker == nil || slices.ContainsFunc(kinds.Except(c.Excluded), func(kind kinds.Kind) bool {
			if worker.State(kind.Resource().GroupResource()).Availability == watch.Absent {
				return false
			}
			view := c.viewOf(name, kind, nil, now)
			return view.Link != correlate.Up || now.Sub(view.WatchingSince) < reportsSettle ||
				view.ReportedSince.IsZero() || view.ReportedSince.After(since) || since.Add(view.ReportRetention).Before(now)
		})
	})
}

// SeenUntil returns up to when this hub has seen each cluster's part in a run.
func (c *Controller) SeenUntil(run *v1alpha1.MLRun) model.SeenUntil {
	now := c.Clock.Now()
	if run.Status.Settled() {
		return func(string) time.Time { return now }
	}
	kind, manager := kinds.Of(run), c.Watching().To
	if state := c.Manager.State(kind.Resource().GroupResource()); state.Unwatched() {
		manager = model.Later(state.ConfirmedAt, model.TimeOf(run.Status.ExplainedAt))
	}
	return func(cluster string) time.Time {
		if cluster != ledger.Manager {
			if view := c.viewOf(cluster, kind, nil, now); view.Link != correlate.Up && view.ConfirmedAt.Before(manager) {
				return view.ConfirmedAt
			}
		}
		return manager
	}
}
