package correlate_test

import (
	"cmp"
	"fmt"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
)

// This file plays the clusters: users, Kueue and the JobSet controller. hub_test.go plays the hub.

const (
	manager = ledger.Manager
	workerA = "worker-a"
	workerB = "worker-b"

	namespace = "research"
	origin    = "fleet-origin"
	day       = 24 * time.Hour
	retention = 35 * day

	// What Kueue calls the Workloads of the first two JobSets named "llm". The suffix starts
	// printf 'JobSet\njobset.x-k8s.io\nllm\nsource-1' | sha1sum
	firstWorkload  = "jobset-llm-8b5ea"
	secondWorkload = "jobset-llm-d1e1c"
)

func identityOf(cluster string) v1alpha1.ClusterIdentity {
	return map[string]v1alpha1.ClusterIdentity{
		manager: {Project: "project-m", Location: "us-central1", Name: "gke-m"},
		workerA: {Project: "project-a", Location: "us-east5-a", Name: "gke-a"},
		workerB: {Project: "project-b", Location: "europe-west4-b", Name: "gke-b"},
	}[cluster]
}

// world is a fleet with one job name in it, a JobSet's unless kind is changed. Every change takes a second, so no two objects
// share a timestamp, and the hubs reconcile after each.
type world struct {
	t    *testing.T
	now  time.Time
	kind kinds.Kind
	name string

	jobs        map[string]*model.Job // By cluster.
	workloads   map[types.UID]*model.Workload
	twins       map[twinKey]*model.Workload
	flavors     map[string]model.FlavorLabels // By cluster.
	refusals    map[string]string             // By worker.
	spokes      map[string]spoke
	spokesSince time.Time
	runs        map[types.UID]*v1alpha1.MLRun
	writes      int
	// lacksNamespace is a worker to which Kueue can copy no Workload.
	lacksNamespace string
	rules          model.CauseRules
	tails          []*observe.Tail
	preemptors     map[correlate.Preemption]correlate.Preemptor

	// source and workload are the latest incarnation's.
	source, workload         types.UID
	sources, copies, version int

	hub  *hub // The first of hubs.
	hubs []*hub
	// inFlux turns off the restart and outage checks, which are slow on a long history.
	inFlux bool
}

type scenarios map[string]func(*world)

func (s scenarios) play(t *testing.T) { s.playAs(t, kinds.JobSet().GroupKind()) }

func (s scenarios) playAs(t *testing.T, kind schema.GroupKind) {
	for name, scenario := range s {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.kind = kinds.For(kind)
			scenario(w)
		})
	}
}

func newWorld(t *testing.T) *world {
	w := &world{
		// The hub's clock has fractions of a second and a zone, which the API server drops.
		t: t, now: time.Date(2026, 3, 1, 14, 0, 0, 300e6, time.FixedZone("", 2*60*60)), kind: kinds.JobSet(), name: "llm",
		twins: map[twinKey]*model.Workload{}, flavors: map[string]model.FlavorLabels{},
		jobs: map[string]*model.Job{}, workloads: map[types.UID]*model.Workload{},
		refusals: map[string]string{}, spokes: map[string]spoke{}, runs: map[types.UID]*v1alpha1.MLRun{},
	}
	w.hub = w.addHub()
	w.hub.start(workerA, workerB)
	return w
}

func (w *world) key() model.Key { return w.kind.Key(namespace, w.name) }

func (w *world) owner() model.Owner {
	return model.Owner{Kind: w.kind.GroupKind(), Name: w.name, UID: w.source}
}

func (w *world) clock() time.Time { return w.now.Truncate(time.Second) }

func (w *world) stamp() *metav1.Time { return &metav1.Time{Time: w.clock()} }

// wait lets time pass, in which a hub wakes only when it has asked to.
func (w *world) wait(d time.Duration) {
	w.t.Helper()
	until := w.now.Add(d)
	for {
		var next *hub
		for _, h := range w.hubs {
			if h.active() && !h.due.IsZero() && !h.due.After(until) && (next == nil || h.due.Before(next.due)) {
				next = h
			}
		}
		if next == nil {
			break
		}
		w.now = next.due
		next.reconcile()
	}
	w.now = until
	before := w.writes
	for _, h := range w.hubs {
		h.reconcile()
	}
	if w.writes != before {
		w.t.Fatalf("the run changed with no event and no recheck due:\n%s", w.describe())
	}
	if d > time.Second { // A step checks for itself.
		w.checkAtRest()
	}
}

