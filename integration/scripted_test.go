package integration

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// scriptedFleet plays what Kueue does only by chance, on API servers that have no controllers.
func scriptedFleet(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	t.Run("the mutation detector is on", func(t *testing.T) {
		for program, want := range map[string]bool{runhub: true, runhubSpoke: true, r.box.Kubectl(): false} {
			must(t, equal(program, slices.Contains(r.box.Command(program).Env, "KUBE_CACHE_MUTATION_DETECTOR=true"), want))
		}
	})
	t.Run("one hub", func(t *testing.T) {
		r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
		inParallel(t, r, map[string]func(*testing.T, *rig){
			"extra copies leave no trace":           extraCopiesLeaveNoTrace,
			"a copy comes and goes at once":         copyComesAndGoesAtOnce,
			"a copy starts before clusterName":      copyStartsBeforeClusterName,
			"clusterName jumps between workers":     clusterNameJumps,
			"a TTL makes Kueue run it again":        ttlRunsItAgain,
			"preempted on the worker":               sameCopyResumes,
			"orphaned on the manager":               orphanedCopyRunsOn,
			"deleted just after the copy completed": deletedJustAfterCompletion,
			"the Workload fails to start":           workloadFailsToStart,
			"a leftover copy is mirrored":           leftoverCopyIsMirrored,
			"copies created in the same second":     copiesInTheSameSecond,
			"JobSets that are not ours":             jobSetsThatAreNotOurs,
			"a name of 55 characters":               longName,
			"many attempts":                         manyAttempts,
			"a deleted MLRun comes back":            deletedRunComesBack,
			"the advice on a stray is safe":         strayAdviceIsSafe,
			"Kueue finishes an orphaned Workload":   orphanedWorkloadIsFinished,
		})
	})
	for name, scenario := range map[string]func(*testing.T, *rig){
		"the hub is cut off from a worker":        hubIsCutOff,
		"the hub is cut off from the manager":     managerIsCutOff,
		"a worker is removed":                     workerIsRemoved,
		"a restart writes nothing":                restartWritesNothing,
		"a standby takes over":                    standbyTakesOver,
		"stored runs open whole":                  storedRunsOpenWhole,
		"backfill and retention":                  backfillAndRetention,
		"start-up errors":                         startUpErrors,
		"doctor finds each fault":                 doctorFindsEachFault,
		"Trainer comes later":                     trainerComesLater,
		"a family of jobs has one run":            familiesHaveOneRun,
		"a CRD comes and goes":                    crdComesAndGoes,
		"the roles forbid a kind":                 rolesForbidAKind,
		"a made-up kind is added as the docs say": madeUpKindIsAdded,
	} {
		t.Run(name, func(t *testing.T) {
			r.clear(t)
			scenario(t, r)
		})
	}
}

func extraCopiesLeaveNoTrace(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	s.evict()
	s.remove(first)
	for _, worker := range r.Workers {
		extra := s.copyTo(worker, func(js *jobset.JobSet) { js.Spec.Suspend = new(true) })
		s.setJobs(extra, jobset.ReplicatedJobStatus{Suspended: 1})
		s.remove(extra)
	}
	s.await(phase(v1alpha1.PhaseRequeued), because("AdmissionCheck"), attempts(first))
	second := s.dispatch(r.b)
	s.await(phase(v1alpha1.PhaseRunning), attempts(first, second), canonical(second))
}

// Nothing is left on either cluster for a reconcile to read, and there never was a Workload.
func copyComesAndGoesAtOnce(t *testing.T, r *rig) {
	s := r.submitBare(t, r.newNamespace(t), "train")
	only := s.copyTo(r.b)
	s.complete(only)
	s.deleteOnManager()
	run := s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only), ends(v1alpha1.EndSucceeded))
	must(t, equal("workloadName", run.Status.WorkloadName, s.workloadName))
}

