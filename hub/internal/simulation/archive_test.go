package simulation

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	filing "runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/model"
)

// Each hub has a database of its own, which outlasts its processes. The Filer and the merging of versions
// are the real ones, and a map stands in for SQL.

var errDatabaseDown = errors.New("the database is down")

type database struct {
	filing.Evidence // The simulation has no pods, so nothing calls these.
	filing.Reports  // Nor has it an API.
	entries         map[string]filing.Entry
	spans           model.Spans
	outages         int
}

func (d *database) Ping(context.Context) error {
	if d.outages > 0 {
		return errDatabaseDown
	}
	return nil
}

func (d *database) File(ctx context.Context, entries []filing.Entry, covered model.Spans, now time.Time) error {
	if err := d.Ping(ctx); err != nil {
		return err
	}
	for _, entry := range entries {
		if stored, found := d.entries[entry.Run.Name]; found {
			entry = filing.Merge(stored, entry, now)
		}
		d.entries[entry.Run.Name] = entry
	}
	d.spans = d.spans.With(covered)
	return nil
}

func (d *database) Runs(ctx context.Context, q filing.Query) iter.Seq2[*v1alpha1.MLRun, error] {
	return func(yield func(*v1alpha1.MLRun, error) bool) {
		if err := d.Ping(ctx); err != nil {
			yield(nil, err)
			return
		}
		for _, name := range slices.Sorted(maps.Keys(d.entries)) {
			if run := d.entries[name].Run; !model.Extent(run).To.Before(q.Window.From) && !yield(run.DeepCopy(), nil) {
				return
			}
		}
	}
}

func (d *database) Unsettled(ctx context.Context, except func(types.NamespacedName) bool) (runs []*v1alpha1.MLRun, err error) {
	for run, err := range d.Runs(ctx, filing.Query{Window: model.Span{From: model.Never()}}) {
		if err != nil {
			return nil, err
		} else if !except(types.NamespacedName{Namespace: run.Namespace, Name: run.Name}) {
			runs = append(runs, run)
		}
	}
	return runs, nil
}

func (d *database) Coverage(ctx context.Context) (filing.Coverage, error) {
	return filing.Coverage{Spans: d.spans}, d.Ping(ctx)
}

func (*database) Expire(context.Context, time.Time) (bool, error) { return false, nil }
func (*database) Close() error                                    { return nil }

// has reports whether it holds all that an MLRun says.
func (d *database) has(run *v1alpha1.MLRun) bool {
	filed, found := d.entries[run.Name]
	return found && store.SameStatus(&filed.Run.Status, &run.Status)
}

// archive is a process's Filer. It takes a step only while there is work, which spares a history 5,000 idle ones.
type archive struct {
	*filing.Filer
	process *process
	due     bool
}

func newArchive(p *process) *archive {
	open := func(ctx context.Context) (filing.Store, error) { return p.database, p.database.Ping(ctx) }
	return &archive{Filer: filing.NewFiler(filing.Options{Open: open, Clock: p.h.clock, Log: logr.Discard()}), process: p}
}

func (a *archive) File(entry filing.Entry) {
	a.Filer.File(entry)
	a.stepSoon()
}

func (a *archive) Recall(ctx context.Context, namespace, job string, since time.Time) ([]*v1alpha1.MLRun, error) {
	runs, err := a.Filer.Recall(ctx, namespace, job, since)
	if errors.Is(err, filing.ErrNotYet) {
		a.process.troubled(time.Second) // That lasts 5 s at most, and only for a job from before the process.
	}
	a.stepSoon()
	return runs, err
}

func (a *archive) stepSoon() {
	if a.due {
		return
	}
	a.due = true
	a.process.after(250*time.Millisecond, a.step)
}

func (a *archive) step() {
	a.due = false
	if a.Step(context.Background(), a.process.recorder); a.Problem() != nil {
		a.stepSoon()
	}
}

// temptArchive may stop a database, or delete an MLRun. A history has only one of the two: with both, a hub
// that restarts has nothing to bring the run back from.
func (h *history) temptArchive() {
	if h.faults.oneIn == 0 || !h.luck.oneIn(2*h.faults.oneIn) {
		return
	}
	if !h.faults.deletesRuns {
		hub, lasting := pick(h.luck, h.hubs...), h.faultTime()
		h.fault("database outage", hub.name, lasting)
		hub.database.outages++
		h.after(lasting, func() { hub.database.outages-- })
		return
	}
	for _, name := range slices.Sorted(maps.Keys(h.runs.byName)) {
		run := h.runs.byName[name]
		if !run.Status.Settled() && !slices.ContainsFunc(h.hubs, func(b *hub) bool { return !b.database.has(run) }) {
			h.fault("deleted MLRun", name, 0)
			h.runs.remove(run)
			for _, hub := range h.hubs {
				hub.process.troubled(time.Second)
			}
			return
		}
	}
}

// checkArchives is I8: every hub's history has each run, once and whole.
func (h *history) checkArchives() {
	for _, hub := range h.hubs {
		for _, name := range slices.Sorted(maps.Keys(h.runs.last)) {
			run := h.runs.last[name]
			h.require(hub.database.has(run), "I8", "the history of %s lacks %s", hub.name, summary{run})
		}
		h.require(len(hub.database.entries) == len(h.runs.last), "I1", "the history of %s has %d runs, of %d", hub.name, len(hub.database.entries), len(h.runs.last))
	}
}

// expireRuns restarts the hubs with a retention that all has passed. No MLRun may go before the history has
// it, and none may come back, whatever jobs and reports are left.
func (h *history) expireRuns() {
	h.retention = time.Minute
	for _, hub := range h.hubs {
		hub.database.outages++
		hub.crash(time.Second)
	}
	h.wait(restTime / 2)
	for _, hub := range h.hubs {
		hub.database.outages--
	}
	h.wait(restTime)
	for _, j := range h.jobs {
		if run := h.runs.bySource[j.source.uid]; run != nil && run.Status.Settled() && j.source.deleted() && len(run.Finalizers) == 0 {
			h.require(h.runs.byName[run.Name] == nil, "I8", "%s has not expired", summary{run})
			h.counts["MLRuns expired"]++
		}
	}
	for _, hub := range h.hubs {
		hub.crash(time.Second)
	}
	h.wait(restTime / 2)
	h.checkArchives()
}
