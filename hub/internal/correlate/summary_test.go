package correlate_test

import (
	"testing"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestSummaryFollowsTheCanonicalAttempt(t *testing.T) {
	const console = "https://console.cloud.google.com/kubernetes/aiml/jobset/"
	w := newWorld(t)
	want := func(cluster, link string) {
		t.Helper()
		runID := sdkRunID(identityOf(cluster).Name, w.jobs[cluster].CreationTimestamp)
		w.want("summary", []string{cluster, runID, console + link}, []string{w.status().Cluster, w.status().RunID, w.status().Links.JobSet})
	}
	w.runTwice()
	want(workerB, "project-b/GKE_CLUSTER/europe-west4-b/gke-b/research/llm/overview?project=project-b")
	w.remove(workerB)
	want(workerA, "project-a/GKE_CLUSTER/us-east5-a/gke-a/research/llm/overview?project=project-a")
}

func TestRanAgainAfterFinish(t *testing.T) {
	scenarios{
		"without an eviction": func(w *world) {
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.remove(workerA)
			w.createCopy(workerA)
			w.wantConditions()
			w.update(workerA, resumed, active)
			w.wantConditions(v1alpha1.ConditionRanAgainAfterFinish)
			w.wantText(w.conditionMessage(v1alpha1.ConditionRanAgainAfterFinish), workerA, "ttlSecondsAfterFinished")
		},
		"on a worker that the hub cannot see": func(w *world) {
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.update(workerA, w.completed)
			w.remove(workerA)
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.wantConditions(v1alpha1.ConditionRanAgainAfterFinish)
		},
		"not if the second copy ran already": func(w *world) {
			w.runTwice()
			w.update(workerA, w.completed)
			w.wantConditions()
		},
		"not if the second copy ran already, out of sight": func(w *world) {
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.update(workerA, w.completed)
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "1 worker-a Succeeded", "*2 worker-b Running inferred")
			w.wantConditions()
		},
	}.play(t)
}
