package correlate_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

func batchJob() schema.GroupKind { return schema.GroupKind{Group: "batch", Kind: "Job"} }

// firstJobWorkload is computed as firstWorkload is, for the kind Job in the group batch.
const firstJobWorkload = "job-llm-8c7e1"

func TestBatchJob(t *testing.T) {
	enqueue := func(w *world, edits ...edit) {
		w.submit(edits...)
		w.createWorkload(firstJobWorkload)
	}
	scenarios{
		"moves, and succeeds": func(w *world) {
			enqueue(w)
			w.wantRun("Queued/WaitingForQuota")
			w.runOn(workerA)
			w.wantRun("Running/PodsReady", "*1 worker-a Running")
			w.preempt(workerA)
			w.runOn(workerB)
			created := w.jobs[workerB].CreationTimestamp
			w.complete(workerB)
			w.wantRun("Succeeded/AllJobsCompleted", "1 worker-a Superseded", "*2 worker-b Succeeded")
			source, last := w.runs[w.source].Spec.Source, w.status().Attempts[1]
			w.want("source", "batch/Job", source.APIGroup+"/"+source.Kind)
			w.want("copy", []any{types.UID("copy-2"), &created}, []any{last.UID, last.CreatedAt})
			w.want("run ID and link, which a Job does not have", "", w.status().RunID+w.status().Links.JobSet)
		},
		"is deleted": func(w *world) {
			enqueue(w)
			w.runOn(workerA)
			w.deleteSource()
			w.remove(workerA)
			w.wantRun("Cancelled/JobDeleted", "*1 worker-a Deleted")
			w.wantText(w.status().Message, "The Job was deleted")
		},
		"leaves a stray": func(w *world) {
			enqueue(w)
			w.runOn(workerA)
			w.evict("AdmissionCheck")
			w.runOn(workerB)
			w.wait(time.Minute)
			w.wantRun("Running/PodsReady", "1 worker-a Running stray", "*2 worker-b Running")
			w.wantText(w.conditionMessage(v1alpha1.ConditionStrayCopy), "/apis/batch/v1/namespaces/research/jobs/llm")
		},
		"knows its copy by the generated name, after the Workload is gone": func(w *world) {
			w.unnoticed(func() {
				enqueue(w)
				w.removeWorkload()
				w.remove(manager)
				w.createCopy(workerA, prebuilt(firstJobWorkload), resumed, ready)
				w.createCopy(workerB, prebuilt(firstWorkload), resumed, ready)
			})
			w.wait(time.Minute)
			w.wantRun("Cancelled/JobDeleted", "*1 worker-a Running stray")
		},
		"runs on the manager": func(w *world) {
			enqueue(w, local)
			w.reserve()
			w.admit(manager)
			w.update(manager, resumed, ready)
			w.update(manager, w.failed)
			w.wantRun("Failed/FailedJobs", "*1 the manager Failed")
		},
		"that Kueue does not manage gets no run": func(w *world) {
			w.wantNoWrite(func() {
				w.submit(local, resumed, ready)
				w.update(manager, w.completed)
				w.wait(time.Minute)
			})
		},
	}.playAs(t, batchJob())
}

func TestADeletionWaitsForTheWatchOfItsKind(t *testing.T) {
	w := newWorld(t)
	w.launch(workerA)
	w.inFlux = true // A restart would mend the watch.
	w.hub.set(manager, func(c *correlate.Cluster) { c.Link = correlate.Down })
	w.finishWorkload("OwnerNotFound")
	w.wait(time.Minute)
	w.want("final", false, w.status().Phase.Final())
}

