package integration

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const causesConfig = briskProbes + "causeRules: [{exitCodes: [42], hint: The loss became NaN.}]\n"

// TestCauses stages every cause and every stall on a real fleet, with a hub and spokes.
func TestCauses(t *testing.T) {
	r := newRig(t, (*sandbox.Sandbox).StartFleet)
	spoke := startSpoke(t, r.a)
	startSpoke(t, r.b)
	t.Run("one hub", func(t *testing.T) {
		hub := r.startConnectedHub(t, sandbox.HubOptions{Config: causesConfig})
		staged := map[string]func(*testing.T, *rig){}
		// These strike a whole worker.
		alone := []v1alpha1.Cause{v1alpha1.CausePodsReadyTimeout, v1alpha1.CauseWorkerLost}
		for _, cause := range slices.DeleteFunc(v1alpha1.Causes(), func(c v1alpha1.Cause) bool { return slices.Contains(alone, c) }) {
			staged[string(cause)] = func(t *testing.T, r *rig) { causeIsNamed(t, r, r.a, cause) }
		}
		t.Run("causes", func(t *testing.T) { inParallel(t, r, staged) })
		awaitMetric(t, hub, `runhub_interruptions_total{cause="NodeLost",cluster="worker-a"}`, 1)
		t.Run("stories", func(t *testing.T) {
			inParallel(t, r, map[string]func(*testing.T, *rig){
				"an OOM, then a CUDA error":     lastCauseLeads,
				"a shutdown, then an OOM":       disruptionIsNoFailure,
				"a batch Job":                   batchJobIsExplained,
				"preempted by another tenant":   preemptorOfAnotherTenant,
				"preempted on the worker":       workersReasonIsKept,
				"logs with manager credentials": logsThroughTheHub,
				"a suspect node":                suspectNode,
			})
		})
		t.Run("waits", func(t *testing.T) { waits(t, r) })
		t.Run("a crash loop", func(t *testing.T) { crashLoop(t, r, hub, spoke) })
		for _, cause := range alone {
			t.Run(string(cause), func(t *testing.T) { causeIsNamed(t, r, r.b, cause) })
		}
	})
	t.Run("the hub's page and its messages", func(t *testing.T) { teamsLogInAndAreTold(t, r) })
	t.Run("a tail outlives an outage", func(t *testing.T) { tailOutlivesAnOutage(t, r) })
	t.Run("logs turned off", func(t *testing.T) { logsTurnedOff(t, r) })
}

// newLodgers returns a team with nodes of its own on a worker, so that their faults strike nobody else.
func (r *rig) newLodgers(t *testing.T, on *sandbox.Cluster, nodes int) *team {
	t.Helper()
	m := r.newTeam(t, on)
	for i := range nodes {
		must(t, on.Client.Create(t.Context(), sandbox.NewPrivateNode(fmt.Sprint(m.name, "-", i), m.name, m.name)))
	}
	return m
}

// lodged gives a JobSet so many pods, each on a node of the team's own, and so many restarts.
func (m *team) lodged(pods, restarts int32) func(*jobset.JobSet) {
	return func(js *jobset.JobSet) {
		sandbox.KeepTo(m.name, &podOf(js).Spec)
		podOf(js).Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("5")
		jobOf(js).Parallelism, jobOf(js).Completions, js.Spec.FailurePolicy = &pods, &pods, &jobset.FailurePolicy{MaxRestarts: restarts}
	}
}

func (m *team) stage(cause v1alpha1.Cause, job client.Object) {
	m.t.Helper()
	eventually(m.t, func() error {
		err := m.Stage(m.t.Context(), cause, client.ObjectKeyFromObject(job))
		if !errors.Is(err, sandbox.ErrNotRunning) {
			must(m.t, err)
		}
		return err
	})
}

func interruptionsOf(s *v1alpha1.MLRunStatus) (all []v1alpha1.Interruption) {
	for _, a := range s.Attempts {
		all = append(all, a.Interruptions...)
	}
	return all
}

func causes(want ...v1alpha1.Cause) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		var got []v1alpha1.Cause
		for _, i := range interruptionsOf(s) {
			got = append(got, i.Cause)
		}
		return equal("causes", got, want)
	}
}

func restarted(times int32) expectation {
	return func(s *v1alpha1.MLRunStatus) error {
		return errors.Join(phase(v1alpha1.PhaseRunning)(s), equal("restarts", s.Attempts[0].Restarts, times))
	}
}

