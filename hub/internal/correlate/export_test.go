package correlate_test

import (
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// export plays the other controller, which writes an attempt's cloud run.
func (w *world) export(number int, state v1alpha1.CloudRunState) v1alpha1.CloudRun {
	w.t.Helper()
	run := v1alpha1.CloudRun{State: state}
	if state != v1alpha1.CloudRunNotFound {
		run.Project, run.Region, run.ID = "project-a", "us-east5", "adopted"
	}
	w.status().Attempts[number-1].Export = run
	w.react()
	return run
}

func describedAs(text string) edit {
	return func(job *model.Job) {
		job.Labels = map[string]string{text: "true"}
		job.Diagnostics = v1alpha1.Diagnostics{DisplayName: text, RunGroup: text, GCSPath: "gs://" + text}
	}
}

func TestLabelsAndDiagnostics(t *testing.T) {
	wantDescription := func(w *world, text, group string) {
		w.t.Helper()
		w.want("labels", map[string]string{text: "true"}, w.status().Labels)
		w.want("diagnostics", v1alpha1.Diagnostics{DisplayName: text, RunGroup: group, GCSPath: "gs://" + text}, w.status().Diagnostics)
	}
	scenarios{
		"follow the JobSet, but for the run group after the first attempt": func(w *world) {
			w.enqueue(describedAs("a"))
			wantDescription(w, "a", "a")
			w.update(manager, describedAs("b"))
			w.runOn(workerA)
			w.update(manager, describedAs("c"))
			wantDescription(w, "c", "b")
		},
		"the default run group is fixed too": func(w *world) {
			w.launch(workerA)
			w.update(manager, describedAs("a"))
			wantDescription(w, "a", "")
		},
		"a run that is first seen with an attempt gets its group": func(w *world) {
			w.unnoticed(func() { w.launch(workerA, describedAs("a")) })
			wantDescription(w, "a", "a")
		},
		"outlive a JobSet that went while the hub was down": func(w *world) {
			w.launch(workerA, describedAs("a"))
			w.hub.stop()
			w.deleteSource()
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			wantDescription(w, "a", "a")
		},
	}.play(t)
}

func TestAttemptsKeepTheirCloudRuns(t *testing.T) {
	scenarios{
		"through merges, to the end": func(w *world) {
			w.launch(workerA)
			tracked := w.export(1, v1alpha1.CloudRunTracked)
			w.progress(workerA, restarted)
			w.preempt(workerA)
			w.runOn(workerB)
			w.complete(workerB)
			w.want("first", tracked, w.status().Attempts[0].Export)
			w.want("second", v1alpha1.CloudRun{}, w.status().Attempts[1].Export)
		},
		"through an upgrade in place": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			tracked := w.export(1, v1alpha1.CloudRunTracked)
			tracked.ID = sdkRunID("gke-a", w.jobs[workerA].CreationTimestamp)
			w.status().Attempts[0].Export = tracked
			w.hub.connect(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("export", tracked, w.status().Attempts[0].Export)
		},
		"but an upgrade lets go of a run that may be another copy's": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			w.export(1, v1alpha1.CloudRunTracked)
			w.hub.connect(workerA)
			w.want("export", v1alpha1.CloudRun{}, w.status().Attempts[0].Export)
		},
		"and forgets a search that found nothing": func(w *world) {
			w.hub.disconnect(workerA)
			w.launch(workerA)
			w.export(1, v1alpha1.CloudRunNotFound)
			w.hub.connect(workerA)
			w.want("export", v1alpha1.CloudRun{}, w.status().Attempts[0].Export)
		},
	}.play(t)
}

func TestUnclosedCloudRunsAreNotTrimmed(t *testing.T) {
	w := newWorld(t)
	w.enqueue()
	w.churn(workerA, 4)
	w.export(2, v1alpha1.CloudRunClaimed)
	w.export(3, v1alpha1.CloudRunClosed)
	w.export(4, v1alpha1.CloudRunTracked)
	w.churn(workerA, 30)
	w.wantNumbers([]int32{1, 2, 4}, 6, 34)
}

func TestUnclosedCloudRunsDelayRetention(t *testing.T) {
	for state, lifetime := range map[v1alpha1.CloudRunState]time.Duration{
		v1alpha1.CloudRunClaimed: retention + 7*day,
		v1alpha1.CloudRunTracked: retention + 7*day,
		v1alpha1.CloudRunClosed:  retention,
		v1alpha1.CloudRunShared:  retention,
	} {
		t.Run(string(state), func(t *testing.T) {
			w := newWorld(t)
			w.launch(workerA)
			w.export(1, state)
			w.complete(workerA)
			w.wait(w.status().EndedAt.Add(lifetime - time.Second).Sub(w.now))
			w.want("runs just before", 1, len(w.runs))
			w.wait(time.Second)
			w.want("runs", 0, len(w.runs))
		})
	}
}
