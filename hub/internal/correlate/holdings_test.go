package correlate_test

import (
	"math"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

const modelLabel = "cloud.google.com/gke-accelerator"

// gpus is a pod set as a Workload has it, with eight GPUs in each pod. The model may be empty.
func gpus(name string, pods int64, gpuModel string) v1alpha1.PodSet {
	set := v1alpha1.PodSet{Name: name, Pods: pods, Requests: corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8"), "cpu": resource.MustParse("4")}}
	if gpuModel != "" {
		set.NodeLabels = map[string]string{modelLabel: gpuModel}
	}
	return set
}

func inFlavor(set v1alpha1.PodSet, flavor string) v1alpha1.PodSet {
	set.Flavors = []string{flavor}
	return set
}

// wantHours checks the device-hours that the run has held so far. They are rounded, since each step takes a second.
func (w *world) wantHours(want map[string]float64) {
	w.t.Helper()
	held := model.Devices{}
	for _, attempt := range model.Measure(w.runs[w.source], model.Span{To: w.now}, w.now, func(string) time.Time { return w.now }).Attempts {
		held.Add(attempt.Held.Devices, 1)
	}
	got := map[string]float64{}
	for device, hours := range held {
		if hours = math.Round(hours); hours > 0 {
			got[device.Name] = hours
		}
	}
	w.want("device-hours", want, got)
}

func (w *world) wantActivities(want ...v1alpha1.Activity) {
	w.t.Helper()
	var got []v1alpha1.Activity
	for _, interval := range w.status().Canonical().Intervals {
		got = append(got, interval.Activity)
	}
	w.want("activities", want, got)
}

// ask submits a job whose Workload asks for these pod sets.
func (w *world) ask(sets ...v1alpha1.PodSet) {
	w.t.Helper()
	w.submit(func(job *model.Job) { job.PodSets = sets })
	w.createWorkload(firstWorkload, func(wl *model.Workload) { wl.PodSets = sets })
}

// give dispatches the Workload to a worker that gives it these pod sets. The manager's flavor has another model.
func (w *world) give(cluster string, sets ...v1alpha1.PodSet) {
	w.t.Helper()
	w.reserve(workerA, workerB)
	w.admitTwin(cluster, w.workload, sets...)
	w.createCopy(cluster)
	w.adoptTwins(cluster)
	w.updateWorkload(func(wl *model.Workload) {
		wl.ClusterName, wl.Nominated, wl.AdmittedAt, wl.Assigned = cluster, nil, w.clock(), []v1alpha1.PodSet{gpus("workers", 4, "the-managers")}
	})
}

func TestAllocations(t *testing.T) {
	runWith := func(w *world, cluster string, sets ...v1alpha1.PodSet) {
		w.give(cluster, sets...)
		w.progress(cluster, resumed, active)
		w.progress(cluster, ready)
		w.wait(time.Hour)
	}
	scenarios{
		"are the worker's, with its flavor's model, its count and the CPUs": func(w *world) {
			w.flavors[workerA] = model.FlavorLabels{"spot": {modelLabel: "h100"}}
			w.ask(gpus("workers", 4, ""))
			runWith(w, workerA, inFlavor(gpus("workers", 3, ""), "spot"))
			want := inFlavor(gpus("workers", 3, ""), "spot")
			want.Accelerator = v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "h100", PerPod: 8}
			admitted := []v1alpha1.Admission{{From: metav1.NewTime(w.twins[twinKey{workerA, firstWorkload}].AdmittedAt)}}
			w.want("allocations", []v1alpha1.Allocation{{PodSets: []v1alpha1.PodSet{want}, Admissions: admitted}}, w.status().Attempts[0].Allocations)
			w.want("model and pods asked for", []any{"h100", int64(4)}, []any{w.status().Attempts[0].AcceleratorType, w.status().PodSets[0].Pods})
			w.wantHours(map[string]float64{"h100": 24})
		},
		"stand when the flavor is edited, and the Workload deleted": func(w *world) {
			w.flavors[workerA] = model.FlavorLabels{"spot": {modelLabel: "h100"}}
			w.ask(gpus("workers", 4, ""))
			runWith(w, workerA, inFlavor(gpus("workers", 4, ""), "spot"))
			w.wantNoWrite(func() {
				w.step(func() { w.flavors[workerA] = model.FlavorLabels{"spot": {modelLabel: "b200"}} })
				w.removeTwin(workerA, firstWorkload)
			})
		},
		"of each attempt are its own": func(w *world) {
			w.ask(gpus("workers", 4, ""))
			runWith(w, workerA, gpus("workers", 4, "h100"))
			w.preempt(workerA)
			w.removeTwin(workerA, firstWorkload)
			runWith(w, workerB, gpus("workers", 2, "a100"))
			w.complete(workerB)
			w.wantHours(map[string]float64{"h100": 32, "a100": 16})
		},
		"follow a copy that resumes under another admission": func(w *world) {
			w.ask(gpus("workers", 4, ""))
			runWith(w, workerA, gpus("workers", 4, "h100"))
			w.updateTwin(workerA, func(wl *model.Workload) { wl.AdmittedAt, wl.ReleasedAt, wl.Assigned = time.Time{}, w.clock(), nil })
			w.progress(workerA, suspended, idle)
			w.wait(time.Hour)
			w.updateTwin(workerA, func(wl *model.Workload) {
				wl.AdmittedAt, wl.Assigned = w.clock(), []v1alpha1.PodSet{gpus("workers", 1, "a100")}
			})
			w.progress(workerA, resumed, ready)
			w.wait(time.Hour)
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.wantHours(map[string]float64{"h100": 32, "a100": 8})
		},
		"are known although the whole attempt passed before a reconcile": func(w *world) {
			w.ask(gpus("workers", 4, ""))
			w.unnoticed(func() {
				runWith(w, workerA, gpus("workers", 2, "h100"))
				w.complete(workerA)
				w.removeTwin(workerA, firstWorkload)
			})
			w.wantHours(map[string]float64{"h100": 16})
			w.deleteSource()
			w.want("what the ledger still holds", ledger.Entry{}, w.hub.seen.Get(w.key()))
		},
		"without the worker's Workload are what was asked for then, and never the manager's flavor": func(w *world) {
			w.ask(gpus("workers", 4, ""))
			w.runOn(workerA)
			w.updateWorkload(func(wl *model.Workload) { wl.Assigned = []v1alpha1.PodSet{gpus("workers", 4, "the-managers")} })
			w.wait(time.Hour)
			w.preempt(workerA)
			w.updateWorkload(func(wl *model.Workload) { wl.PodSets = []v1alpha1.PodSet{gpus("workers", 100, "")} })
			w.wantHours(map[string]float64{"nvidia.com/gpu": 32})
		},
	}.play(t)
}

func TestReadiness(t *testing.T) {
	const starting, running, recovering = v1alpha1.ActivityStarting, v1alpha1.ActivityRunning, v1alpha1.ActivityRecovering
	counts := func(ready, unready int32) edit {
		return func(job *model.Job) { job.Active, job.Ready, job.Unready = ready+unready, ready, unready }
	}
	needs := func(first, second int64) edit {
		return func(job *model.Job) {
			job.FirstPods = []v1alpha1.PodCount{{Name: "first", Count: 2}, {Name: "second"}}
			job.Pods = []v1alpha1.PodCount{{Name: "first", Count: first}, {Name: "second", Count: second}}
		}
	}
	scenarios{
		"a run is Starting while only its head is ready": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.progress(workerA, resumed, counts(1, 1))
			w.wait(time.Hour)
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
			w.want("readyAt", (*metav1.Time)(nil), w.status().Attempts[0].ReadyAt)
			w.update(workerA, counts(2, 0))
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.want("readyAt", w.stamp(), w.status().Attempts[0].ReadyAt)
			w.wantActivities(starting, running)
		},
		"also by the mirror, on a worker that is out of sight": func(w *world) {
			w.hub.disconnect(workerA)
			w.enqueue()
			w.dispatch(workerA)
			w.progress(workerA, resumed, counts(1, 1))
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting inferred")
			w.progress(workerA, counts(2, 0))
			w.wantRun("Running/JobsReady", "*1 worker-a Running inferred")
		},
		"and again once it has lost a pod": func(w *world) {
			w.launch(workerA)
			w.progress(workerA, counts(1, 1))
			w.wantRun("Starting/WaitingForPods", "*1 worker-a Starting")
			w.progress(workerA, counts(2, 0))
			w.wantActivities(starting, running, recovering, running)
		},
		"of two serial stages, each is needed and counted only in its turn": func(w *world) {
			sets := []v1alpha1.PodSet{gpus("first", 2, "h100"), gpus("second", 3, "h100")}
			w.ask(sets...)
			w.give(workerA, sets...)
			w.progress(workerA, resumed, needs(2, 0), counts(1, 0))
			w.wantRun("Running/JobsReady", "*1 worker-a Running")
			w.wait(time.Hour)
			w.progress(workerA, needs(0, 3), counts(0, 1))
			w.progress(workerA, counts(1, 0))
			w.wait(time.Hour)
			w.complete(workerA)
			w.wantActivities(starting, running, starting, running)
			w.wantHours(map[string]float64{"h100": 16 + 24})
		},
	}.play(t)
}