func TestHasOwnRun(t *testing.T) {
	jobSet := kinds.JobSet().GroupKind()
	for name, tc := range map[string]struct {
		kind schema.GroupKind
		// workloadOf is the owner of the one Workload under the job's key, if there is one.
		workloadOf    types.UID
		isChild, want bool
	}{
		"a Job with a Workload":                 {batchJob(), "job", false, true},
		"a Job that Kueue does not manage":      {batchJob(), "", false, false},
		"a Job with its predecessor's Workload": {batchJob(), "earlier", false, false},
		"a Job that is a child":                 {batchJob(), "", true, false},
		"a child with a Workload of its own":    {batchJob(), "job", true, true},
		"a JobSet without a Workload":           {jobSet, "", false, true},
		"a JobSet in an AppWrapper":             {jobSet, "", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			job := &model.Job{ObjectMeta: metav1.ObjectMeta{UID: "job"}, Kind: tc.kind, RunsAs: tc.kind}
			seen := ledger.Entry{Jobs: []ledger.Sighting{{Job: job}}}
			if tc.workloadOf != "" {
				seen.Workloads = []ledger.WorkloadSighting{{WorkloadLife: model.WorkloadLife{Workload: &model.Workload{Owner: model.Owner{UID: tc.workloadOf}}}}}
			}
			if got := correlate.HasOwnRun(job, kinds.For(tc.kind).Traits, seen, tc.isChild); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestTwoKindsShareAName(t *testing.T) {
	w := newWorld(t)
	w.launch(workerA)
	jobSetRun, jobSetKey := w.runs[w.source], w.key()

	// The same hub, with all that it has seen, now hears of a Job.
	w.kind, w.inFlux = kinds.For(batchJob()), true
	w.jobs, w.workloads, w.runs = map[string]*model.Job{}, map[types.UID]*model.Workload{}, map[types.UID]*v1alpha1.MLRun{}
	w.submit()
	w.createWorkload("job-llm")
	w.reserve(workerA)
	w.wantRun("Dispatching/WaitingForWorker") // The JobSet's copy does not hold a Job's name.
	w.runOn(workerA)
	w.complete(workerA)
	w.wantRun("Succeeded/AllJobsCompleted", "*1 worker-a Succeeded")
	w.want("the names differ", true, w.runs[w.source].Name != jobSetRun.Name)

	w.kind = kinds.JobSet()
	w.want("key", jobSetKey, kinds.KeyOf(jobSetRun))
	w.checkUnchanged("the Job's life", w.hub.gather(jobSetRun))
}

// A pod group is no object, so its Workloads stand in for it and its copies.
func TestPodGroup(t *testing.T) {
	enqueue := func(w *world) {
		w.source = "group"
		w.createWorkload(w.name, func(wl *model.Workload) {
			w.workload, wl.UID = w.source, w.source
			wl.Queue, wl.PodSets, wl.HasChecks = "fleet", []v1alpha1.PodSet{gpus("main", 2, "")}, true
		})
	}
	// The worker's Kueue reports readiness only if its waitForPodsReady is on.
	podsReady := func(status metav1.ConditionStatus) func(*model.Workload) {
		return func(wl *model.Workload) { wl.Adopted, wl.PodsReady = true, status }
	}
	start := func(w *world, cluster string, ready metav1.ConditionStatus) {
		w.reserve(workerA, workerB)
		w.admitTwin(cluster, w.workload, gpus("main", 2, "h100"))
		w.admit(cluster)
		w.updateTwin(cluster, podsReady(ready))
	}
	finish := func(w *world, cluster string, reason v1alpha1.Reason) {
		w.updateTwin(cluster, func(wl *model.Workload) {
			wl.Finish = &model.Condition{Reason: reason, Message: "Pods ended.", At: w.clock()}
		})
		w.finishWorkload(reason)
		w.removeTwin(cluster, w.name)
	}
	scenarios{
		"succeeds": func(w *world) {
			enqueue(w)
			w.wantRun("Queued/WaitingForQuota")
			start(w, workerA, metav1.ConditionFalse)
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
			w.updateTwin(workerA, podsReady(metav1.ConditionTrue))
			w.wantRun("Running/PodsReady", "*1 worker-a Running")
			twin := w.twins[twinKey{workerA, w.name}]
			w.wait(time.Hour)
			finish(w, workerA, "Succeeded")
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded")
			a := w.status().Attempts[0]
			w.want("copy", []any{twin.UID, &twin.CreationTimestamp}, []any{a.UID, a.CreatedAt})
			w.wantHours(map[string]float64{"h100": 16})
		},
		"fails": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			finish(w, workerA, "Failed")
			w.wantRun("Failed/Failed", "*1 worker-a Failed")
		},
		"moves": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			w.evict("Preempted")
			w.removeTwin(workerA, w.name)
			w.wantRun("Requeued/Preempted", "*1 worker-a Deleted")
			start(w, workerB, metav1.ConditionTrue)
			w.wantRun("Running/PodsReady", "1 worker-a Deleted", "*2 worker-b Running")
			finish(w, workerB, "Succeeded")
			w.wantRun("Succeeded/Succeeded", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"a worker that admits it too, and loses, has no attempt": func(w *world) {
			enqueue(w)
			w.reserve(workerA, workerB)
			w.admitTwin(workerB, w.workload, gpus("main", 2, "a100"))
			w.admitTwin(workerA, w.workload, gpus("main", 2, "h100"))
			w.admit(workerA)
			w.removeTwin(workerB, w.name)
			w.updateTwin(workerA, podsReady(metav1.ConditionTrue))
			w.wantRun("Running/PodsReady", "*1 worker-a Running")
		},
		"says so if nothing reports its readiness": func(w *world) {
			enqueue(w)
			start(w, workerA, "")
			w.wait(time.Minute)
			w.wantRun("Running/Admitted", "*1 worker-a Running")
			w.wantText(w.status().Message, "waitForPodsReady")
		},
		"is deleted": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			w.removeWorkload()
			w.removeTwin(workerA, w.name)
			w.wait(time.Minute)
			w.wantRun("Cancelled/WorkloadDeleted", "*1 worker-a Deleted")
		},
		"finishes while the hub is down": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			w.hub.stop()
			finish(w, workerA, "Succeeded")
			w.wait(time.Minute)
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded unseen")
		},
		"is not decided by a stray that finished after it": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			w.hub.disconnect(workerB)
			w.evict("AdmissionCheck")
			start(w, workerB, metav1.ConditionTrue)
			succeed := func(wl *model.Workload) { wl.Finish = &model.Condition{Reason: "Succeeded", At: w.clock()} }
			w.updateTwin(workerB, succeed)
			w.unnoticed(func() {
				w.finishWorkload("Succeeded")
				w.updateTwin(workerA, succeed)
			})
			w.wait(time.Minute)
			w.hub.connect(workerB)
			w.wantRun("Succeeded/Succeeded", "1 worker-a Superseded", "*2 worker-b Succeeded")
		},
		"takes the result that the hub which ended it had missed": func(w *world) {
			enqueue(w)
			start(w, workerA, metav1.ConditionTrue)
			standby := w.addHub()
			standby.start()
			standby.busy = true
			w.hub.stop()
			finish(w, workerA, "Succeeded")
			w.removeWorkload()
			w.inFlux = true
			w.hub.start(workerA, workerB)
			w.wait(time.Minute)
			w.wantRun("Cancelled/OutcomeUnknown", "*1 worker-a Deleted unseen")
			standby.busy = false
			standby.disconnect(workerA)
			w.wantRun("Succeeded/Succeeded", "*1 worker-a Succeeded unseen")
		},
		"turns out to run on the manager": func(w *world) {
			enqueue(w)
			w.reserve()
			w.updateWorkload(func(wl *model.Workload) {
				wl.HasChecks, wl.AdmittedAt, wl.Assigned, wl.PodsReady = false, w.clock(), []v1alpha1.PodSet{gpus("main", 2, "l4")}, metav1.ConditionTrue
			})
			w.wantRun("Running/PodsReady", "*1 the manager Running")
			w.wait(time.Hour)
			w.finishWorkload("Succeeded")
			w.wantRun("Succeeded/Succeeded", "*1 the manager Succeeded")
			w.wantHours(map[string]float64{"l4": 16})
		},
	}.playAs(t, kinds.WorkloadKind())
}

