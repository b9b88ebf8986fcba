package correlate_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
)

// storedByAnEarlierRelease takes from the run all that the hubs which knew only JobSets did not write.
func (w *world) storedByAnEarlierRelease() {
	status := w.status()
	status.WaitingFor = nil
	for i := range status.Attempts {
		a := &status.Attempts[i]
		a.ID, a.Intervals, a.Allocations = "", nil, nil
	}
}

func TestRunsOfAnEarlierRelease(t *testing.T) {
	const tpu = "tpu-v5p-slice" // A submitted JobSet has 256 of them.
	stop := func(w *world) {
		w.hub.stop()
		w.storedByAnEarlierRelease()
	}
	scenarios{
		"a finished one is not written again, although its objects are still there": func(w *world) {
			w.launch(workerA)
			w.wait(time.Hour)
			w.update(workerA, w.completed)
			w.mirror(workerA)
			stop(w)
			w.wantNoWrite(func() {
				w.hub.start(workerA, workerB)
				w.wait(time.Hour)
			})
			w.wantHours(map[string]float64{tpu: 256})
		},
		"a running one keeps its attempts and its hours, and goes on": func(w *world) {
			w.launch(workerA)
			w.wait(time.Hour)
			w.preempt(workerA)
			w.runOn(workerB)
			w.wait(time.Hour)
			ids := w.attemptIDs()
			stop(w)
			w.hub.start(workerA, workerB)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-b Running")
			w.want("IDs", ids, w.attemptIDs())
			w.wantHours(map[string]float64{tpu: 2*256 + 1}) // The steps in between come to one more.
			w.complete(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"an inferred attempt keeps its key when its copy is found": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			stop(w)
			ids := w.attemptIDs()
			w.hub.start(workerA, workerB)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("IDs", ids, w.attemptIDs())
		},
		"a later resize leaves its hours alone": func(w *world) {
			w.launch(workerA)
			w.wait(time.Hour)
			w.preempt(workerA)
			stop(w)
			w.hub.start(workerA, workerB)
			w.updateWorkload(func(wl *model.Workload) { wl.PodSets = []v1alpha1.PodSet{gpus("workers", 1, "")} })
			w.wantHours(map[string]float64{tpu: 256})
		},
		"one that waits for its next copy does not go back to the last, which is out of sight": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.evict("AdmissionCheck")
			w.dispatch(workerB)
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Running")
			stop(w)
			w.hub.start(workerB)
			w.hub.disconnect(workerA)
			w.wait(time.Minute)
			w.wantRun("Starting/CopySuspended", "*1 worker-a Running")
		},
	}.play(t)
}

// An earlier spoke's report has no kind, intervals or allocations, and one ready Job made a copy ready.
func TestReportsOfAnEarlierRelease(t *testing.T) {
	report := func(w *world, copied *model.Job, status string) *observe.Report {
		var full spokeapi.JobSetReport
		if err := json.Unmarshal(fmt.Appendf(nil, `{"metadata": {"namespace": "research", "name": "report"},
"spec": {"name": "llm", "uid": %q, "createdAt": %s, "origin": %q, "prebuiltWorkload": %q}, "status": {%s}}`,
			copied.UID, w.marshal(copied.CreationTimestamp), origin, firstWorkload, status), &full); err != nil {
			w.t.Fatal(err)
		}
		return observe.ReduceReport(&full)
	}
	startHeadOnly := func(w *world) {
		w.enqueue()
		w.dispatch(workerA)
		w.progress(workerA, resumed, ready, func(job *model.Job) { job.Unready = 1 })
		told := report(w, w.jobs[workerA], fmt.Sprintf(`"startedAt": %[1]s, "readyAt": %[1]s`, w.marshal(w.status().Attempts[0].StartedAt)))
		w.wantNoWrite(func() { w.step(func() { w.deliverReport(workerA, told, false) }) })
	}
	scenarios{
		"give a JobSet the attempt that the hub missed": func(w *world) {
			w.hub.stop()
			w.launch(workerA)
			copied, started := w.jobs[workerA], w.marshal(w.stamp())
			w.wait(time.Hour - time.Second)
			w.complete(workerA)
			w.spokes[workerA] = spoke{copied.UID: report(w, copied, fmt.Sprintf(
				`"startedAt": %[1]s, "readyAt": %[1]s, "result": {"phase": "Succeeded", "reason": "AllJobsCompleted", "at": %s}, "deletedAt": %s`,
				started, w.marshal(metav1.NewTime(w.jobs[manager].FinishedAt)), w.marshal(w.stamp())))}
			w.hub.start(workerA, workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded report")
			w.wantExact(0, workerA, copied.UID)
			w.wantHours(map[string]float64{"tpu-v5p-slice": 256})
		},
		"do not make a copy ready that is deleted with only its head up": func(w *world) {
			startHeadOnly(w)
			w.remove(workerA)
			w.wait(time.Minute)
			w.want("readyAt", (*metav1.Time)(nil), w.status().Attempts[0].ReadyAt)
		},
		"do not make a copy ready of which the hub sees only the head": func(w *world) {
			startHeadOnly(w)
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
			w.update(workerA, func(job *model.Job) { job.Unready = 0 })
			w.want("readyAt", w.stamp(), w.status().Attempts[0].ReadyAt)
		},
	}.play(t)
}