func causeIsNamed(t *testing.T, r *rig, on *sandbox.Cluster, cause v1alpha1.Cause) {
	m := r.newLodgers(t, on, 3)
	js, first := m.submitRunning("train", m.lodged(2, 1), func(js *jobset.JobSet) {
		if cause == v1alpha1.CausePlacementRepair {
			js.Annotations = map[string]string{jobset.ExclusiveKey: "cloud.google.com/gke-nodepool"}
			ignoringDisruption(js)
		}
	})
	var pods corev1.PodList
	must(t, on.Client.List(t.Context(), &pods, client.InNamespace(m.name), client.MatchingLabels{jobset.JobSetUIDKey: string(first.UID)}))
	m.stage(cause, js)
	got := interruptionsOf(&m.await(js, causes(cause), phase(v1alpha1.PhaseRunning)).Status)[0]
	if victim := pods.Items[1]; got.Witness == v1alpha1.WitnessPod {
		must(t, equal("the pod and its node", []string{got.Pod, got.Node}, []string{victim.Name, victim.Spec.NodeName}))
	} else {
		must(t, equal("the witness", got.Witness, v1alpha1.WitnessWorkload))
	}
	switch cause {
	case v1alpha1.CausePreempted:
		wantText(t, got.Preemptor.Name, "urgent-")
	case v1alpha1.CauseNodeLost:
		wantText(t, got.NodeProblem, "unreachable")
	case v1alpha1.CauseHardwareFault:
		wantText(t, got.NodeProblem, "XidCriticalError")
	case v1alpha1.CausePodsReadyTimeout:
		must(t, equal("who evicted", got.EvictedBy, on.Name))
	default:
	}
	m.delete(r.Manager, js, metav1.DeletePropagationBackground)
	m.await(js, phase(v1alpha1.PhaseCancelled))
}

func lastCauseLeads(t *testing.T, r *rig) {
	m := r.newLodgers(t, r.a, 2)
	js, only := m.submitRunning("train", m.lodged(2, 1), func(js *jobset.JobSet) {
		js.Annotations = map[string]string{v1alpha1.CheckpointIntervalAnnotation: "1h"}
	})
	m.stage(v1alpha1.CauseOutOfMemory, js)
	m.await(js, restarted(1))
	m.stage(v1alpha1.CauseApplicationError, js)
	run := m.await(js, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseOutOfMemory, v1alpha1.CauseApplicationError), because("ReachedMaxRestarts", "CUDA_LAUNCH_BLOCKING"))
	must(t, equal("the lead", strings.HasPrefix(run.Status.Message, "ApplicationError"), true))
	must(t, equal("the first failure", run.Status.Attempts[0].FirstFailure.Reason, "OOMKilled"))
	awaitGone(t, r.a, only.JobSet)

	viewer := r.newViewer(t, m.name)
	viewer.awaitHistory()
	viewer.run("runhub logs train").prints(`illegal memory access was encountered\n\z`).says("Kept tail")
	viewer.run("runhub logs train --kept").prints(`(?s)resident set.*illegal memory access`)
	viewer.run("runhub describe train").prints(`^Goodput: +[\d.]+% `, `^Redone work: .*an estimate`, `Interrupted: OutOfMemory.*`+m.name+`-\d`, `Interrupted: ApplicationError`)
	viewer.run("runhub usage --by cause").prints(`^OutOfMemory `, `^ApplicationError `)
	if stored := r.kubectl(t, r.Manager, "get", "mlruns,events", "-n", m.name, "-o", "yaml") + r.kubectl(t, r.a, "get", "jobsetreports,events", "-n", m.name, "-o", "yaml"); strings.Contains(stored, "illegal memory") {
		t.Errorf("a log line is outside its tail:\n%s", stored)
	}
}

func disruptionIsNoFailure(t *testing.T, r *rig) {
	m := r.newLodgers(t, r.a, 1)
	js, _ := m.submitRunning("train", m.lodged(1, 1))
	m.stage(v1alpha1.CauseNodeShutdown, js)
	run := m.await(js, restarted(1), causes(v1alpha1.CauseNodeShutdown))
	must(t, equal("the first failure", run.Status.Attempts[0].FirstFailure, v1alpha1.PodFailure{}))
	m.stage(v1alpha1.CauseOutOfMemory, js)
	run = m.await(js, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseNodeShutdown, v1alpha1.CauseOutOfMemory))
	must(t, equal("the lead and the first failure", []string{run.Status.Message[:11], run.Status.Attempts[0].FirstFailure.Reason}, []string{"OutOfMemory", "OOMKilled"}))
}

func batchJobIsExplained(t *testing.T, r *rig) {
	m := r.newTeam(t, r.b)
	job := sandbox.NewJob(m.name, "evaluate", m.name)
	job.Spec.Template.Annotations = map[string]string{
		sandbox.DurationAnnotation: "3s", sandbox.ExitCodeAnnotation: "42", sandbox.MessageAnnotation: "loss is NaN", sandbox.LogAnnotation: "giving up \x1b[2J",
	}
	must(t, r.Manager.Client.Create(t.Context(), job))
	m.await(job, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseApplicationError), because("BackoffLimitExceeded", "42", "loss is NaN", "The loss became NaN."))
	viewer := r.newViewer(t, m.name)
	viewer.awaitHistory()
	viewer.run("runhub logs evaluate").prints(`giving up \\x1b\[2J$`)
}