// step makes a change a second from now, and lets the hubs react.
func (w *world) step(change func()) {
	w.t.Helper()
	w.wait(time.Second)
	change()
	w.react()
}

func (w *world) react() {
	w.t.Helper()
	for _, h := range w.hubs {
		h.reconcile()
	}
	w.checkAtRest()
}

// unnoticed runs changes that the hub's watches see, but that are over before it reconciles.
func (w *world) unnoticed(changes func()) {
	w.t.Helper()
	w.hub.busy = true
	changes()
	w.hub.busy = false
	w.react()
}

func (w *world) meta(name string, uid types.UID) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: uid, CreationTimestamp: *w.stamp()}
}

type edit = func(*model.Job)

func (w *world) put(cluster string, job model.Job, edits ...edit) {
	wasSuspended := job.Suspended
	for _, apply := range edits {
		apply(&job)
	}
	// The JobSet controller reacts to spec.suspend at once, unless the JobSet has finished.
	if job.Generation == 0 || job.Suspended != wasSuspended {
		if job.Generation++; !job.Finished() || job.Generation == 1 {
			job.Suspension = spokeapi.SuspendChange{Suspended: job.Suspended, At: *w.stamp(), Generation: job.Generation}
		}
	}
	w.version++
	job.Kind, job.RunsAs, job.WrittenAt = w.kind.GroupKind(), w.kind.RunsAs, w.clock()
	job.ResourceVersion = strconv.Itoa(w.version)
	w.jobs[cluster] = &job
	for _, h := range w.hubs {
		h.deliver(cluster, event{job: &job})
	}
	w.report(cluster, w.progressOf(&job))
}

// update changes the JobSet on a cluster.
func (w *world) update(cluster string, edits ...edit) {
	w.t.Helper()
	w.step(func() { w.put(cluster, *w.jobs[cluster], edits...) })
}

// remove deletes the JobSet on a cluster.
func (w *world) remove(cluster string) {
	w.t.Helper()
	w.step(func() {
		for _, h := range w.hubs {
			h.deliver(cluster, event{w.jobs[cluster], model.Heard{Gone: true}})
		}
		w.report(cluster, func(r *observe.Report) { r.DeletedAt = w.clock() })
		delete(w.jobs, cluster)
	})
}

func local(job *model.Job)     { job.ManagedBy = model.ManagedHere }
func active(job *model.Job)    { job.Active, job.Ready = 1, 0 }
func ready(job *model.Job)     { job.Active, job.Ready = 1, 1 }
func idle(job *model.Job)      { job.Active, job.Ready, job.Done = 0, 0, 0 }
func jobDone(job *model.Job)   { job.Active, job.Ready, job.Done = 0, 0, 1 }
func restarted(job *model.Job) { job.Restarts++ }
func suspended(job *model.Job) { job.Suspended = true }

func prebuilt(name string) edit { return func(job *model.Job) { job.PrebuiltWorkload = name } }

func resumed(job *model.Job) { job.Suspended = false }

func (w *world) completed(job *model.Job) {
	jobDone(job)
	job.Result, job.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseSucceeded, Reason: "AllJobsCompleted", Message: "jobset completed successfully"}, w.clock()
}

func (w *world) failed(job *model.Job) {
	jobDone(job)
	job.Result, job.FinishedAt = v1alpha1.Result{Phase: v1alpha1.PhaseFailed, Reason: "FailedJobs", Message: "jobset failed due to one or more job failures"}, w.clock()
}

// submit creates a suspended JobSet on the manager, for MultiKueue unless an edit says otherwise.
func (w *world) submit(edits ...edit) {
	w.t.Helper()
	w.step(func() {
		w.sources++
		w.source = types.UID(fmt.Sprintf("source-%d", w.sources))
		w.put(manager, model.Job{
			ObjectMeta: w.meta(w.name, w.source), ManagedBy: model.ManagedByMultiKueue, Progress: model.Progress{Suspended: true}, Queue: "fleet",
			PodSets: []v1alpha1.PodSet{{Name: "workers", Pods: 64, Accelerator: v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "tpu-v5p-slice", PerPod: 4}}},
		}, edits...)
	})
}

func (w *world) putWorkload(wl model.Workload, gone bool) {
	w.write(&wl)
	w.workloads[wl.UID] = &wl
	if gone {
		delete(w.workloads, wl.UID)
	}
	for _, h := range w.hubs {
		if h.seen != nil {
			h.noteWorkload(manager, &wl, model.Heard{Gone: gone})
		}
	}
}