// A LeaderWorkerSet has one Workload for each replica. Each here has one pod with eight GPUs.
func TestLeaderWorkerSet(t *testing.T) {
	addReplica := func(w *world, group int) types.UID {
		w.createWorkload(fmt.Sprint("leaderworkerset-llm-", group), func(wl *model.Workload) {
			wl.Group, wl.PodSets, wl.HasChecks = fmt.Sprint(group), []v1alpha1.PodSet{gpus("main", 1, "")}, true
		})
		return w.workload
	}
	place := func(w *world, replica types.UID) {
		w.workload = replica
		w.reserve(workerA)
		w.admitTwin(workerA, replica, gpus("main", 1, "h100"))
		w.admit(workerA)
	}
	replicas := func(wanted, ready int32) edit {
		return func(job *model.Job) {
			job.Active, job.Ready, job.Unready = wanted, ready, wanted-ready
			job.Pods = []v1alpha1.PodCount{{Name: "main", Count: int64(wanted)}}
			job.FirstPods = job.Pods
		}
	}
	copyOf := func(source types.UID) edit {
		return func(job *model.Job) { job.Suspended, job.PrebuiltWorkload, job.OriginUID = false, "", source }
	}
	launch := func(w *world) {
		w.submit(local, resumed, func(job *model.Job) { job.PodSets = nil })
		first, second := addReplica(w, 0), addReplica(w, 1)
		w.wantRun("Queued/WaitingForQuota")
		place(w, first)
		place(w, second)
		w.createCopy(workerA, copyOf(w.source))
		w.adoptTwins(workerA)
		w.update(workerA, replicas(2, 0))
	}
	scenarios{
		"is one run with one attempt, whose replicas add up": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 1))
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
			w.update(workerA, replicas(2, 2))
			w.wantRun("Running/PodsReady", "*1 worker-a Running")
			w.want("runs, Workload and pods", []any{1, "leaderworkerset-llm-0", int64(2)}, []any{len(w.runs), w.status().WorkloadName, w.status().PodSets[0].Pods})
			w.wait(time.Hour)
			w.wantHours(map[string]float64{"h100": 16})
		},
		"has no attempt for a copy whose pods are all gated": func(w *world) {
			w.submit(local, resumed, func(job *model.Job) { job.PodSets = nil })
			addReplica(w, 0)
			// Kueue has copied a Workload that it had deactivated, so the worker evicts it without admitting it.
			w.step(func() {
				w.putTwin(workerA, model.Workload{ObjectMeta: w.meta("leaderworkerset-llm-0", "twin"), Group: "0", Origin: origin, Evictions: 1}, false)
			})
			w.createCopy(workerA, copyOf(w.source))
			w.adoptTwins(workerA)
			w.update(workerA, replicas(1, 0))
			w.wantRun("Queued/WaitingForQuota")
		},
		"grows and shrinks, and no earlier hour changes": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 2))
			w.wait(time.Hour)
			place(w, addReplica(w, 2))
			w.adoptTwins(workerA)
			w.update(workerA, replicas(3, 3))
			w.wantHours(map[string]float64{"h100": 16})
			w.wait(time.Hour)
			w.update(workerA, replicas(2, 2))
			w.removeWorkload()
			w.removeTwin(workerA, "leaderworkerset-llm-2")
			w.wait(time.Hour)
			w.wantRun("Running/PodsReady", "*1 worker-a Running")
			w.wantHours(map[string]float64{"h100": 16 + 24 + 16})
		},
		"is not billed for a time in which an eviction was missed": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 2))
			w.hub.stop()
			w.wait(time.Hour)
			w.updateTwin(workerA, func(wl *model.Workload) { wl.Evictions, wl.AdmittedAt = 1, w.clock() })
			w.hub.start(workerA, workerB)
			w.wait(time.Hour)
			w.wantHours(map[string]float64{"h100": 16})
		},
		"is not billed for a replica that was evicted while the hub was down": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 2))
			w.hub.stop()
			w.updateTwin(workerA, func(wl *model.Workload) { wl.Evictions, wl.AdmittedAt, wl.ReleasedAt = 1, time.Time{}, w.clock() })
			w.hub.start(workerA, workerB)
			w.wait(time.Hour)
			w.wantHours(map[string]float64{"h100": 8})
		},
		"is not given the next copy's Workload": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 2))
			next := *w.twins[twinKey{workerA, "leaderworkerset-llm-0"}]
			w.putTwin(workerA, next, true)
			next.ObjectMeta, next.AdmittedAt, next.Assigned = w.meta(next.Name, "next"), w.clock(), []v1alpha1.PodSet{gpus("main", 1, "a100")}
			w.putTwin(workerA, next, false)
			w.inFlux = true // The copy's deletion is on its way.
			w.react()
			w.want("allocations", 1, len(w.status().Attempts[0].Allocations))
		},
		"is not billed from a loss of pods that a lagging watch may yet explain": func(w *world) {
			launch(w)
			w.update(workerA, replicas(2, 2))
			w.wait(time.Hour)
			w.hub.set(workerA, func(c *correlate.Cluster) { c.Lag = 2 * time.Hour })
			w.update(workerA, replicas(2, 0))
			w.update(workerA, replicas(2, 2))
			w.wait(time.Hour)
			w.remove(workerA)
			w.wantHours(map[string]float64{"h100": 16})
		},
		"does not take a predecessor's copy": func(w *world) {
			w.createCopy(workerA, copyOf("earlier"), replicas(2, 2))
			w.submit(local, resumed)
			addReplica(w, 0)
			w.wantRun("Queued/WaitingForQuota")
		},
		"ends by its deletion": func(w *world) {
			launch(w)
			w.remove(manager)
			for _, uid := range slices.Sorted(maps.Keys(w.workloads)) {
				w.workload = uid
				w.removeWorkload()
			}
			w.remove(workerA)
			w.wantRun("Cancelled/LeaderWorkerSetDeleted", "*1 worker-a Deleted")
		},
	}.playAs(t, schema.GroupKind{Group: "leaderworkerset.x-k8s.io", Kind: "LeaderWorkerSet"})
}
