package correlate_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/internal/model"
)

func (w *world) obstruct(message string) {
	w.t.Helper()
	w.updateWorkload(func(wl *model.Workload) { wl.Obstacle = message })
}

func (w *world) refuse(worker, message string) {
	w.t.Helper()
	w.step(func() { w.refusals[worker] = message })
}

func TestPhases(t *testing.T) {
	scenarios{
		"dispatched, from submission to success": func(w *world) {
			w.submit()
			w.wantRun("Queued/WaitingForWorkload")
			w.createWorkload(firstWorkload)
			w.wantRun("Queued/WaitingForQuota")
			w.reserve()
			w.wantRun("Dispatching/WaitingForWorker")
			w.reserve(workerA, workerB)
			w.createCopy(workerB)
			w.wantRun("Dispatching/WaitingForWorker")
			w.admit(workerB)
			w.wantRun("Starting/WaitingForPods")
			w.want("cluster before the first attempt", workerB, w.status().Cluster)
			w.progress(workerB, resumed, active)
			w.wantRun("Starting/WaitingForPods", "*1 worker-b Starting")
			w.progress(workerB, ready)
			w.wantRun("Running/JobsReady", "*1 worker-b Running")
			w.update(workerB, w.completed)
			w.wantRun("Running/AwaitingResult", "*1 worker-b Succeeded")
			w.mirror(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-b Succeeded")
		},
		"local, under Kueue": func(w *world) {
			w.enqueue(local)
			w.wantRun("Queued/WaitingForQuota")
			w.reserve()
			w.wantRun("Queued/WaitingForAdmission")
			w.admit(manager)
			w.wantRun("Starting/WaitingForPods")
			w.update(manager, resumed, ready)
			w.evict("Preempted")
			w.update(manager, suspended, idle)
			w.wantRun("Requeued/Preempted", "*1 the manager Suspended")
			w.reserve()
			w.admit(manager)
			w.update(manager, resumed, ready)
			w.update(manager, w.failed)
			w.wantRun("Failed/FailedJobs", "*1 the manager Failed")
		},
		"local, without Kueue": func(w *world) {
			w.submit(local, unqueued)
			w.wantRun("Suspended/JobSetSuspended")
			w.update(manager, resumed)
			w.wantRun("Starting/WaitingForPods")
			w.createCopy(workerA, resumed, ready) // A local run has no copies.
			w.update(manager, w.completed)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 the manager Succeeded")
		},
		"admitted with no MultiKueue check": func(w *world) {
			w.enqueue()
			w.reserve()
			w.admit("")
			w.wantRun("Dispatching/NoMultiKueueCheck")
		},
		"deactivated while queued": func(w *world) {
			w.enqueue()
			w.updateWorkload(func(wl *model.Workload) { wl.Deactivated = true })
			w.wantRun("Suspended/Deactivated")
			w.wantText(w.status().Message, firstWorkload, "spec.active")
		},
		"a running copy outranks a deactivated Workload": func(w *world) {
			w.launch(workerA)
			w.evict("Deactivated")
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"every wait after an attempt is Requeued": func(w *world) {
			w.launch(workerA)
			w.preempt(workerA)
			w.obstruct("insufficient quota")
			w.wait(time.Minute)
			w.wantText(w.status().Message, "evicted as Preempted", "insufficient quota")
			w.reserve(workerB)
			w.wantRun("Requeued/WaitingForWorker", "*1 worker-a Deleted")
		},
		"a copy that failed before it was ready never shows as Running": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.update(workerA, resumed, w.failed)
			w.wantRun("Starting/AwaitingResult", "*1 worker-a Failed")
		},
		"the mirror tells that a copy out of sight has become ready": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.progress(workerA, resumed, active)
			w.hub.disconnect(workerA)
			w.progress(workerA, ready)
			w.wantRun("Running/JobsReady", "*1 worker-a Starting")
		},
		"the mirror tells that a copy out of sight has resumed": func(w *world) {
			w.launch(workerA)
			w.progress(workerA, suspended, idle)
			w.hub.disconnect(workerA)
			w.progress(workerA, resumed, ready)
			w.wantRun("Running/JobsReady", "*1 worker-a Suspended")
		},
		"an eviction ends the wait for a result that is out of sight": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.hub.disconnect(workerA)
			w.evict("AdmissionCheck")
			w.wantRun("Requeued/AdmissionCheck", "*1 worker-a Succeeded")
		},
	}.play(t)
}

