package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestDecidingAttempt(t *testing.T) {
	scenarios{
		"of two with the same result, the one whose time the manager has": func(w *world) {
			w.runTwice()
			w.update(workerA, w.completed)
			finished := w.stamp()
			w.update(workerB, w.completed)
			w.collect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded")
			w.want("endedAt", finished, w.status().EndedAt)
		},
		"the manager's word waits for a worker's watch that trails it": func(w *world) {
			w.runTwice()
			w.hub.stall(workerA)
			w.update(workerA, w.failed)
			w.collect(workerA)
			w.wait(10 * time.Second)
			w.wantRun("Running/JobsReady", "1 worker-a Running", "*2 worker-b Running")
			w.hub.catchUp(workerA)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed", "2 worker-b Running")
		},
		"a hung watch delays the end by 30 seconds, and its evidence still counts": func(w *world) {
			w.runTwice()
			w.hub.stall(workerA)
			w.complete(workerA)
			w.remove(workerB)
			w.wait(26 * time.Second)
			w.wantConditions()
			w.wait(time.Second)
			w.wantConditions(v1alpha1.ConditionFinished)
			w.hub.catchUp(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded")
		},
		"a hung worker that the run was never on delays nothing": func(w *world) {
			w.launch(workerA)
			w.hub.stall(workerB)
			w.deleteSource()
			w.wait(2 * time.Second)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Running")
		},
		"an attempt out of sight stays open until its worker is back": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.complete(workerA)
			w.wait(time.Hour)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Running")
			w.hub.connect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded unseen")
			w.want("endedAt", w.status().EndedAt, w.status().Attempts[0].EndedAt)
		},
		"the copy out of sight, if the one in sight had no result": func(w *world) {
			w.runTwice()
			w.hub.disconnect(workerA)
			w.complete(workerA)
			w.remove(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Running", "2 worker-b Superseded")
		},
	}.play(t)
}

func TestFinishedWorkload(t *testing.T) {
	scenarios{
		"allows the JobSet's condition a moment to arrive": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.failed)
			w.finishWorkload("Failed")
			w.mirror(workerA)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed")
		},
		"ends the run if that never does": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.finishWorkload("Succeeded")
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded")
		},
		"is decided by a copy that was seen to finish, wherever it was placed": func(w *world) {
			w.hub.disconnect(workerB)
			w.runTwice()
			w.update(workerA, w.completed)
			w.finishWorkload("Succeeded")
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded", "2 worker-b Running inferred")
		},
		"has its deciding attempt corrected by the JobSet's condition": func(w *world) {
			w.installSpokes(workerA)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.preempt(workerA)
			w.runOn(workerA)
			w.hub.stall(manager)
			w.complete(workerA)
			w.wait(time.Minute)
			w.hub.connect(workerA)
			w.hub.catchUp(manager)
			w.wantRun("Succeeded/Succeeded", "1 worker-a Superseded", "*2 worker-a Succeeded report")
		},
		"is a failure for any reason but Succeeded": func(w *world) {
			w.launch(workerA)
			w.finishWorkload("OutOfSync")
			w.remove(workerA)
			w.wait(5 * time.Second)
			w.wantRun("Failed/OutOfSync", "*1 worker-a Deleted")
			w.wantText(w.status().Message, "finished as OutOfSync")
		},
		"is no failure if its JobSet was deleted": func(w *world) {
			w.launch(workerA)
			w.finishWorkload("OwnerNotFound")
			w.remove(manager)
			w.remove(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
		},
	}.play(t)
}

