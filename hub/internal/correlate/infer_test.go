package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func TestInferredAttempts(t *testing.T) {
	scenarios{
		"has no UID, creation time or run ID, until the copy upgrades it in place": func(w *world) {
			w.hub.disconnect(workerA)
			w.enqueue()
			w.dispatch(workerA)
			admitted := w.status().ExplainedAt
			w.wantRun("Starting/WaitingForPods")
			w.progress(workerA, resumed, ready)
			w.want("attempts", []v1alpha1.Attempt{{
				ID: (&v1alpha1.Attempt{Cluster: workerA, AdmittedAt: admitted}).Key(), Number: 1, Cluster: workerA, Identity: identityOf(workerA),
				Evidence: v1alpha1.EvidenceInferred, AdmittedAt: admitted, State: v1alpha1.AttemptRunning,
				Allocations: []v1alpha1.Allocation{{PodSets: w.jobs[manager].PodSets}}, AcceleratorType: "tpu-v5p-slice",
			}}, w.status().Attempts)
			w.wantRun("Running/JobsReady", "*1 worker-a Running inferred")
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("run ID", sdkRunID("gke-a", w.jobs[workerA].CreationTimestamp), w.status().RunID)
		},
		"is not made while the worker is pending": func(w *world) {
			w.hub.stop()
			w.launch(workerA)
			w.hub.start(workerB)
			w.wantRun("Starting/WaitingForPods")
		},
		"ends when its worker is back without the copy": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			w.preempt(workerA)
			w.runOn(workerB)
			w.wantRun("Running/JobsReady", "1 worker-a Running inferred", "*2 worker-b Running")
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted inferred unseen", "*2 worker-b Running")
		},
		"once ended, is not mistaken for a later copy on that worker": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			w.preempt(workerA)
			w.hub.connect(workerA)
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted inferred unseen", "*2 worker-a Running")
		},
		"one for each worker": func(w *world) {
			w.hub.disconnect(workerA)
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.preempt(workerA)
			w.runOn(workerB)
			w.complete(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Running inferred", "*2 worker-b Succeeded inferred")
		},
		"stands for a run that passed while the hub was down": func(w *world) {
			w.hub.stop()
			w.launch(workerB)
			w.complete(workerB)
			w.wait(time.Hour)
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-b Succeeded inferred")
			w.wantConditions(v1alpha1.ConditionFinished)
			w.want("run ID", "", w.status().RunID)
		},
		"is never placed on the manager, though the Workload is gone": func(w *world) {
			w.hub.stop()
			w.launch(workerB)
			w.complete(workerB)
			w.removeWorkload()
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 an unknown worker Succeeded inferred")
			w.want("identity", v1alpha1.ClusterIdentity{}, w.status().Attempts[0].Identity)
		},
		"follows a known attempt if the job moved while the hub was down": func(w *world) {
			w.launch(workerA)
			w.hub.stop()
			w.preempt(workerA)
			w.runOn(workerB)
			w.complete(workerB)
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded unseen", "*2 worker-b Succeeded inferred")
		},
		"decides a run whose other copy was in sight all along": func(w *world) {
			w.hub.disconnect(workerB)
			w.runTwice()
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.complete(workerB)
			w.wait(time.Minute)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Running stray", "*2 worker-b Succeeded inferred")
		},
		"is retracted if a known copy resumed, and has its result": func(w *world) {
			w.launch(workerA)
			w.hub.stop()
			w.resumeOn(workerA)
			w.update(workerA, w.completed)
			last := w.jobs[workerA]
			w.collect(workerA)
			w.hub.start(workerA, workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded unseen", "*2 worker-a Succeeded inferred")
			w.step(func() { w.hub.deliver(workerA, event{last, model.Heard{Gone: true, Listed: true}}) })
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
		},
		"is retracted if it names no worker, and a copy has the Workload's result": func(w *world) {
			w.hub.disconnect(workerA)
			w.enqueue()
			w.createCopy(workerA, resumed, ready)
			w.mirror(workerA)
			w.update(workerA, w.completed)
			w.finishWorkload("Succeeded")
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/Succeeded", "*1 an unknown worker Succeeded inferred unseen")
			w.hub.connect(workerA)
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded")
		},
		"is not made for a copy that resumed unseen, and finished in sight": func(w *world) {
			w.launch(workerA)
			w.hub.stop()
			w.resumeOn(workerA)
			w.update(workerA, w.completed)
			w.hub.start(workerA, workerB)
			w.remove(workerA)
			w.wantRun("Running/AwaitingResult", "*1 worker-a Succeeded")
		},
		"is not made for a copy that a spoke saw outlast the admission": func(w *world) {
			w.installSpokes(workerA)
			w.hub.stop()
			w.launch(workerA)
			w.resumeOn(workerA)
			w.remove(workerA)
			w.wait(time.Minute)
			w.hub.start(workerA, workerB)
			w.want("attempts", 1, len(w.status().Attempts))
		},
		"moves to its place in the list, if it was a copy that resumed": func(w *world) {
			w.hub.disconnect(workerA)
			w.unnoticed(func() {
				w.runTwice()
				w.remove(workerB)
			})
			w.resumeOn(workerA)
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Deleted")
		},
		"gives up its result, if its copy turns out to have had none": func(w *world) {
			w.installSpokes(workerB)
			w.launch(workerA)
			w.hub.stop()
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.complete(workerA)
			w.remove(workerB)
			w.hub.start(workerA)
			w.hub.disconnect(workerB)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded unseen", "*2 worker-b Succeeded inferred")
			w.hub.connect(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded unseen", "2 worker-b Superseded report")
		},
		"gives up a result that is that of the copy behind an earlier one": func(w *world) {
			w.hub.disconnect(workerA)
			w.hub.disconnect(workerB)
			w.runTwice()
			w.update(workerA, w.completed)
			w.mirror(workerA)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Running inferred", "*2 worker-b Succeeded inferred")
			w.hub.connect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded inferred unseen")
		},
		"is identified by its result, where the manager named the wrong worker": func(w *world) {
			w.hub.stop()
			w.runTwice()
			w.remove(workerB)
			w.update(workerA, w.completed)
			w.mirror(workerA)
			w.hub.start(workerB)
			w.hub.disconnect(workerA)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-b Succeeded inferred")
			w.hub.connect(workerA)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
			w.want("run ID", sdkRunID("gke-a", w.jobs[workerA].CreationTimestamp), w.status().RunID)
		},
	}.play(t)
}

func TestFinishedWithoutRunning(t *testing.T) {
	finishWithNoCopy := func(w *world) {
		w.enqueue()
		w.reserve(workerA)
		w.admit(workerA)
		w.update(manager, w.completed)
		w.wait(5 * time.Second)
		w.wantRun("Succeeded/AllJobsCompleted")
		w.wantConditions(v1alpha1.ConditionFinished, v1alpha1.ConditionFinishedWithoutRunning)
	}
	scenarios{
		"if the hub was watching and saw no copy": finishWithNoCopy,
		"whatever became of a worker that was not named": func(w *world) {
			w.hub.disconnect(workerB)
			finishWithNoCopy(w)
		},
		"if no worker was named, and the hub watched them all": func(w *world) {
			w.enqueue()
			w.update(manager, w.completed)
			w.wait(5 * time.Second)
			w.wantRun("Succeeded/AllJobsCompleted")
			w.wantConditions(v1alpha1.ConditionFinished, v1alpha1.ConditionFinishedWithoutRunning)
		},
		"is withdrawn when a copy comes to light": func(w *world) {
			w.hub.disconnect(workerB)
			w.createCopy(workerB, resumed, ready)
			finishWithNoCopy(w)
			w.hub.connect(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-b Running")
			w.wantConditions(v1alpha1.ConditionFinished)
		},
	}.play(t)
}
