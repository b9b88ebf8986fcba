package correlate_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

func (w *world) wantCauses(want ...v1alpha1.Cause) {
	w.t.Helper()
	var got []v1alpha1.Cause
	for _, a := range w.status().Attempts {
		for _, i := range a.Interruptions {
			got = append(got, i.Cause)
		}
	}
	w.want("causes", want, got)
}

// podStopped has the spoke tell of a pod that stopped at a time.
func (w *world) podStopped(cause v1alpha1.Cause, at *metav1.Time) {
	w.spokeSays(workerA, func(r *observe.Report) {
		r.Interruptions = append(slices.Clip(r.Interruptions), v1alpha1.Interruption{
			ID: at.String(), At: *at, Cause: cause, Witness: v1alpha1.WitnessPod, Pod: "p", Container: "main", ExitCode: 1, Node: "n",
		})
	})
}

func (w *world) evictSaying(reason v1alpha1.Reason, message string) {
	w.updateWorkload(func(wl *model.Workload) {
		wl.ClusterName, wl.ReservedAt, wl.AdmittedAt, wl.ReleasedAt = "", time.Time{}, time.Time{}, w.clock()
		wl.Eviction, wl.Evictions = &model.Condition{Reason: reason, Message: message, At: w.clock()}, wl.Evictions+1
	})
}

