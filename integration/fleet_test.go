package integration

import (
	"fmt"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const urgentPriority = "urgent"

// realFleet runs the hub beside real Kueue, JobSet, Trainer and Kubernetes controllers.
func realFleet(t *testing.T) {
	r := newRig(t, (*sandbox.Sandbox).StartFleetWithTrainer)
	for _, c := range r.Clusters() {
		must(t, c.Client.Create(t.Context(), &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgentPriority}, Value: 100}))
	}
	t.Run("one hub", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		inParallel(t, r, map[string]func(*testing.T, *rig){
			"waits, runs and succeeds":         waitsRunsAndSucceeds,
			"fails with and without restarts":  failsWithAndWithoutRestarts,
			"pods refused or unschedulable":    podsRefusedOrUnschedulable,
			"deactivated and reactivated":      deactivatedAndReactivated,
			"copy deleted on the worker":       copyDeletedOnTheWorker,
			"preempted on the manager":         preemptedOnTheManager,
			"preempted on the worker":          preemptedOnTheWorker,
			"TTL of zero":                      ttlOfZero,
			"deleted on the manager":           deletedOnTheManager,
			"deleted and held by a finalizer":  deletedAndHeld,
			"orphaned on the manager":          orphanedOnTheManager,
			"deleted and recreated":            deletedAndRecreated,
			"local, suspended and resumed":     localSuspendedAndResumed,
			"a worker's own JobSet in the way": workersOwnJobSetInTheWay,
		})
	})
	t.Run("Kueue loses a worker", func(t *testing.T) { kueueLosesAWorker(t, r) })
	t.Run("a burst under two hubs", func(t *testing.T) { burstUnderTwoHubs(t, r) })
	t.Run("the hub is killed", func(t *testing.T) { hubIsKilled(t, r) })
	t.Run("export", func(t *testing.T) { exportOnTheRealFleet(t, r) })
	t.Run("TrainJobs", func(t *testing.T) { trainJobsOnTheRealFleet(t, r) })
	t.Run("permissions", func(t *testing.T) { permissions(t, r) })
}

func inParallel(t *testing.T, r *rig, scenarios map[string]func(*testing.T, *rig)) {
	t.Helper()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, r)
		})
	}
}

func waitsRunsAndSucceeds(t *testing.T, r *rig) {
	m := r.newTeam(t)
	m.setQuota(r.Manager, 0)
	js := m.submit("train")
	m.await(js, phase(v1alpha1.PhaseQueued), because(v1alpha1.ReasonWaitingForQuota), attempts())
	m.setQuota(r.Manager, 1)
	m.await(js, phase(v1alpha1.PhaseDispatching), because(v1alpha1.ReasonNotAdmittedByWorker, "insufficient quota for cpu"), attempts())

	m.setQuota(r.b, 1)
	only := m.awaitCopy("train", 1)
	m.await(js, phase(v1alpha1.PhaseRunning), attempts(only), canonical(only), ends(open))
	m.endPod(only, corev1.PodSucceeded)
	awaitGone(t, r.b, only.JobSet)
	run := m.await(js, phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only), ends(v1alpha1.EndSucceeded), condition(v1alpha1.ConditionFinished, true))
	must(t, equal("queue and Workload", []string{run.Status.Queue, run.Status.WorkloadName}, []string{m.name, m.workload(js).Name}))
	must(t, equal("owners", len(run.OwnerReferences), 0))
	r.awaitEvents(t, run, "AttemptStarted", "Succeeded")

	table := strings.Fields(r.kubectl(t, r.Manager, "get", "mlruns", "-n", m.name, "-o", "wide", "--field-selector", "status.phase=Succeeded,status.cluster=worker-b"))
	must(t, equal("kubectl get", strings.Join(append(table[:14:14], table[15:]...), " "), // Without the age.
		fmt.Sprintf("NAME JOBSET PHASE CLUSTER ATTEMPTS AGE KIND REASON QUEUE %s train Succeeded worker-b 1 JobSet AllJobsCompleted %s", run.Name, m.name)))
}

func failsWithAndWithoutRestarts(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	for _, restarts := range []int32{0, 2} {
		js := m.submit(fmt.Sprint("restarts-", restarts), lasting("1s", "1"), func(js *jobset.JobSet) {
			js.Spec.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: restarts}
		})
		only := m.awaitCopy(js.Name, 1)
		run := m.await(js, phase(v1alpha1.PhaseFailed), because("ReachedMaxRestarts"), attempts(only), ends(v1alpha1.EndFailed))
		must(t, equal("restarts", run.Status.Attempts[0].Restarts, restarts))
		r.awaitEvents(t, run, "Failed")
	}
}

