package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// runMisnamed has Kueue run a copy on worker-a, which the hub takes for worker-b. It returns a function
// that gives each worker its own name back, and leaves the hub connected to neither.
func (w *world) runMisnamed() (correct func()) {
	w.t.Helper()
	w.inFlux = true
	w.enqueue()
	w.reserve(workerA, workerB)
	w.createCopy(workerB)
	w.admit(workerA)
	w.progress(workerB, resumed, active)
	w.progress(workerB, ready)
	w.wantRun("Running/JobsReady", "*1 worker-b Running")
	return func() {
		w.hub.disconnect(workerA)
		w.hub.disconnect(workerB)
		w.jobs[workerA], w.jobs[workerB] = w.jobs[workerB], nil
		w.wait(time.Minute)
	}
}

func (w *world) wantOnWorkerA(before v1alpha1.Attempt) {
	w.t.Helper()
	w.inFlux = false
	w.wait(time.Minute)
	w.wantRun("Running/JobsReady", "*1 worker-a Running")
	after := w.status().Attempts[0]
	w.want("identity", identityOf(workerA), after.Identity)
	w.want("the run ID is derived again", true, after.RunID != "" && after.RunID != before.RunID)
	w.want("start", before.StartedAt, after.StartedAt)
	w.complete(workerA)
	w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
}

func TestACopyThatWasSeenUnderTheWrongName(t *testing.T) {
	scenarios{
		"its worker connects first": func(w *world) {
			correct := w.runMisnamed()
			before := w.status().Attempts[0]
			correct()
			w.hub.connect(workerA)
			w.hub.connect(workerB)
			w.wantOnWorkerA(before)
		},
		"the other worker says first that it is gone": func(w *world) {
			correct := w.runMisnamed()
			before := w.status().Attempts[0]
			correct()
			w.hub.connect(workerB)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "1 worker-b Deleted unseen", "*2 worker-a Running inferred")
			w.hub.connect(workerA)
			w.wantOnWorkerA(before)
		},
		"a later admission says nothing of where an earlier copy ran": func(w *world) {
			w.launch(workerA)
			w.inFlux = true
			w.evict("AdmissionCheck")
			w.wait(time.Minute)
			w.reserve(workerB)
			w.admit(workerB)
			w.step(func() { w.put(workerB, *w.jobs[workerA]) }) // The hub's worker-b leads to worker-a.
			w.want("worker", workerA, w.status().Attempts[0].Cluster)
		},
	}.play(t)
}