func TestInterruptions(t *testing.T) {
	const preempted = "Preempted to accommodate a workload (UID: wl, JobUID: job) due to prioritization in the ClusterQueue; preemptor path: /secret"
	start := func(w *world) {
		w.installSpokes(workerA)
		w.launch(workerA)
		w.wait(time.Hour)
	}
	restart := func(job *model.Job) { job.Restarts++ }
	preemptedBy := func(theirs, want string) func(*world) {
		return func(w *world) {
			w.preemptors = map[correlate.Preemption]correlate.Preemptor{{Workload: "wl", Job: "job"}: {Namespace: theirs, Owner: model.Owner{Kind: w.kind.GroupKind(), Name: "rival", UID: "job"}}}
			start(w)
			w.evictSaying("Preempted", preempted)
			w.progress(workerA, suspended, idle)
			w.remove(workerA)
			w.wantCauses(v1alpha1.CausePreempted)
			w.wantText(w.status().Message, want)
			w.want("it names another tenant", false, strings.Contains(w.describe(), "secret") || theirs != namespace && strings.Contains(w.describe(), "rival"))
		}
	}
	missed := func(message string, want v1alpha1.Cause) func(*world) {
		return func(w *world) {
			start(w)
			w.remove(workerA)
			w.wait(time.Second)
			w.updateWorkload(func(wl *model.Workload) {
				wl.Evictions, wl.PastEviction = 1, &model.Condition{Message: message, At: w.clock()}
			})
			w.wait(time.Minute)
			w.wantCauses(want)
		}
	}
	scenarios{
		"a preemptor of the same namespace is named": preemptedBy(namespace, "Preempted by JobSet rival"),
		"one of another is not":                      preemptedBy("secret", "Preempted by another job"),
		"a restart that no pod accounts for is Unknown, until the spoke tells": func(w *world) {
			start(w)
			at := w.stamp()
			w.progress(workerA, restart, active)
			w.wantCauses()
			w.wait(time.Minute)
			w.wantCauses(v1alpha1.CauseUnknown)
			w.podStopped(v1alpha1.CauseNodeDrained, at)
			w.wantCauses(v1alpha1.CauseNodeDrained)
		},
		"the last cause leads, also when it comes after the end": func(w *world) {
			w.rules = model.NewCauseRules(nil)
			start(w)
			w.podStopped(v1alpha1.CauseOutOfMemory, w.stamp())
			w.progress(workerA, restart, active)
			w.wait(time.Minute)
			w.progress(workerA, ready)
			w.wait(time.Hour)
			at := w.stamp()
			w.update(workerA, w.failed)
			w.mirror(workerA)
			w.wait(time.Minute)
			w.wantCauses(v1alpha1.CauseOutOfMemory, v1alpha1.CauseUnknown)
			w.want("it blames the earlier OOM", false, strings.HasPrefix(w.status().Message, "OutOfMemory"))
			w.tails = []*observe.Tail{{Copy: w.jobs[workerA].UID, Pod: "p", At: at.Time, Matches: w.rules.Match("CUDA error")}}
			w.podStopped(v1alpha1.CauseApplicationError, at)
			w.wantCauses(v1alpha1.CauseOutOfMemory, v1alpha1.CauseApplicationError)
			w.want("the lead", "ApplicationError: pod p on node n", w.status().Message[:33])
			w.wantText(w.status().Message, "CUDA_LAUNCH_BLOCKING")
		},
		"the worker's reason replaces the manager's AdmissionCheck": func(w *world) {
			start(w)
			at := w.clock()
			w.evict("AdmissionCheck")
			w.progress(workerA, suspended, idle)
			w.spokeSays(workerA, func(r *observe.Report) {
				r.Evictions = []model.Eviction{{Condition: model.Condition{Reason: "PodsReadyTimeout", At: at}}}
			})
			w.wait(time.Minute)
			w.wantCauses(v1alpha1.CausePodsReadyTimeout)
			w.wantRun("Requeued/PodsReadyTimeout", "*1 worker-a Suspended")
		},
		"a pod that fails after an eviction which never stopped it has its own cause": func(w *world) {
			start(w)
			w.evictSaying("Deactivated", "The workload is deactivated")
			w.wait(30 * time.Second)
			w.podStopped(v1alpha1.CauseOutOfMemory, w.stamp())
			w.wantCauses(v1alpha1.CauseDeactivated, v1alpha1.CauseOutOfMemory)
		},
		"an eviction that the hub missed is read from what Kueue keeps of it": missed(preempted, v1alpha1.CausePreempted),
		"a worker that is lost afterwards does not explain a copy's end":      missed("Admitting remote lost", v1alpha1.CauseUnknown),
		"a copy that Kueue withdrew is not put down to a person": func(w *world) {
			start(w)
			w.remove(workerA)
			w.runOn(workerB)
			w.wait(time.Minute)
			w.wantCauses(v1alpha1.CauseDeleted)
			w.wantText(w.status().Attempts[0].Interruptions[0].Message, "Kueue moved the job to worker-b")
		},
		"an MLRun keeps the latest, and counts the rest": func(w *world) {
			start(w)
			for range 9 {
				w.podStopped(v1alpha1.CauseNodePressure, w.stamp())
				w.wait(time.Hour)
			}
			a := w.status().Attempts[0]
			w.want("listed and trimmed", []int{5, 4}, []int{len(a.Interruptions), int(a.TrimmedInterruptions.Count)})
		},
	}.play(t)
}

func TestStepsOfADispatchThatStall(t *testing.T) {
	scenarios{
		"the Workload does not reach a worker": func(w *world) {
			w.lacksNamespace = workerA
			w.enqueue()
			w.reserve(workerA)
			w.wantRun("Dispatching/WaitingForWorker")
			w.wait(time.Minute)
			w.wantRun("Dispatching/WorkloadNotCopied")
		},
		"the worker does not resume the copy": func(w *world) {
			w.enqueue()
			w.dispatch(workerA)
			w.wait(time.Minute)
			w.wantRun("Starting/CopySuspended")
		},
		"a local job has a queue, and no Workload": func(w *world) {
			w.submit(local)
			w.wantRun("Queued/WaitingForWorkload")
		},
		"what a job lacks is said at once": func(w *world) {
			w.enqueue()
			w.obstruct("insufficient quota for cpu")
			w.wantText(w.status().Message, "insufficient quota for cpu")
		},
	}.play(t)
}