func TestWorkersRefusal(t *testing.T) {
	scenarios{
		"is quoted, and withdrawn": func(w *world) {
			w.enqueue()
			w.refuse(workerA, "no TPUs")
			w.refuse(workerB, "no such LocalQueue")
			w.reserve(workerB, workerA)
			w.wantRun("Dispatching/NotAdmittedByWorker")
			w.wantText(w.status().Message, "worker-a: no TPUs; worker-b: no such LocalQueue")
			w.refuse(workerA, "")
			w.refuse(workerB, "")
			w.wantRun("Dispatching/WaitingForWorker")
		},
		"counts only if the worker is nominated": func(w *world) {
			w.enqueue()
			w.refuse(workerA, "no TPUs")
			w.reserve(workerB)
			w.wantRun("Dispatching/WaitingForWorker")
		},
		"ranks below a name that is taken": func(w *world) {
			w.createCopy(workerA, resumed, ready, func(job *model.Job) { job.Origin, job.PrebuiltWorkload = "", "" })
			w.enqueue()
			w.refuse(workerB, "no TPUs")
			w.reserve(workerA, workerB)
			w.wantRun("Dispatching/NameTakenOnWorker")
			w.wantText(w.status().Message, "worker-a: another JobSet", "worker-b: no TPUs")
		},
		"a name is seen to be free even if the worker's Workloads cannot be read": func(w *world) {
			w.hub.set(workerA, func(c *correlate.Cluster) { c.SeesWorkloads = false })
			w.createCopy(workerA, prebuilt(secondWorkload))
			w.enqueue()
			w.reserve(workerA)
			w.wantRun("Dispatching/NameTakenOnWorker")
			w.remove(workerA)
			w.wantRun("Dispatching/WaitingForWorker")
		},
		"is cut to the schema's limit": func(w *world) {
			w.enqueue()
			w.refuse(workerA, strings.Repeat("é", 254))
			w.refuse(workerB, strings.Repeat("é", 254))
			w.reserve(workerA, workerB)
			if message := w.status().Message; len(message) > 1024 || strings.ContainsRune(message, utf8.RuneError) {
				w.t.Errorf("message of %d bytes: %s", len(message), message)
			}
		},
	}.play(t)
}

func TestMessageDamping(t *testing.T) {
	scenarios{
		"Kueue's first account of a new job does not wait for a minute": func(w *world) {
			w.enqueue()
			w.obstruct("no such queue")
			w.wait(10 * time.Second)
			w.wantText(w.status().Message, "no such queue")
		},
		"a message alone is written once a minute, and the latest wins": func(w *world) {
			w.enqueue()
			w.wait(time.Minute)
			w.obstruct("9 more needed")
			w.wantNoWrite(func() {
				w.obstruct("8 more needed")
				w.obstruct("4 more needed")
				w.wait(57 * time.Second)
			})
			w.wait(time.Second)
			w.wantText(w.status().Message, "4 more needed")
			w.wantNoWrite(func() { w.obstruct("2 more needed") })
		},
		"after a quiet minute it is written at once": func(w *world) {
			w.enqueue()
			w.wait(time.Minute)
			w.obstruct("8 more needed")
			w.wantText(w.status().Message, "8 more needed")
		},
		"it goes along with any other write": func(w *world) {
			w.enqueue()
			w.obstruct("8 more needed")
			w.update(manager, func(job *model.Job) { job.Queue = "urgent" })
			w.wantText(w.status().Message, "8 more needed")
		},
	}.play(t)
}
