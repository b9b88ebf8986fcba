package correlate_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/observe"
)

// wantExact checks an ended attempt against the report of its copy.
func (w *world) wantExact(index int, cluster string, uid types.UID) {
	w.t.Helper()
	a, r := w.status().Attempts[index], w.spokes[cluster][uid]
	ended := r.DeletedAt
	if r.Copy.Finished() {
		ended = r.Copy.FinishedAt
	}
	w.want("identity", []string{string(uid), sdkRunID(identityOf(cluster).Name, r.Copy.CreationTimestamp)}, []string{string(a.UID), a.RunID})
	w.want("times", []*metav1.Time{&r.Copy.CreationTimestamp, {Time: r.StartedAt}, {Time: r.ReadyAt}, {Time: ended}},
		[]*metav1.Time{a.CreatedAt, a.StartedAt, a.ReadyAt, a.EndedAt})
}

func TestAJobThatMovedAndFinishedWhileTheHubWasDown(t *testing.T) {
	moveAndFinish := func(w *world, connected ...string) {
		w.hub.stop()
		w.preempt(workerA)
		w.extraCopy(workerA)
		w.runOn(workerB)
		w.complete(workerB)
		w.wait(time.Minute)
		w.hub.start(connected...)
	}
	wantBoth := func(w *world) {
		w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded report", "*2 worker-b Succeeded report")
		w.wantExact(0, workerA, "copy-1")
		w.wantExact(1, workerB, "copy-3")
		w.want("run ID", w.status().Attempts[1].RunID, w.status().RunID)
		w.checkAtRest()
	}
	scenarios{
		"gets its exact attempts, in order, whichever worker answers first": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.hub.stop()
			w.launch(workerA)
			moveAndFinish(w, workerB, workerA)
			wantBoth(w)
			w.wantNoWrite(func() { w.removeSpoke(workerA); w.removeSpoke(workerB) })
		},
		"has the attempt that was inferred before upgraded in place": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.hub.disconnect(workerA)
			w.launch(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running inferred")
			moveAndFinish(w, workerA, workerB)
			wantBoth(w)
		},
		"has the attempt that was inferred afterwards upgraded in place": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.hub.stop()
			w.launch(workerA)
			moveAndFinish(w)
			w.hub.disconnect(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-b Succeeded inferred")
			w.hub.connect(workerA)
			w.hub.connect(workerB)
			wantBoth(w)
		},
		"has the deciding attempt corrected": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.launch(workerA)
			w.hub.stop()
			w.preempt(workerA)
			w.runOn(workerB)
			w.complete(workerB)
			w.removeWorkload()
			w.hub.start()
			w.hub.disconnect(workerA)
			w.hub.disconnect(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Running")
			w.hub.connect(workerA)
			w.hub.connect(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded report")
			w.wantExact(0, workerA, "copy-1")
		},
	}.play(t)
}

func TestReports(t *testing.T) {
	scenarios{
		"give an unknown outcome its result": func(w *world) {
			w.installSpokes(workerA)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.update(workerA, w.failed)
			w.deleteSource()
			w.remove(workerA)
			w.wait(time.Minute)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Running")
			w.hub.connect(workerA)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed")
			w.wantExact(0, workerA, "copy-1")
		},
		"show that a deleted run had not finished": func(w *world) {
			w.installSpokes(workerA)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.deleteSource()
			w.remove(workerA)
			w.wait(time.Minute)
			w.hub.connect(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
		},
		"replace an unseen end, or at least lower its bound": func(w *world) {
			w.installSpokes(workerA)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.preempt(workerA)
			late := *w.spokes[workerA]["copy-1"]
			w.removeSpoke(workerA)
			w.wait(time.Minute)
			w.hub.connect(workerA)
			for _, tc := range []struct {
				unseen bool
				want   string
			}{{true, "*1 worker-a Deleted unseen"}, {false, "*1 worker-a Deleted"}} {
				report := late
				report.DeletionUnseen = tc.unseen
				w.step(func() { w.deliverReport(workerA, &report, false) })
				w.wantRun("Requeued/Preempted", tc.want)
				w.want("end", late.DeletedAt, w.status().Attempts[0].EndedAt.Time)
			}
		},
		"give way to the watch once it has the copy": func(w *world) {
			w.installSpokes(workerA)
			w.hub.stall(workerA)
			w.hub.readsHang = true
			w.launch(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running report")
			w.hub.catchUp(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.spokeSays(workerA, func(r *observe.Report) { r.DeletedAt = w.clock() })
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"of a spoke that stopped keep no attempt open": func(w *world) {
			w.installSpokes(workerA)
			w.hub.stop()
			w.launch(workerA)
			stale := w.spokes[workerA]["copy-1"]
			w.preempt(workerA)
			w.spokes[workerA]["copy-1"] = stale
			w.hub.start(workerA, workerB)
			w.wantRun("Requeued/Preempted", "*1 worker-a Deleted report unseen")
		},
		"prove the start of a copy that is suspended again": func(w *world) {
			w.installSpokes(workerA)
			w.hub.stop()
			w.launch(workerA)
			w.evict("Preempted")
			w.progress(workerA, suspended, idle)
			w.hub.start(workerA, workerB)
			w.wantRun("Requeued/Preempted", "*1 worker-a Suspended")
		},
		"of an earlier admission do not upgrade the inferred attempt of a later one": func(w *world) {
			w.installSpokes(workerA)
			w.hub.stop()
			w.launch(workerA)
			w.preempt(workerA)
			w.runOn(workerA)
			w.hub.start(workerB)
			w.hub.disconnect(workerA)
			admitted := w.status().Attempts[0].AdmittedAt
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted report", "*2 worker-a Running")
			w.want("admissions", []*metav1.Time{nil, admitted}, []*metav1.Time{w.status().Attempts[0].AdmittedAt, w.status().Attempts[1].AdmittedAt})
		},
		"of an earlier incarnation are not this run's": func(w *world) {
			w.installSpokes(workerA)
			w.launch(workerA)
			w.complete(workerA)
			w.deleteSource()
			w.launch(workerB)
			w.wantRun("Running/JobsReady", "*1 worker-b Running")
		},
	}.play(t)
}