func TestDeletedSource(t *testing.T) {
	deleteInOutage := func(w *world, meanwhile edit) {
		w.launch(workerA)
		w.hub.disconnect(workerA)
		w.update(workerA, meanwhile)
		w.deleteSource()
		w.wait(time.Minute)
		w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Running")
	}
	rerunOnB := func(w *world, goBlind func()) {
		w.launch(workerA)
		w.update(workerA, w.completed)
		w.remove(workerA)
		w.evict("AdmissionCheck")
		goBlind()
		w.runOn(workerB)
	}
	scenarios{
		"while queued": func(w *world) {
			w.enqueue()
			w.deleteSource()
			w.wait(5 * time.Second)
			w.wantRun("Cancelled/JobSetDeleted")
			w.wantConditions(v1alpha1.ConditionFinished)
		},
		"an earlier attempt's result does not count": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.remove(workerA)
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.deleteSource()
			w.remove(workerB)
			w.wantRun("Cancelled/JobSetDeleted", "1 worker-a Superseded", "*2 worker-b Deleted")
		},
		"nor if the later copy is behind a hung watch": func(w *world) {
			rerunOnB(w, func() { w.hub.stall(workerB) })
			w.deleteSource()
			w.wait(time.Minute)
			w.wantRun("Cancelled/OutcomeUnknown", "1 worker-a Superseded", "*2 worker-b Running inferred")
			w.hub.catchUp(workerB)
			w.wantRun("Cancelled/JobSetDeleted", "1 worker-a Superseded", "*2 worker-b Running")
		},
		"nor before a restarted hub has heard from every worker": func(w *world) {
			w.installSpokes(workerA, workerB)
			rerunOnB(w, w.hub.stop)
			w.update(workerB, w.failed)
			w.collect(workerB)
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Failed/FailedJobs", "1 worker-a Superseded", "*2 worker-b Failed report")
		},
		"a later copy may have left no trace on a worker with no spoke": func(w *world) {
			w.installSpokes(workerA)
			rerunOnB(w, w.hub.stop)
			w.update(workerB, w.failed)
			w.collect(workerB)
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Succeeded")
		},
		"or where the spoke came later": func(w *world) {
			rerunOnB(w, w.hub.stop)
			w.update(workerB, w.failed)
			w.collect(workerB)
			w.deleteSource()
			w.installSpokes(workerA, workerB)
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Succeeded")
		},
		"the manager may have taken either of two results": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.runTwice()
			w.hub.stop()
			w.update(workerB, w.failed)
			w.complete(workerA)
			w.remove(workerB)
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.want("reason", v1alpha1.ReasonOutcomeUnknown, w.status().Reason)
		},
		"a worker that is down and was never named delays nothing": func(w *world) {
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.preempt(workerA)
			w.deleteSource()
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
		},
		"JobSet's own TTL removes it while the hub is down": func(w *world) {
			w.installSpokes(workerA, workerB)
			w.launch(workerA)
			w.hub.stop()
			w.complete(workerA)
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"a finalizer holds it, and Kueue finishes its Workload": func(w *world) {
			w.launch(workerA)
			w.update(manager, func(job *model.Job) { job.Terminating = true })
			w.finishWorkload("OwnerNotFound")
			finished := w.stamp()
			w.remove(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
			w.want("its end", finished, w.status().EndedAt)
		},
		"only its copy is deleted, and Kueue mirrors that": func(w *world) {
			w.launch(workerA)
			w.remove(workerA)
			w.finishWorkload("OwnerNotFound")
			w.wait(5 * time.Second)
			w.wantRun("Cancelled/CopyDeleted", "*1 worker-a Deleted")
		},
		"a stray does not speak for a later copy that is out of sight": func(w *world) {
			w.hub.disconnect(workerB)
			w.runTwice()
			w.update(workerB, w.failed)
			w.deleteSource()
			w.wait(5 * time.Second)
			w.hub.connect(workerB)
			w.wantRun("Failed/FailedJobs", "1 worker-a Running", "*2 worker-b Failed")
		},
		"a copy that resumed is not inferred a second time": func(w *world) {
			w.launch(workerA)
			w.unnoticed(func() {
				w.resumeOn(workerA)
				w.update(workerA, w.completed)
				w.deleteSource()
				w.remove(workerA)
				w.hub.disconnect(workerA)
			})
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"an attempt that is out of sight may hide a later one": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.preempt(workerA)
			w.runOn(workerB)
			w.preempt(workerB)
			w.runOn(workerA)
			w.update(workerA, w.failed)
			w.deleteSource()
			w.wait(5 * time.Second)
			w.hub.connect(workerA)
			w.wantRun("Failed/FailedJobs", "1 worker-a Superseded unseen", "2 worker-b Superseded", "*3 worker-a Failed")
		},
		"an unknown outcome gives way to the manager's result": func(w *world) {
			w.launch(workerA)
			w.hub.stop()
			w.complete(workerA)
			last := w.jobs[manager]
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Deleted unseen")
			w.step(func() { w.hub.deliver(manager, event{last, model.Heard{Gone: true, Listed: true}}) })
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded unseen")
		},
		"a copy that is found before the source is canonical": func(w *world) {
			w.enqueue()
			w.hub.stop()
			w.runOn(workerA)
			w.remove(manager)
			w.hub.readsHang = true
			w.hub.start(workerA, workerB)
			w.want("cluster", workerA, w.status().Cluster)
		},
		"the deletion overtakes the copy's result": func(w *world) {
			w.launch(workerA)
			w.hub.stall(workerA)
			w.update(workerA, w.completed)
			w.deleteSource()
			w.wait(10 * time.Second)
			w.hub.catchUp(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"an unknown outcome becomes a success": func(w *world) {
			deleteInOutage(w, w.completed)
			w.hub.connect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"an unknown outcome becomes a failure": func(w *world) {
			deleteInOutage(w, w.failed)
			w.hub.connect(workerA)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed")
		},
		"an unknown outcome waits for every worker that may have had a later copy": func(w *world) {
			w.installSpokes(workerA, workerB)
			deleteInOutage(w, w.failed)
			w.hub.start(workerA)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Failed")
			w.hub.disconnect(workerB)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Failed")
			w.hub.connect(workerB)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed")
		},
		"an unknown outcome is settled by a copy that still runs": func(w *world) {
			deleteInOutage(w, ready)
			w.hub.connect(workerA)
			w.update(workerA, w.completed)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Succeeded")
		},
		"an unknown outcome stays so if the copy is gone": func(w *world) {
			deleteInOutage(w, w.completed)
			w.remove(workerA)
			w.hub.connect(workerA)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Deleted unseen")
		},
		"a local run waits for no worker": func(w *world) {
			w.createCopy(workerA)
			w.hub.stall(workerA)
			w.submit(local, resumed, ready)
			w.step(func() {
				w.hub.deliver(manager, event{w.jobs[manager], model.Heard{Gone: true, Listed: true}})
				delete(w.jobs, manager)
			})
			w.wait(5 * time.Second)
			w.wantConditions(v1alpha1.ConditionFinished)
		},
		"a JobSet missing from the manager's list needs a live read": func(w *world) {
			w.submit(local, resumed, ready)
			w.hub.stop()
			w.remove(manager)
			w.hub.readsHang = true
			w.wantNoWrite(func() {
				w.hub.start(workerA, workerB)
				w.wait(time.Hour)
			})
			w.step(func() { w.hub.readsHang = false })
			w.wait(5 * time.Second)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 the manager Deleted unseen")
		},
	}.play(t)
}
