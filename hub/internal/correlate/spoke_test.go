package correlate_test

import (
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// spoke plays a worker's spoke. It holds the reports by their copies' UIDs.
type spoke map[types.UID]*observe.Report

func (w *world) installSpokes(workers ...string) {
	w.spokesSince = w.now
	for _, name := range workers {
		w.spokes[name] = spoke{}
	}
}

// report has a worker's spoke, if there is one, change its report of the copy there.
func (w *world) report(cluster string, apply func(*observe.Report)) {
	if w.spokes[cluster] == nil {
		return
	}
	uid := w.jobs[cluster].UID
	report := observe.Report{ObjectMeta: w.meta(string(uid), "report-"+uid)}
	if previous := w.spokes[cluster][uid]; previous != nil {
		report = *previous
	}
	apply(&report)
	w.spokes[cluster][uid] = &report
	w.deliverReport(cluster, &report, false)
}

func (w *world) deliverReport(cluster string, report *observe.Report, gone bool) {
	for _, h := range w.hubs {
		if h.seen != nil && h.clusters[cluster].Link == correlate.Up {
			h.seen.NoteReport(cluster, report, gone)
		}
	}
}

func (w *world) progressOf(job *model.Job) func(*observe.Report) {
	return func(r *observe.Report) {
		r.Copy = &model.Job{
			ObjectMeta: job.ObjectMeta, Kind: job.Kind, RunsAs: job.RunsAs, Origin: job.Origin, PrebuiltWorkload: job.PrebuiltWorkload,
			Progress: model.Progress{Restarts: job.Restarts, Result: job.Result, FinishedAt: job.FinishedAt},
		}
		r.Life = r.After(job, model.Heard{At: w.clock()})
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
			w.deliverReport(cluster, report, true)
		}
		delete(w.spokes, cluster)
	})
}