func copyStartsBeforeClusterName(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	s.await(phase(v1alpha1.PhaseQueued), attempts())
	s.nominate(r.a.Name, r.b.Name)
	s.await(phase(v1alpha1.PhaseDispatching), because(v1alpha1.ReasonWaitingForWorker, "worker-a or worker-b"))
	only := s.copyTo(r.b)
	s.setJobs(only, jobset.ReplicatedJobStatus{Active: 1})
	s.await(phase(v1alpha1.PhaseStarting), attempts(only), canonical(only))
	s.run(only)
	s.await(phase(v1alpha1.PhaseRunning))
}

// The empty clusterName in between passes too quickly for a reconcile to rely on it.
func clusterNameJumps(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.a)
	awaitSecondAfter(t, first.CreationTimestamp.Time)
	second := s.dispatch(r.b)
	s.await(attempts(first, second), canonical(second), ends(open, open))
	s.admit(r.a.Name)
	s.await(attempts(first, second), canonical(first), ends(open, open))
	s.remove(second)
}

func ttlRunsItAgain(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.a)
	s.succeed(first)
	s.remove(first)
	s.await(phase(v1alpha1.PhaseRunning), because(v1alpha1.ReasonAwaitingResult), ends(v1alpha1.EndSucceeded))
	awaitSecondAfter(t, time.Now())
	second := s.dispatch(r.a)
	s.fail(second)
	s.remove(second)
	awaitSecondAfter(t, time.Now())
	third := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning), attempts(first, second, third), ends(v1alpha1.EndSucceeded, v1alpha1.EndFailed, open))

	s.complete(third)
	run := s.await(phase(v1alpha1.PhaseSucceeded), canonical(third), ends(v1alpha1.EndSuperseded, v1alpha1.EndSuperseded, v1alpha1.EndSucceeded),
		condition(v1alpha1.ConditionRanAgainAfterFinish, true))
	r.awaitEvents(t, run, "RanAgainAfterFinish")
}

func sameCopyResumes(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	edit(t, r.a, only.JobSet, func() { only.Spec.Suspend = new(true) })
	s.await(phase(v1alpha1.PhaseRequeued), because(v1alpha1.ReasonCopySuspended), ends(open))
	s.evict()
	s.await(phase(v1alpha1.PhaseRequeued), because("AdmissionCheck"), ends(open))
	edit(t, r.a, only.JobSet, func() { only.Spec.Suspend = new(false) })
	s.await(phase(v1alpha1.PhaseRunning), attempts(only), canonical(only))
	s.complete(only)
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only))
}

func orphanedCopyRunsOn(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.b)
	s.await(phase(v1alpha1.PhaseRunning))
	edit(t, r.Manager, s.workload, func() { s.workload.SetOwnerReferences(nil) })
	s.deleteOnManager()
	s.await(phase(v1alpha1.PhaseCancelled), because(v1alpha1.ReasonJobSetDeleted), ends(open), condition(v1alpha1.ConditionStrayCopy, true))
	s.succeed(only)
	s.await(phase(v1alpha1.PhaseCancelled), ends(v1alpha1.EndSucceeded), condition(v1alpha1.ConditionStrayCopy, false))
}

func deletedJustAfterCompletion(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)
	s.succeed(only)
	s.deleteOnManager()
	s.remove(only)
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), ends(v1alpha1.EndSucceeded))
}

func workloadFailsToStart(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	s.setWorkloadStatus(r.Manager, s.workload, kueue.WorkloadStatus{Conditions: []metav1.Condition{holds(kueue.WorkloadFinished, "FailedToStart")}})
	must(t, r.Manager.Client.Delete(t.Context(), s.workload)) // As a retention of zero does.
	s.await(phase(v1alpha1.PhaseFailed), because("FailedToStart"), attempts())
}