// twinKey names a Workload on a worker.
type twinKey struct{ cluster, name string }

func (w *world) putTwin(cluster string, wl model.Workload, gone bool) {
	w.write(&wl)
	w.twins[twinKey{cluster, wl.Name}] = &wl
	if gone {
		delete(w.twins, twinKey{cluster, wl.Name})
	}
	for _, h := range w.hubs {
		if h.seen != nil && h.clusters[cluster].Link == correlate.Up {
			h.noteWorkload(cluster, &wl, model.Heard{Gone: gone})
		}
	}
}

// admitTwin has a worker admit its twin of one of the manager's Workloads, and give it these pod sets.
func (w *world) admitTwin(cluster string, original types.UID, given ...v1alpha1.PodSet) {
	w.t.Helper()
	w.step(func() {
		from := w.workloads[original]
		w.putTwin(cluster, model.Workload{
			ObjectMeta: w.meta(from.Name, types.UID(cluster+"-")+original), Group: from.Group, Origin: origin,
			PodSets: from.PodSets, Assigned: given, AdmittedAt: w.clock(),
		}, false)
	})
}

// adoptTwins makes the copy on a worker the owner of its Workloads there, as Kueue does before the copy
// starts. A replica's Workload is owned by its pods instead.
func (w *world) adoptTwins(cluster string) {
	w.t.Helper()
	w.step(func() {
		for key, twin := range w.twins {
			if wl := *twin; key.cluster == cluster && !wl.Adopted {
				if wl.Adopted = true; wl.Group == "" {
					wl.Owner = model.Owner{Kind: w.kind.GroupKind(), Name: w.name, UID: w.jobs[cluster].UID}
				}
				w.putTwin(cluster, wl, false)
			}
		}
	})
}

// updateTwin changes a worker's twin of the latest Workload.
func (w *world) updateTwin(cluster string, apply func(*model.Workload)) {
	w.t.Helper()
	w.step(func() {
		wl := *w.twins[twinKey{cluster, w.workloads[w.workload].Name}]
		apply(&wl)
		w.putTwin(cluster, wl, false)
	})
}

func (w *world) removeTwin(cluster, name string) {
	w.t.Helper()
	w.step(func() { w.putTwin(cluster, *w.twins[twinKey{cluster, name}], true) })
}

// write gives a Workload's new version its resourceVersion and its time.
func (w *world) write(wl *model.Workload) {
	w.version++
	wl.ResourceVersion, wl.WrittenAt = strconv.Itoa(w.version), w.clock()
}

func (w *world) createWorkload(name string, edits ...func(*model.Workload)) {
	w.t.Helper()
	w.step(func() {
		w.version++
		w.workload = types.UID(fmt.Sprintf("workload-%d", w.version))
		wl := model.Workload{ObjectMeta: w.meta(name, w.workload), Owner: w.owner()}
		for _, apply := range edits {
			apply(&wl)
		}
		w.putWorkload(wl, false)
	})
}

func (w *world) updateWorkload(apply func(*model.Workload)) {
	w.t.Helper()
	w.step(func() {
		wl := *w.workloads[w.workload]
		apply(&wl)
		w.putWorkload(wl, false)
	})
}

// removeWorkload is also how a Workload's loss of its owner reaches the ledger.
func (w *world) removeWorkload() {
	w.t.Helper()
	w.step(func() { w.putWorkload(*w.workloads[w.workload], true) })
}

// enqueue submits a JobSet, and gives it the Workload that Kueue would.
func (w *world) enqueue(edits ...edit) {
	w.t.Helper()
	w.submit(edits...)
	w.createWorkload(cmp.Or(w.jobs[manager].PrebuiltWorkload, []string{firstWorkload, secondWorkload}[w.sources-1]))
}

func (w *world) reserve(nominated ...string) {
	w.t.Helper()
	w.updateWorkload(func(wl *model.Workload) {
		wl.ReservedAt, wl.AdmittedAt, wl.Nominated, wl.Eviction, wl.Obstacle = w.clock(), time.Time{}, nominated, nil, ""
	})
}

func (w *world) admit(cluster string) {
	w.t.Helper()
	w.updateWorkload(func(wl *model.Workload) { wl.ClusterName, wl.Nominated, wl.AdmittedAt = cluster, nil, w.clock() })
}

