package correlate_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
)

func TestTypicalRun(t *testing.T) {
	w := newWorld(t)
	w.launch(workerB)
	created := w.jobs[workerB].CreationTimestamp
	w.complete(workerB)

	at := func(second int) *metav1.Time {
		return &metav1.Time{Time: time.Date(2026, 3, 1, 12, 0, second, 0, time.UTC)}
	}
	result := v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "AllJobsCompleted", Message: "jobset completed successfully"}
	runID := sdkRunID("gke-b", created)
	w.want("status", &v1alpha1.MLRunStatus{
		Phase: result.Phase, Reason: result.Reason, Message: result.Message, ExplainedAt: at(12), EndedAt: at(11),
		CanonicalAttempt: 1, Cluster: workerB, RunID: runID, Queue: "fleet", WorkloadName: firstWorkload, PodSets: w.jobs[manager].PodSets,
		Links: v1alpha1.Links{JobSet: "https://console.cloud.google.com/kubernetes/aiml/jobset/project-b/GKE_CLUSTER/europe-west4-b/gke-b/research/llm/overview?project=project-b"},
		Attempts: []v1alpha1.Attempt{{
			ID:     "15a48be07764", // printf copy-1 | sha256sum
			Number: 1, Cluster: workerB, Identity: identityOf(workerB), Evidence: v1alpha1.EvidenceWatch, UID: "copy-1", RunID: runID,
			CreatedAt: at(4), StartedAt: at(7), ReadyAt: at(9), EndedAt: at(11), EndReason: v1alpha1.EndSucceeded, Result: result, ObservedGeneration: 2,
			Intervals:   []v1alpha1.Interval{{From: *at(7), Activity: v1alpha1.ActivityStarting}, {From: *at(9), Activity: v1alpha1.ActivityRunning, ObservedVersion: "10"}},
			Allocations: []v1alpha1.Allocation{{PodSets: w.jobs[manager].PodSets}}, AcceleratorType: "tpu-v5p-slice",
		}},
		Totals: v1alpha1.Totals{Attempts: 1},
		Conditions: []metav1.Condition{{
			Type: v1alpha1.ConditionFinished, Status: metav1.ConditionTrue, Reason: "Succeeded", Message: "The run is over.", LastTransitionTime: *at(12),
		}},
	}, w.status())

	w.deleteSource()
	w.want("what the ledger still holds", ledger.Entry{}, w.hub.seen.Get(w.key()))
}

func TestTypicalRunIsSmall(t *testing.T) {
	// The API server adds a UID, versions and managedFields.
	const limit, serverShare = 4096, 1024
	w := newWorld(t)
	w.runTwice()
	w.complete(workerB)
	w.wait(time.Minute)
	w.remove(workerA)
	if size := len(w.marshal(w.runs[w.source])); size > limit-serverShare {
		t.Errorf("a run with two attempts takes %d bytes", size)
	}
}

// Every wait also checks that neither hub undoes what the other wrote.
func TestTwoHubsConverge(t *testing.T) {
	second := func(w *world) *hub {
		h := w.addHub()
		h.start(workerA, workerB)
		return h
	}
	scenarios{
		"each sees one worker": func(w *world) {
			second(w).disconnect(workerA)
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.preempt(workerA)
			w.runOn(workerB)
			w.wantRun("Running/JobsReady", "1 worker-a Deleted", "*2 worker-b Running")
			w.complete(workerB)
			w.wait(time.Minute)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"one sees no worker, while two copies run": func(w *world) {
			blind := second(w)
			blind.disconnect(workerA)
			blind.disconnect(workerB)
			w.runTwice()
			w.wait(time.Minute)
			w.remove(workerB)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Deleted")
			w.complete(workerA)
			w.wait(time.Minute)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Superseded")
		},
		"an older view undoes no change of state, and reopens no attempt": func(w *world) {
			behind := second(w)
			w.launch(workerA)
			behind.stall(workerA)
			w.progress(workerA, idle, restarted)
			w.wait(time.Minute)
			w.wantRun("Starting/Restarting", "*1 worker-a Starting")
			w.remove(workerA)
			w.wait(time.Minute)
			w.wantRun("Requeued/CopyDeleted", "*1 worker-a Deleted")
			w.wantNoWrite(func() { behind.catchUp(workerA) })
		},
		"an end that one saw improves on one that the other missed": func(w *world) {
			witness := second(w)
			w.launch(workerA)
			witness.busy = true
			w.hub.disconnect(workerA)
			w.remove(workerA)
			deleted := w.stamp()
			w.wait(time.Minute)
			w.hub.connect(workerA)
			w.step(func() { witness.busy = false })
			w.wantRun("Requeued/CopyDeleted", "*1 worker-a Deleted")
			w.want("endedAt", deleted, w.status().Attempts[0].EndedAt)
		},
	}.play(t)
}
