package correlate_test

import (
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/internal/model"
)

func TestWhichCopiesMatch(t *testing.T) {
	n := func(count int) string { return strings.Repeat("n", count) }
	// The suffixes are computed as firstWorkload's is, after Kueue's jobframework/workload_names.go.
	for name, tc := range map[string]struct {
		jobSet, origin, prebuilt string
		match                    bool
	}{
		"generated name":                    {"llm", origin, firstWorkload, true},
		"another manager's origin":          {"llm", "multikueue", firstWorkload, false},
		"no origin":                         {"llm", "", firstWorkload, false},
		"a worker's own JobSet":             {"llm", "", "", false},
		"no prebuilt name":                  {"llm", origin, "", false},
		"another incarnation's":             {"llm", origin, secondWorkload, false},
		"50 characters just fit a label":    {n(50), origin, "jobset-" + n(50) + "-45b6e", true},
		"55 characters, long form":          {n(55), origin, "jobset-" + n(55) + "-76b35", true},
		"55 characters, short form":         {n(55), origin, "jobset-" + n(50) + "-76b35", true},
		"55 characters, cut somewhere else": {n(55), origin, "jobset-" + n(51) + "-76b35", false},
		"253 characters, long form":         {n(253), origin, "jobset-" + n(240) + "-4c482", true},
		"253 characters, short form":        {n(253), origin, "jobset-" + n(50) + "-4c482", true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.name = tc.jobSet
			w.submit() // Its Workload is never seen, so the name has to be recomputed.
			w.createCopy(workerB, resumed, ready, prebuilt(tc.prebuilt), func(job *model.Job) { job.Origin = tc.origin })
			if !tc.match {
				w.wantRun("Queued/WaitingForWorkload")
				return
			}
			w.wantRun("Running/JobsReady", "*1 worker-b Running")
			w.want("workloadName", tc.prebuilt, w.status().WorkloadName)
		})
	}
}

func TestChosenWorkloadNames(t *testing.T) {
	chosen := prebuilt("my-workload")
	scenarios{
		"the name of the Workload that the JobSet owns": func(w *world) {
			w.submit()
			w.createWorkload("my-workload")
			w.runOn(workerA)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"not that of a Workload with another owner": func(w *world) {
			w.submit()
			w.putWorkload(model.Workload{ObjectMeta: w.meta("my-workload", "theirs"), Owner: model.Owner{Name: w.name, UID: "another"}, ClusterName: workerA}, false)
			w.createCopy(workerA, chosen, resumed, ready)
			w.wantRun("Queued/WaitingForWorkload")
		},
		"the JobSet's own label, before the Workload is seen": func(w *world) {
			w.submit(chosen)
			w.createCopy(workerA, chosen, resumed, ready)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"the stored name, after the Workload is gone": func(w *world) {
			w.submit()
			w.createWorkload("my-workload")
			w.hub.stop()
			w.runOn(workerA)
			w.removeWorkload()
			w.hub.start(workerA, workerB)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
		},
		"a predecessor's leftover copy is never adopted": func(w *world) {
			w.launch(workerA, chosen)
			w.deleteSource()
			w.enqueue(chosen)
			w.wantRun("Queued/WaitingForQuota")
			w.deleteSource()
			w.wait(time.Minute)
			w.wantRun("Cancelled/JobSetDeleted")
		},
		"a successor's copy is never adopted, even if it outlives the successor": func(w *world) {
			w.launch(workerA, chosen)
			w.complete(workerA)
			w.deleteSource()
			w.launch(workerB, chosen)
			w.deleteSource()
			w.wait(time.Minute)
			w.want("first run", []string{"Succeeded/AllJobsCompleted", "*1 worker-a Succeeded"}, summary(&w.runs["source-1"].Status))
		},
		"a successor's copy is not adopted by a run whose end the hub missed": func(w *world) {
			w.launch(workerA, chosen)
			w.hub.stop()
			w.deleteSource()
			w.remove(workerA)
			w.launch(workerB, chosen)
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.wantRun("Running/JobsReady", "*1 worker-b Running")
			w.want("first run", []string{"Cancelled/OutcomeUnknown", "*1 worker-a Deleted unseen"}, summary(&w.runs["source-1"].Status))
		},
	}.play(t)
}

func TestTwoNamesForOneCluster(t *testing.T) {
	const alias = "also-b" // It sorts first, so only clusterName can prefer worker-b.
	w := newWorld(t)
	w.hub.clusters[alias] = correlate.Cluster{Link: correlate.Up, Identity: identityOf(workerB)}
	w.enqueue()
	w.dispatch(workerB)
	w.step(func() {
		w.put(workerB, *w.jobs[workerB], resumed, ready)
		w.put(alias, *w.jobs[workerB])
	})
	w.wait(time.Minute)
	w.wantRun("Running/JobsReady", "*1 worker-b Running")
}