// From v0.18, Kueue gives the same reason whether the original or only its copy was deleted.
func orphanedWorkloadIsFinished(t *testing.T, r *rig) {
	for name, reason := range map[string]v1alpha1.Reason{"original": v1alpha1.ReasonJobSetDeleted, "copy": v1alpha1.ReasonCopyDeleted} {
		s := r.submit(t, r.newNamespace(t), name, heldByFinalizer)
		only := s.dispatch(r.a)
		s.await(phase(v1alpha1.PhaseRunning))
		if reason == v1alpha1.ReasonJobSetDeleted {
			s.deleteOnManager()
		}
		s.remove(only)
		s.setWorkloadStatus(r.Manager, s.workload, kueue.WorkloadStatus{
			ClusterName: &r.a.Name, Conditions: []metav1.Condition{holds(kueue.WorkloadFinished, kueue.WorkloadFinishedReasonOwnerNotFound)},
		})
		s.await(phase(v1alpha1.PhaseCancelled), because(reason), attempts(only), ends(v1alpha1.EndDeleted))
		edit(t, r.Manager, s.js, func() { s.js.Finalizers = nil })
	}
}

// The old Workload is still there too, owned by the same name under another UID.
func leftoverCopyIsMirrored(t *testing.T, r *rig) {
	old := r.submit(t, r.newNamespace(t), "train")
	leftover := old.dispatch(r.a)
	old.await(phase(v1alpha1.PhaseRunning))
	old.deleteOnManager()
	old.await(phase(v1alpha1.PhaseCancelled))

	recreated := r.submit(t, old.js.Namespace, "train")
	run := recreated.await(phase(v1alpha1.PhaseQueued), because(v1alpha1.ReasonWaitingForQuota), attempts())
	must(t, equal("workloadName", run.Status.WorkloadName, recreated.workloadName))
	recreated.admit(r.a.Name)
	recreated.mirror(leftover)
	old.succeed(leftover)
	recreated.mirror(leftover)
	run = recreated.await(phase(v1alpha1.PhaseSucceeded), attempts(), condition(v1alpha1.ConditionFinishedWithoutRunning, true))
	r.awaitEvents(t, run, "FinishedWithoutRunning")
	old.await(phase(v1alpha1.PhaseCancelled), attempts(leftover), ends(v1alpha1.EndSucceeded))
}

// Run IDs have a resolution of one second, so these share one. The UIDs keep them apart.
func copiesInTheSameSecond(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	eventually(t, func() error {
		old := r.submitBare(t, namespace, "train")
		awaitSecondAfter(t, old.js.CreationTimestamp.Time)
		var copies []placed
		for range 2 {
			c := old.copyTo(r.a)
			old.run(c)
			old.remove(c)
			copies = append(copies, c)
		}
		old.deleteOnManager()
		recreated := r.submitBare(t, namespace, "train")
		recreated.js.CreationTimestamp = old.js.CreationTimestamp // So that copyTo does not wait.
		third := recreated.copyTo(r.a)
		recreated.complete(third)
		recreated.deleteOnManager()

		old.await(phase(v1alpha1.PhaseCancelled), attempts(copies...))
		recreated.await(phase(v1alpha1.PhaseSucceeded), attempts(third))
		if copies[0].sdkRunID() != third.sdkRunID() {
			return errors.New("the copies never fell into one second")
		}
		return nil
	})
}