func podsRefusedOrUnschedulable(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	stuck := m.submit("unschedulable", func(js *jobset.JobSet) { podOf(js).Spec.NodeSelector = map[string]string{"pool": "none"} })
	m.await(stuck, phase(v1alpha1.PhaseStarting), because(v1alpha1.ReasonWaitingForPods, "worker-a"), attempts(m.awaitCopy(stuck.Name, 1)))

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: m.name}}
	edit(t, r.a, namespace, func() { namespace.Labels["pod-security.kubernetes.io/enforce"] = "restricted" })
	eventually(t, func() error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: m.name, GenerateName: "probe-"}, Spec: podOf(stuck).Spec}
		return equal("a pod is refused", r.a.Client.Create(t.Context(), pod) != nil, true)
	})
	refused := m.submit("refused")
	eventually(t, func() error {
		return equal("the Job has been refused a pod", strings.Contains(r.kubectl(t, r.a, "get", "events", "-n", m.name), "FailedCreate"), true)
	})
	m.await(refused, phase(v1alpha1.PhaseStarting), because(v1alpha1.ReasonWaitingForPods, "worker-a"), attempts())
}

func deactivatedAndReactivated(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js, first := m.submitRunning("train")
	workload := m.workload(js)
	edit(t, r.Manager, workload, func() { workload.Spec.Active = new(false) })
	m.await(js, phase(v1alpha1.PhaseSuspended), because(v1alpha1.ReasonDeactivated), attempts(first), ends(v1alpha1.EndDeleted))

	edit(t, r.Manager, workload, func() { workload.Spec.Active = new(true) })
	second := m.awaitCopy("train", 2)
	m.await(js, phase(v1alpha1.PhaseRunning), attempts(first, second), canonical(second), ends(v1alpha1.EndDeleted, open))
}

// Kueue runs the job again, unless its worker is quicker to finish the orphaned Workload, which it
// does from v0.18. The script "Kueue finishes an orphaned Workload" pins the latter.
func copyDeletedOnTheWorker(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js, first := m.submitRunning("train")
	m.setQuota(r.a, 0)
	m.delete(r.a, first.JobSet, metav1.DeletePropagationBackground)
	var finished bool
	eventually(t, func() error {
		status := m.workload(js).Status
		finished = meta.IsStatusConditionTrue(status.Conditions, kueue.WorkloadFinished)
		return equal("Kueue has noticed", finished || status.ClusterName == nil, true)
	})
	if finished {
		m.await(js, phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonCopyDeleted), attempts(first), ends(v1alpha1.EndDeleted))
		return
	}
	run := m.await(js, phase(v1alpha1.PhaseRequeued), attempts(first), canonical(first), ends(v1alpha1.EndDeleted))
	r.awaitEvents(t, run, "Requeued")

	m.setQuota(r.b, 1)
	moved := m.awaitCopyOn("train", r.b)
	m.endPod(moved, corev1.PodSucceeded)
	run = m.await(js, phase(v1alpha1.PhaseSucceeded), m.asWitnessed(js), canonical(moved))
	must(t, equal("the first attempt's end", run.Status.Attempts[0].EndReason, v1alpha1.EndSuperseded))
}

func urgent(js *jobset.JobSet) { js.Labels["kueue.x-k8s.io/priority-class"] = urgentPriority }

func preemptedOnTheManager(t *testing.T, r *rig) {
	m := r.newTeam(t, r.b)
	m.setQuota(r.Manager, 1)
	js, first := m.submitRunning("patient")
	_, usurper := m.submitRunning("usurper", urgent)
	m.await(js, phase(v1alpha1.PhaseRequeued), because(kueue.WorkloadEvictedByPreemption), attempts(first), ends(v1alpha1.EndDeleted))

	m.endPod(usurper, corev1.PodSucceeded)
	second := m.awaitCopy("patient", 2)
	m.await(js, phase(v1alpha1.PhaseRunning), attempts(first, second), canonical(second))
}

// Kueue may resume the same copy or make a new one. The script of the same name pins the former.
func preemptedOnTheWorker(t *testing.T, r *rig) {
	m := r.newTeam(t, r.b)
	m.setQuota(r.b, 1)
	js, _ := m.submitRunning("patient")
	usurper := sandbox.NewJobSet(m.name, "usurper", m.name)
	urgent(usurper)
	must(t, r.b.Client.Create(t.Context(), usurper))
	running := m.awaitCopy("usurper", 1)
	m.await(js, phase(v1alpha1.PhaseRequeued))

	m.endPod(running, corev1.PodSucceeded)
	m.await(js, phase(v1alpha1.PhaseRunning), m.asWitnessed(js), func(s *v1alpha1.MLRunStatus) error { return canonical(m.latestCopy("patient"))(s) })
}

