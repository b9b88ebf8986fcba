package correlate_test

import (
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/observe"
)

// spoke plays a worker's spoke. It holds the reports by their copies' UIDs.
type spoke map[types.UID]*observe.Report

func (w *world) installSpokes(workers ...string) {
	for _, name := range workers {
		w.spokes[name] = spoke{}
	}
}

// report has a worker's spoke, if there is one, change its report of the copy there.
func (w *world) report(cluster string, apply func(*observe.Report)) {
	if w.spokes[cluster] == nil {
		return
	}
	uid := w.jobSets[cluster].UID
	report := observe.Report{ObjectMeta: w.meta(string(uid), "report-"+uid)}
	if previous := w.spokes[cluster][uid]; previous != nil {
		report = *previous
	}
	apply(&report)
	w.spokes[cluster][uid] = &report
	w.deliverReport(cluster, observe.Change[*observe.Report]{Object: &report, Witnessed: true})
}

func (w *world) deliverReport(cluster string, change observe.Change[*observe.Report]) {
	for _, h := range w.hubs {
		if h.seen != nil && h.clusters[cluster].Link == correlate.Up {
			h.seen.NoteReport(cluster, change)
		}
	}
}

func (w *world) progressOf(js *observe.JobSet) func(*observe.Report) {
	return func(r *observe.Report) {
		r.Copy = &observe.JobSet{
			ObjectMeta: js.ObjectMeta, Origin: js.Origin, PrebuiltWorkload: js.PrebuiltWorkload,
			Restarts: js.Restarts, Result: js.Result, FinishedAt: js.FinishedAt,
		}
		if r.StartedAt.IsZero() && js.ShowsStart() {
			r.StartedAt = w.clock()
		}
		if r.ReadyAt.IsZero() && js.Ready > 0 {
			r.ReadyAt = w.clock()
		}
	}
}

// spokeSays changes a report, with no change to its copy.
func (w *world) spokeSays(cluster string, apply func(*observe.Report)) {
	w.t.Helper()
	w.step(func() { w.report(cluster, apply) })
}

// removeSpoke removes a spoke with its reports.
func (w *world) removeSpoke(cluster string) {
	w.t.Helper()
	w.step(func() {
		for _, report := range w.spokes[cluster] {
			w.deliverReport(cluster, observe.Change[*observe.Report]{Object: report, Gone: true})
		}
		delete(w.spokes, cluster)
	})
}