func jobSetsThatAreNotOurs(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	s.run(s.copyTo(r.a, func(js *jobset.JobSet) { js.Labels = nil }))
	s.run(s.copyTo(r.b, func(js *jobset.JobSet) { js.Labels[kueue.MultiKueueOriginLabel] = "another-manager" }))

	// A Workload of another owner names a worker, and its copy runs.
	victim, other := r.submitBare(t, s.js.Namespace, "victim"), r.submit(t, s.js.Namespace, "other")
	other.admit(r.a.Name)
	victim.run(victim.copyTo(r.a, func(js *jobset.JobSet) { js.Labels[prebuiltKey] = other.workloadName }))

	foreign, guest := sandbox.NewJobSet(s.js.Namespace, "foreign", ""), sandbox.NewJobSet(s.js.Namespace, "guest", "")
	foreign.Spec.ManagedBy, guest.Labels[kueue.MultiKueueOriginLabel] = new("example.com/controller"), "another-manager"
	must(t, errors.Join(r.Manager.Client.Create(t.Context(), foreign), r.Manager.Client.Create(t.Context(), guest)))

	r.barrier(t, r.a, r.b)
	s.await(phase(v1alpha1.PhaseQueued), attempts())
	victim.await(phase(v1alpha1.PhaseQueued), because(v1alpha1.ReasonWaitingForWorkload), attempts())
	must(t, equal("MLRuns of untracked JobSets", len(r.runsOf(t, foreign))+len(r.runsOf(t, guest)), 0))
}

// The Workload's name is too long for a label, so Kueue uses an annotation or shortens it.
func longName(t *testing.T, r *rig) {
	name := strings.Repeat("n", 55)
	annotated := r.submit(t, r.newNamespace(t), name)
	only := annotated.dispatch(r.a, asAnnotation)
	run := annotated.await(phase(v1alpha1.PhaseRunning), attempts(only), canonical(only))
	must(t, equal("source-name label", run.Labels[v1alpha1.SourceNameLabel], name))

	shortened := r.submitBare(t, r.newNamespace(t), name)
	shortened.workloadName = shortened.workloadName[:57] + shortened.workloadName[len(shortened.workloadName)-6:]
	only = shortened.copyTo(r.b)
	shortened.run(only)
	shortened.await(phase(v1alpha1.PhaseRunning), attempts(only))
}

func manyAttempts(t *testing.T, r *rig) {
	const total = 36
	s := r.submit(t, r.newNamespace(t), "train")
	var first, last placed
	for i := range total {
		if last = s.copyTo(r.a); i == 0 {
			first = last
		}
		s.run(last)
		if i < total-1 {
			s.remove(last)
		}
		if i == 0 || i == total-31 { // Evidence from the same second as a trimmed attempt is ignored.
			awaitSecondAfter(t, last.CreationTimestamp.Time)
		}
	}
	s.await(phase(v1alpha1.PhaseRunning), canonical(last), func(status *v1alpha1.MLRunStatus) error {
		if len(status.Attempts) != 32 {
			return equal("attempts listed", len(status.Attempts), 32)
		}
		return errors.Join(equal("the first", status.Attempts[0].UID, first.UID), equal("the number of the last", status.Attempts[31].Number, total),
			equal("totals", []int32{status.Totals.Attempts, status.Totals.Trimmed.Attempts}, []int32{total, total - 32}))
	})
}

func deletedRunComesBack(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	s.nominate(r.a.Name)
	twin := s.createWorkload(r.a, metav1.ObjectMeta{Labels: map[string]string{kueue.MultiKueueOriginLabel: "multikueue"}})
	s.refuse(r.a, twin, "LocalQueue queue doesn't exist")
	run := s.await(phase(v1alpha1.PhaseDispatching), because(v1alpha1.ReasonNotAdmittedByWorker, "worker-a: LocalQueue queue doesn't exist"))
	must(t, r.Manager.Client.Delete(t.Context(), run))
	awaitGone(t, r.Manager, run)
	must(t, equal("name", s.await(phase(v1alpha1.PhaseDispatching)).Name, run.Name))
}

func (s *script) refuse(worker *sandbox.Cluster, twin *unstructured.Unstructured, why string) {
	refusal := holds(kueue.WorkloadQuotaReserved, "Inadmissible")
	refusal.Status, refusal.Message = metav1.ConditionFalse, why
	s.setWorkloadStatus(worker, twin, kueue.WorkloadStatus{Conditions: []metav1.Condition{refusal}})
}