// Whether Kueue runs the job again is a race that it usually loses. The record has to fit either way.
func ttlOfZero(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js, first := m.submitRunning("train", func(js *jobset.JobSet) { js.Spec.TTLSecondsAfterFinished = new(int32(0)) })
	m.endPod(first, corev1.PodSucceeded)
	m.await(js, m.asWitnessed(js), func(s *v1alpha1.MLRunStatus) error {
		if err := equal("the first result", s.Attempts[0].Result.Phase, v1alpha1.PhaseSucceeded); err != nil {
			return err
		}
		if len(s.Attempts) == 1 {
			return phase(v1alpha1.PhaseSucceeded)(s)
		}
		return condition(v1alpha1.ConditionRanAgainAfterFinish, true)(s)
	})
}

func deletedOnTheManager(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	for _, propagation := range []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground} {
		js, only := m.submitRunning(strings.ToLower(string(propagation)))
		m.delete(r.Manager, js, propagation)
		m.await(js, phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonJobSetDeleted), attempts(only), ends(v1alpha1.EndDeleted),
			condition(v1alpha1.ConditionStrayCopy, false))
	}
}

func heldByFinalizer(js *jobset.JobSet) { js.Finalizers = []string{"example.com/hold"} }

// From v0.18, Kueue stops a job as soon as it is being deleted. Before, the job ran until it was gone.
func deletedAndHeld(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js, only := m.submitRunning("train", heldByFinalizer)
	m.delete(r.Manager, js, metav1.DeletePropagationBackground)
	cancelled := []expectation{phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonJobSetDeleted), attempts(only), ends(v1alpha1.EndDeleted)}
	if os.Getenv(sandbox.KueueEnv) != "v0.17" {
		m.await(js, cancelled...)
	}
	edit(t, r.Manager, js, func() { js.Finalizers = nil })
	m.await(js, cancelled...)
}

// Kueue may leave the copy running for good, or remove it. The script of the same name pins the former.
func orphanedOnTheManager(t *testing.T, r *rig) {
	m := r.newTeam(t, r.b)
	js, only := m.submitRunning("train")
	m.delete(r.Manager, js, metav1.DeletePropagationOrphan)
	m.await(js, phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonJobSetDeleted), attempts(only), func(s *v1alpha1.MLRunStatus) error {
		return condition(v1alpha1.ConditionStrayCopy, s.Attempts[0].Open())(s)
	})
}

func deletedAndRecreated(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	old, first := m.submitRunning("train")
	workload := m.workload(old)
	m.delete(r.Manager, old, metav1.DeletePropagationBackground)
	// Kueue can mistake the old Workload for the new JobSet's. A script covers what follows from that.
	awaitGone(t, r.Manager, workload)
	awaitGone(t, r.a, first.JobSet)
	recreated := m.submit("train")
	second := m.awaitCopy("train", 2)
	m.await(recreated, phase(v1alpha1.PhaseRunning), attempts(second))
	m.await(old, phase(v1alpha1.PhaseCancelled), attempts(first))
}

func localSuspendedAndResumed(t *testing.T, r *rig) {
	m := r.newTeam(t)
	js := m.submit("train", func(js *jobset.JobSet) { js.Labels, js.Spec.Suspend = nil, new(true) })
	m.await(js, phase(v1alpha1.PhaseSuspended), because(v1alpha1.ReasonJobSetSuspended), attempts())
	self := placed{js.DeepCopy(), r.Manager}
	for range 2 {
		edit(t, r.Manager, js, func() { js.Spec.Suspend = new(false) })
		m.await(js, phase(v1alpha1.PhaseStarting), attempts(self), canonical(self))
		pod := m.livePod(self) // The manager has no nodes, so the test is its kubelet.
		editStatus(t, r.Manager, pod, func() {
			pod.Status.Phase, pod.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		})
		m.await(js, phase(v1alpha1.PhaseRunning))
		edit(t, r.Manager, js, func() { js.Spec.Suspend = new(true) })
		m.await(js, phase(v1alpha1.PhaseSuspended), attempts(self), ends(open))
		awaitGone(t, r.Manager, pod)
	}
	edit(t, r.Manager, js, func() { js.Spec.Suspend = new(false) })
	m.endPod(self, corev1.PodSucceeded)
	m.await(js, phase(v1alpha1.PhaseSucceeded), attempts(self), ends(v1alpha1.EndSucceeded))
}

func workersOwnJobSetInTheWay(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	own := sandbox.NewJobSet(m.name, "train", "")
	must(t, r.a.Client.Create(t.Context(), own))
	m.awaitCopy("train", 1)
	js := m.submit("train")
	m.await(js, phase(v1alpha1.PhaseDispatching), because(v1alpha1.ReasonNameTakenOnWorker, "worker-a: another JobSet"), attempts())
}