func (w *world) evict(reason v1alpha1.Reason) {
	w.t.Helper()
	w.updateWorkload(func(wl *model.Workload) {
		wl.ClusterName, wl.Nominated, wl.ReservedAt, wl.AdmittedAt = "", nil, time.Time{}, time.Time{}
		wl.Eviction, wl.Deactivated = &model.Condition{Reason: reason, Message: "evicted as " + string(reason), At: w.clock()}, reason == "Deactivated"
		wl.ReleasedAt = w.clock()
		wl.Evictions++
	})
}

func (w *world) finishWorkload(reason v1alpha1.Reason) {
	w.t.Helper()
	w.updateWorkload(func(wl *model.Workload) {
		wl.Finish = &model.Condition{Reason: reason, Message: "finished as " + string(reason), At: w.clock()}
	})
}

// createCopy puts a suspended copy on a worker.
func (w *world) createCopy(cluster string, edits ...edit) {
	w.t.Helper()
	w.step(func() {
		w.copies++
		job := model.Job{ObjectMeta: w.meta(w.name, types.UID(fmt.Sprintf("copy-%d", w.copies))), Origin: origin, Progress: model.Progress{Suspended: true}, PrebuiltWorkload: firstWorkload}
		if wl := w.workloads[w.workload]; wl != nil {
			job.PrebuiltWorkload = wl.Name
		}
		w.put(cluster, job, edits...)
	})
}

// extraCopy is one that Kueue makes and removes while it evicts.
func (w *world) extraCopy(cluster string) {
	w.t.Helper()
	w.createCopy(cluster)
	w.remove(cluster)
}

// mirror replaces the manager JobSet's status with a copy's.
func (w *world) mirror(cluster string) {
	w.t.Helper()
	from := w.jobs[cluster]
	w.update(manager, func(job *model.Job) {
		job.Active, job.Ready, job.Unready, job.Done, job.Restarts = from.Active, from.Ready, from.Unready, from.Done, from.Restarts
		job.Result, job.FinishedAt = from.Result, from.FinishedAt
	})
}

// progress changes a copy, and mirrors it.
func (w *world) progress(cluster string, edits ...edit) {
	w.t.Helper()
	w.update(cluster, edits...)
	w.mirror(cluster)
}

// dispatch takes a queued Workload as far as a suspended copy on the worker that it names.
func (w *world) dispatch(cluster string) {
	w.t.Helper()
	w.reserve(workerA, workerB)
	w.createCopy(cluster)
	w.admit(cluster)
	w.mirror(cluster)
}

// runOn takes a queued Workload as far as a ready copy.
func (w *world) runOn(cluster string) {
	w.t.Helper()
	w.dispatch(cluster)
	w.progress(cluster, resumed, active)
	w.progress(cluster, ready)
}

// launch submits a JobSet and runs it.
func (w *world) launch(cluster string, edits ...edit) {
	w.t.Helper()
	w.enqueue(edits...)
	w.runOn(cluster)
}

// collect is Kueue taking the result of a finished copy, and removing the copy.
func (w *world) collect(cluster string) {
	w.t.Helper()
	w.mirror(cluster)
	w.finishWorkload(v1alpha1.Reason(w.jobs[cluster].Result.Phase))
	w.remove(cluster)
}

func (w *world) complete(cluster string) {
	w.t.Helper()
	w.update(cluster, w.completed)
	w.collect(cluster)
}

func (w *world) preempt(cluster string) {
	w.t.Helper()
	w.evict("Preempted")
	w.progress(cluster, suspended, idle)
	w.remove(cluster)
}

// runTwice has Kueue lose worker-a, where the copy keeps running, and start another on worker-b.
func (w *world) runTwice() {
	w.t.Helper()
	w.launch(workerA)
	w.evict("AdmissionCheck")
	w.extraCopy(workerB)
	w.runOn(workerB)
}

// resumeOn evicts the Workload, and later admits it to a worker that still has its copy.
func (w *world) resumeOn(cluster string) {
	w.t.Helper()
	w.evict("AdmissionCheck")
	w.wait(time.Minute)
	w.reserve(cluster)
	w.admit(cluster)
}

// deleteSource deletes the manager's JobSet, and its Workload after it.
func (w *world) deleteSource() {
	w.t.Helper()
	w.remove(manager)
	w.removeWorkload()
}

func unqueued(job *model.Job) { job.Queue = "" }
