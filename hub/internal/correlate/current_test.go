package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestCurrentAttempt(t *testing.T) {
	scenarios{
		"of two, the newest if clusterName is empty, else the one that it names": func(w *world) {
			w.runTwice()
			w.evict("AdmissionCheck")
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "1 worker-a Running stray", "*2 worker-b Running")
			w.reserve(workerA)
			w.admit(workerA)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Running stray")
		},
		"a suspended copy yields, even if clusterName names it": func(w *world) {
			w.runTwice()
			w.progress(workerB, suspended, idle)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Suspended")
		},
		"a running copy stays current until the next one starts": func(w *world) {
			w.launch(workerA)
			w.evict("AdmissionCheck")
			w.dispatch(workerB)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"an inferred attempt yields to a copy that comes back into sight": func(w *world) {
			w.hub.disconnect(workerB)
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.wantRun("Running/JobsReady", "1 worker-a Running", "*2 worker-b Running inferred")
			w.hub.connect(workerA)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "*1 worker-a Running", "2 worker-b Running inferred")
		},
		"an eviction displaces a copy that is out of sight, and does not end it": func(w *world) {
			w.launch(workerA)
			w.hub.disconnect(workerA)
			w.evict("AdmissionCheck")
			w.wantRun("Requeued/AdmissionCheck", "*1 worker-a Running")
			w.runOn(workerB)
			w.wait(time.Hour)
			w.wantRun("Running/JobsReady", "1 worker-a Running", "*2 worker-b Running")
		},
	}.play(t)
}

func TestStrays(t *testing.T) {
	scenarios{
		"after 30 seconds, and not before": func(w *world) {
			w.runTwice()
			w.wait(w.status().Attempts[0].DisplacedAt.Add(29 * time.Second).Sub(w.now))
			w.wantConditions()
			w.wait(time.Second)
			w.wantConditions(v1alpha1.ConditionStrayCopy)
			w.wantText(w.conditionMessage(v1alpha1.ConditionStrayCopy), "on worker-a.", `{"uid":"copy-1"}`, "/namespaces/research/jobsets/llm")
		},
		"a suspended copy is none, and the time starts again when it resumes": func(w *world) {
			w.runTwice()
			w.wait(time.Minute)
			w.update(workerA, suspended, idle)
			w.wantConditions()
			w.update(workerA, resumed, ready)
			w.wait(29 * time.Second)
			w.wantConditions()
			w.wait(time.Second)
			w.wantConditions(v1alpha1.ConditionStrayCopy)
		},
		"a copy is not judged while it is out of sight": func(w *world) {
			w.runTwice()
			w.hub.disconnect(workerA)
			w.wait(time.Hour)
			w.wantConditions()
			w.hub.connect(workerA)
			w.wantConditions(v1alpha1.ConditionStrayCopy)
		},
		"a copy that starts after the run is final": func(w *world) {
			w.launch(workerA)
			w.complete(workerA)
			w.createCopy(workerB, resumed, active)
			w.wait(time.Minute)
			w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded", "2 worker-b Starting stray")
		},
	}.play(t)
}