func preemptorOfAnotherTenant(t *testing.T, r *rig) {
	borrower, owner := r.newTeam(t, r.a), r.newTeam(t, r.a)
	for m, cpus := range map[*team]int64{borrower: 0, owner: 1} {
		queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: m.name}}
		edit(t, r.Manager, queue, func() {
			setCPUs(&queue.Spec, cpus)
			queue.Spec.CohortName, queue.Spec.Preemption.ReclaimWithinCohort = kueue.CohortReference(owner.name), kueue.PreemptionPolicyAny
		})
	}
	js, _ := borrower.submitRunning("patient")
	viewer, admin := r.newViewer(t, borrower.name), r.newAdmin(t, borrower.name)
	viewer.awaitHistory()
	owner.submitRunning("secret-plan")
	borrower.await(js, phase(v1alpha1.PhaseRequeued), causes(v1alpha1.CausePreempted), ends(v1alpha1.EndDeleted))
	eventually(t, func() error {
		return equal("an administrator sees its name", strings.Contains(admin.run("runhub describe patient").stdout(), owner.name+"/secret-plan"), true)
	})
	seen := viewer.run("runhub describe patient").prints("Preempted").stdout() + viewer.run("runhub describe patient -o json").stdout() + r.kubectl(t, r.Manager, "get", "mlruns", "-n", borrower.name, "-o", "yaml")
	if strings.Contains(seen, "secret-plan") || strings.Contains(seen, owner.name) {
		t.Errorf("a tenant can read of another:\n%s", seen)
	}
	viewer.run("runhub logs patient").prints(`step \d+`).says("which stopped")
}

func workersReasonIsKept(t *testing.T, r *rig) {
	m := r.newTeam(t, r.b)
	m.setQuota(r.b, 1)
	js, _ := m.submitRunning("patient")
	usurper := sandbox.NewJobSet(m.name, "usurper", m.name)
	urgent(usurper)
	must(t, r.b.Client.Create(t.Context(), &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgentPriority}, Value: 100}))
	must(t, r.b.Client.Create(t.Context(), usurper))
	run := m.await(js, phase(v1alpha1.PhaseRequeued), causes(v1alpha1.CausePreempted))
	must(t, equal("who evicted", interruptionsOf(&run.Status)[0].EvictedBy, r.b.Name))
}

func suspectNode(t *testing.T, r *rig) {
	const node = "cursed"
	must(t, r.b.Client.Create(t.Context(), sandbox.NewPrivateNode(node, node, node)))
	var m *team
	for range 2 {
		m = r.newTeam(t, r.b)
		js, _ := m.submitRunning("train", func(js *jobset.JobSet) { sandbox.KeepTo(node, &podOf(js).Spec) })
		m.stage(v1alpha1.CauseHardwareFault, js)
		m.await(js, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseHardwareFault))
	}
	admin := r.newAdmin(t, m.name)
	admin.awaitHistory()
	eventually(t, func() error {
		rows := strings.Split(admin.run("runhub nodes --suspect -o csv").stdout(), "\n")
		return equal(fmt.Sprint("the one suspect of ", rows), len(rows) == 3 && strings.HasPrefix(rows[1], "worker-b,cursed,true,2,"), true)
	})
	r.newViewer(t, m.name).fails("runhub nodes", "all namespaces")
}

// crashLoop crashes a container every second.
func crashLoop(t *testing.T, r *rig, hub *sandbox.Hub, spoke *sandbox.Spoke) {
	const crashes = 40
	m := r.newTeam(t, r.a)
	js, only := m.submitRunning("train", func(js *jobset.JobSet) {
		podOf(js).Spec.RestartPolicy, jobOf(js).BackoffLimit = corev1.RestartPolicyOnFailure, new(int32(1000))
	})
	writes := func() (reports, runs float64) {
		reports, _ = metric(t, &sandbox.Hub{MetricsAddress: spoke.MetricsAddress}, "runhub_spoke_report_writes_total")
		runs, _ = metric(t, hub, "runhub_mlrun_writes_total")
		return reports, runs
	}
	pod := m.livePod(only)
	reportsBefore, runsBefore := writes()
	for range crashes {
		awaitSecondAfter(t, time.Now())
		must(t, r.a.StageOnPod(t.Context(), v1alpha1.CauseApplicationError, pod))
	}
	m.await(js, func(s *v1alpha1.MLRunStatus) error {
		var count int32
		for _, i := range interruptionsOf(s) {
			count += 1 + i.Repeats
		}
		return equal("crashes", count, crashes)
	})
	var tails spokeapi.LogTailList
	must(t, r.a.Client.List(t.Context(), &tails, client.MatchingLabels{spokeapi.TailCopyLabel: string(only.UID)}))
	if reports, runs := writes(); reports-reportsBefore >= crashes*3/4 || runs-runsBefore >= crashes*3/4 || len(tails.Items) > 13 {
		t.Errorf("%d crashes cost %v writes of the report, %v of the MLRun, and %d tails", crashes, reports-reportsBefore, runs-runsBefore, len(tails.Items))
	}
}
