package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/internal/model"
)

// These scenarios replay what Kueue v0.17.8 and JobSet v0.12.0 did on a real fleet.

func TestEvictionTrials(t *testing.T) {
	scenarios{
		"deactivated and reactivated, with an extra copy in between": func(w *world) {
			w.launch(workerA)
			w.evict("Deactivated")
			w.remove(workerA)
			w.extraCopy(workerA)
			w.wantRun("Suspended/Deactivated", "*1 worker-a Deleted")
			w.updateWorkload(func(wl *model.Workload) { wl.Deactivated = false })
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-a Running")
			w.want("second attempt", "copy-3", string(w.status().Attempts[1].UID))
		},
		"copy deleted on the worker": func(w *world) {
			w.launch(workerA)
			w.remove(workerA)
			w.wantRun("Requeued/CopyDeleted", "*1 worker-a Deleted")
			w.evict("AdmissionCheck")
			w.extraCopy(workerA)
			w.runOn(workerB)
			w.complete(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
			w.wantConditions(v1alpha1.ConditionFinished)
		},
		"copy runs before clusterName names its worker": func(w *world) {
			w.enqueue()
			w.reserve(workerA, workerB)
			w.createCopy(workerB)
			w.wait(11 * time.Second)
			w.wantRun("Dispatching/WaitingForWorker")
			w.update(workerB, resumed, ready)
			w.wait(24 * time.Second)
			w.wantRun("Running/JobsReady", "*1 worker-b Running")
			w.wantNoWrite(func() { w.admit(workerB) })
		},
		"preempted on the manager": func(w *world) {
			w.launch(workerA)
			w.evict("Preempted")
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.progress(workerA, suspended, idle)
			w.wantRun("Requeued/Preempted", "*1 worker-a Suspended")
			w.remove(workerA)
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-a Running")
			w.want("evictions", int32(1), w.status().Totals.Evictions)
		},
		"preempted on the worker, and the same copy finishes with clusterName empty": func(w *world) {
			w.launch(workerA)
			w.progress(workerA, suspended, idle)
			w.wantRun("Requeued/CopySuspended", "*1 worker-a Suspended")
			w.evict("AdmissionCheck")
			w.update(workerA, resumed, ready)
			w.wait(248 * time.Second)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.complete(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"preempted on the worker, resumed, and later replaced": func(w *world) {
			w.launch(workerA)
			w.progress(workerA, suspended, idle)
			w.evict("AdmissionCheck")
			w.update(workerA, resumed, ready)
			w.wait(5 * time.Second)
			w.remove(workerA)
			w.runOn(workerB)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-b Running")
		},
		"TTL 0: completed, failed, and a third run": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.remove(workerA)
			w.wantRun("Running/AwaitingResult", "*1 worker-a Succeeded")
			w.wantConditions()
			w.evict("AdmissionCheck")
			w.wantRun("Requeued/AdmissionCheck", "*1 worker-a Succeeded")
			w.runOn(workerB)
			w.wantConditions(v1alpha1.ConditionRanAgainAfterFinish)
			w.update(workerB, w.failed)
			w.remove(workerB)
			w.evict("AdmissionCheck")
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Succeeded", "2 worker-b Failed", "*3 worker-a Running")
			w.complete(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "2 worker-b Superseded", "*3 worker-a Succeeded")
		},
	}.play(t)
}

func TestLostWorkerTrials(t *testing.T) {
	scenarios{
		"on reconnect the new copy is deleted, and clusterName stays wrong": func(w *world) {
			w.runTwice()
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "1 worker-a Running stray", "*2 worker-b Running")
			w.remove(workerB)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Deleted")
			w.wantConditions()
			w.complete(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded")
		},
		"the old copy completed, and the manager takes its result": func(w *world) {
			w.runTwice()
			w.wait(time.Minute)
			w.update(workerA, w.completed)
			w.wantRun("Running/JobsReady", "1 worker-a Succeeded", "*2 worker-b Running")
			w.collect(workerA)
			w.remove(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded")
			w.wantConditions(v1alpha1.ConditionFinished)
		},
		"the old copy failed, and the manager takes its result": func(w *world) {
			w.runTwice()
			w.update(workerA, w.failed)
			w.collect(workerA)
			w.remove(workerB)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed", "2 worker-b Superseded")
			w.want("inherited result", v1alpha1.Result{}, w.status().Attempts[1].Result)
		},
		"the new copy finishes first, and the old one runs until reconnect": func(w *world) {
			w.runTwice()
			w.complete(workerB)
			w.wait(time.Minute)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Running stray", "*2 worker-b Succeeded")
			w.remove(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"the new copy's result stands, whatever the old copy does": func(w *world) {
			w.runTwice()
			w.update(workerB, w.failed)
			w.collect(workerB)
			w.update(workerA, w.completed)
			w.wantRun("Failed/FailedJobs", "1 worker-a Superseded", "*2 worker-b Failed")
		},
		"the manager's JobSet is deleted while the old copy is cut off": func(w *world) {
			w.runTwice()
			w.deleteSource()
			w.remove(workerB)
			w.wait(time.Minute)
			w.wantRun("Cancelled/JobSetDeleted", "1 worker-a Running stray", "*2 worker-b Deleted")
			w.remove(workerA)
			w.wantConditions(v1alpha1.ConditionFinished)
		},
		"... and the new copy goes before the run is final": func(w *world) {
			w.runTwice()
			w.unnoticed(func() {
				w.deleteSource()
				w.remove(workerB)
			})
			w.wait(time.Minute)
			w.wantRun("Cancelled/JobSetDeleted", "1 worker-a Running stray", "*2 worker-b Deleted")
		},
		"no quota elsewhere, and the running copy is replaced on reconnect": func(w *world) {
			w.launch(workerA)
			w.evict("AdmissionCheck")
			w.reserve(workerB)
			w.wait(time.Hour)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.remove(workerA)
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-a Running")
		},
		"no quota elsewhere, and the finished copy ends the job with clusterName empty": func(w *world) {
			w.launch(workerA)
			w.evict("AdmissionCheck")
			w.reserve(workerB)
			w.update(workerA, w.completed)
			w.wait(time.Hour)
			w.wantRun("Running/AwaitingResult", "*1 worker-a Succeeded")
			w.collect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
	}.play(t)
}

func TestDeletionTrials(t *testing.T) {
	scenarios{
		"in the background": func(w *world) {
			w.launch(workerA)
			w.deleteSource()
			w.remove(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
		},
		"in the foreground, where the copy lasts five seconds longer": func(w *world) {
			w.launch(workerA)
			w.deleteSource()
			w.wait(3 * time.Second)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Running")
			w.remove(workerA)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Deleted")
		},
		"as an orphan, whose copy runs on and completes": func(w *world) {
			w.launch(workerA)
			w.removeWorkload()
			w.remove(manager)
			w.wait(time.Minute)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Running stray")
			w.update(workerA, w.completed)
			w.wait(10 * time.Minute)
			w.wantRun("Cancelled/JobSetDeleted", "*1 worker-a Succeeded")
		},
		"just after the copy completed": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			finished := w.stamp()
			w.deleteSource()
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
			w.want("endedAt", finished, w.status().EndedAt)
		},
		"and recreated, briefly unsuspended without a Workload": func(w *world) {
			w.launch(workerA)
			w.remove(manager)
			w.submit(resumed)
			w.wantRun("Queued/WaitingForWorkload")
			w.removeWorkload()
			w.remove(workerA)
			w.createWorkload(secondWorkload)
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("first run", []string{"Cancelled/JobSetDeleted", "*1 worker-a Deleted"}, summary(&w.runs["source-1"].Status))
		},
		"and recreated, with a Workload that fails to start": func(w *world) {
			w.launch(workerA)
			w.deleteSource()
			w.enqueue()
			w.finishWorkload("FailedToStart")
			w.wait(5 * time.Second)
			w.wantRun("Failed/FailedToStart")
		},
		"as an orphan and recreated, which completes without running": func(w *world) {
			w.launch(workerA)
			w.removeWorkload()
			w.remove(manager)
			w.wait(5 * time.Second)
			w.update(workerA, w.completed)
			w.enqueue()
			w.reserve(workerA, workerB)
			w.admit(workerA)
			w.mirror(workerA)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted")
			w.wantConditions(v1alpha1.ConditionFinished, v1alpha1.ConditionFinishedWithoutRunning)
			w.want("cluster and run ID", "", w.status().Cluster+w.status().RunID)
		},
		"as an orphan and recreated, and the hub then loses the leftover's worker": func(w *world) {
			w.launch(workerA)
			w.removeWorkload()
			w.remove(manager)
			w.wait(5 * time.Second)
			w.enqueue()
			w.reserve(workerA, workerB)
			w.admit(workerA)
			w.wait(5 * time.Second)
			w.hub.set(workerA, func(c *correlate.Cluster) { c.Link, c.ConfirmedAt = correlate.Down, w.now })
			w.inFlux = true // A restart would forget the leftover, and could only infer.
			w.mirror(workerA)
			w.wantRun("Starting/WaitingForPods")
		},
	}.play(t)
}

func TestJobSetTrials(t *testing.T) {
	scenarios{
		"a Job whose pods are refused has not started, and an unschedulable one has": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.progress(workerA, resumed)
			w.wantRun("Starting/WaitingForPods")
			w.progress(workerA, active)
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
		},
		"two restarts and a failure are one attempt": func(w *world) {
			w.launch(workerA)
			for range 2 {
				w.wantNoWrite(func() { w.update(workerA, jobDone) })
				w.progress(workerA, idle, restarted)
				w.wantRun("Starting/Restarting", "*1 worker-a Starting")
				w.progress(workerA, ready)
				w.wantRun("Running/JobsReady", "*1 worker-a Running")
			}
			w.update(workerA, w.failed)
			w.collect(workerA)
			w.wantRun("Failed/FailedJobs", "*1 worker-a Failed")
			w.want("restarts", int32(2), w.status().Attempts[0].Restarts)
		},
		"a local JobSet is suspended and resumed": func(w *world) {
			w.submit(local, unqueued, resumed)
			w.update(manager, ready)
			w.update(manager, suspended) // The counts trail spec.suspend.
			w.wantRun("Suspended/JobSetSuspended", "*1 the manager Suspended")
			w.update(manager, idle)
			w.update(manager, resumed, ready)
			w.wantRun("Running/JobsReady", "*1 the manager Running")
		},
		"two copies of one second are two attempts with one run ID": func(w *world) {
			w.launch(workerA)
			created := w.jobs[workerA].CreationTimestamp
			w.remove(workerA)
			w.createCopy(workerA, resumed, ready, func(job *model.Job) { job.CreationTimestamp = created })
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-a Running")
			w.want("run ID", w.status().Attempts[0].RunID, w.status().RunID)
		},
		"two incarnations of one second are two runs with one run ID": func(w *world) {
			w.submit(local, resumed, ready)
			created := w.jobs[manager].CreationTimestamp
			w.remove(manager)
			w.submit(local, resumed, ready, func(job *model.Job) { job.CreationTimestamp = created })
			w.wantRun("Running/JobsReady", "*1 the manager Running")
			first := &w.runs["source-1"].Status
			w.want("first run", []string{"Cancelled/JobSetDeleted", "*1 the manager Deleted"}, summary(first))
			w.want("run ID", first.RunID, w.status().RunID)
		},
	}.play(t)
}
