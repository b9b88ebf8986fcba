package integration

import (
	"errors"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// spokeFleet runs the spoke beside the real JobSet controller and webhooks, Job controller and scheduler.
func spokeFleet(t *testing.T) {
	r := newRig(t, (*sandbox.Sandbox).StartFleet)
	t.Run("one spoke", func(t *testing.T) {
		startSpoke(t, r.a, "--shared-domain-keys="+poolKey)
		scenarios := map[string]func(*testing.T, *rig){
			"the leader dies, and another Job takes the pool": originalRace,
			"the leader dies, and nobody takes the pool":      leaderDiesAlone,
			"no room for the new leader":                      noRoomForTheNewLeader,
			"a bound follower is repaired":                    boundFollowerIsRepaired,
			"unsafe repairs are withheld":                     unsafeRepairsAreWithheld,
			"a shared domain is cleared":                      sharedDomainIsCleared,
			"a shared domain of another key is reported":      sharedDomainIsReported,
			"pods that others place, and renamed pools":       healthyPodsStay,
			"stuck pods are explained":                        stuckPodsAreExplained,
		}
		for name, setting := range map[string]func(*jobset.JobSet){
			"no policy":                   func(*jobset.JobSet) {},
			"FailJob on DisruptionTarget": onDisruption(batchv1.PodFailurePolicyActionFailJob),
			"podReplacementPolicy Failed": func(js *jobset.JobSet) { jobOf(js).PodReplacementPolicy = new(batchv1.Failed) },
			"backoffLimitPerIndex 0":      func(js *jobset.JobSet) { jobOf(js).BackoffLimitPerIndex = new(int32(0)) },
			"FailJob and a second finalizer": func(js *jobset.JobSet) {
				onDisruption(batchv1.PodFailurePolicyActionFailJob)(js)
				podOf(js).Finalizers = []string{"example.com/hold"}
			},
		} {
			scenarios["uncounted delete with "+name] = func(t *testing.T, r *rig) {
				y, js, before := r.strand(t, setting)
				must(t, equal("the leader", y.await(js, "bbb")[0].UID, before[0].UID))
				y.awaitRepair(js, spokeapi.RepairUnbound)
				y.wantFailures(js, 0)
			}
		}
		inParallel(t, r, scenarios)
	})
	t.Run("interrupted repairs", func(t *testing.T) { interruptedRepairs(t, r) })
	t.Run("what was left half done", func(t *testing.T) { leftHalfDone(t, r) })
	t.Run("only reporting", func(t *testing.T) { onlyReporting(t, r) })
	t.Run("modes", func(t *testing.T) { spokeModes(t, r) })
	t.Run("the hub hears late", func(t *testing.T) { hubHearsLate(t, r) })
	t.Run("the hub reads the reports", func(t *testing.T) { hubReadsReports(t, r) })
}

func ignoringDisruption(js *jobset.JobSet) { onDisruption(batchv1.PodFailurePolicyActionIgnore)(js) }

func originalRace(t *testing.T, r *rig) {
	y := r.newYard(t, "a0")
	js := y.submit("train", 3, ignoringDisruption)
	pods := y.await(js, "aAA")
	y.cordon("a0", true)
	y.disrupt(&pods[0])
	usurper := y.submit("usurper", 1, func(js *jobset.JobSet) { podOf(js).Spec.NodeSelector[poolKey] = y.pool("a") })
	y.await(usurper, "A")
	y.await(js, "?")
	y.bind(&y.pods(usurper)[0], "a0") // By hand, so that the new leader cannot win it.
	taken := y.await(usurper, "a")
	y.addNodes("b0", "b1", "b2")
	y.await(js, "bbb")
	y.awaitRepair(js, spokeapi.RepairUnbound)
	y.wantFailures(js, 0)
	y.wantUntouched(usurper, taken)
}

// Without a spoke, the followers would bind in the old pool, and the next leader elsewhere.
func leaderDiesAlone(t *testing.T, r *rig) {
	y := r.newYard(t, "a0")
	js := y.submit("train", 3, ignoringDisruption)
	pods := y.await(js, "aAA")
	y.cordon("a0", true)
	y.disrupt(&pods[0])
	awaitGone(t, y.on, &pods[1])
	awaitGone(t, y.on, &pods[2])
	y.addNodes("a1", "a2", "a3")
	y.await(js, "aaa")
	y.wantFailures(js, 0)
}

func noRoomForTheNewLeader(t *testing.T, r *rig) {
	y := r.newYard(t, "a0", "a1")
	js := y.submit("train", 2, ignoringDisruption)
	pods := y.await(js, "aa")
	y.addNodes("b0", "b1")
	y.editNode(pods[0].Spec.NodeName, func(n *corev1.Node) { n.Spec.Unschedulable = true })
	y.disrupt(&pods[0])
	y.awaitProblem(js, spokeapi.LeaderUnschedulable, "has to join its followers")
	must(t, equal("the follower", y.await(js, "?a")[1].UID, pods[1].UID))
}

func boundFollowerIsRepaired(t *testing.T, r *rig) {
	y := r.newYard(t, "a0", "a1", "a2", "a3")
	js := y.submit("train", 3, ignoringDisruption)
	before := y.await(js, "aaa")
	y.relabel(before[2].Spec.NodeName, "b")
	awaitGone(t, y.on, &before[2])
	must(t, equal("the pods that were in place", uids(y.await(js, "aaa")[:2]), uids(before[:2])))
	y.awaitRepair(js, spokeapi.RepairBound)
	y.wantFailures(js, 0)
}

func unsafeRepairsAreWithheld(t *testing.T, r *rig) {
	for why, setting := range map[string]func(*jobset.JobSet){
		"backoffLimit 0": func(*jobset.JobSet) {},
		"backoffLimit 1": func(js *jobset.JobSet) { jobOf(js).BackoffLimit = new(int32(1)) },
		"a FailJob rule": func(js *jobset.JobSet) {
			ignoringDisruption(js)
			policy := jobOf(js).PodFailurePolicy
			policy.Rules = append([]batchv1.PodFailurePolicyRule{{
				Action:      batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{143}},
			}}, policy.Rules...)
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			y := r.newYard(t, "a0", "a1", "a2")
			js := y.submit("train", 3, setting)
			before := y.await(js, "aaa")
			y.relabel(before[0].Spec.NodeName, "b")
			y.awaitProblem(js, spokeapi.RepairWithheld, why)
			y.awaitProblem(js, spokeapi.RepairWithheld, "action: Ignore")
			y.wantUntouched(js, before)

			// The prediction was right: a repair that is insisted on does fail the Job.
			edit(t, y.on, js, func() { js.Annotations[spokeapi.RepairAnnotation] = spokeapi.RepairAlways })
			y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error { return equal("result", s.Result.Phase, spokeapi.Failed) })
		})
	}
}

// twoInOneDomain starts a Job in pool a and a later one in pool b, and then merges b into a.
func twoInOneDomain(t *testing.T, r *rig, key string) (y *yard, earlier, later *jobset.JobSet) {
	y = r.newYard(t, "a0", "a1")
	keyed := func(js *jobset.JobSet) { js.Annotations[jobset.ExclusiveKey] = key }
	earlier = y.submit("earlier", 2, keyed)
	awaitSecondAfter(t, y.await(earlier, "aa")[1].CreationTimestamp.Time)
	y.addNodes("b0", "b1")
	later = y.submit("later", 2, keyed, ignoringDisruption)
	y.await(later, "bb")
	y.addNodes("c0", "c1")
	return y, earlier, later
}

func sharedDomainIsCleared(t *testing.T, r *rig) {
	y, earlier, later := twoInOneDomain(t, r, poolKey)
	before := y.pods(earlier)
	y.relabel(y.pool("b0"), "a")
	y.relabel(y.pool("b1"), "a")
	y.await(later, "cc")
	y.awaitRepair(later, spokeapi.RepairSharedDomain)
	y.wantFailures(later, 0)
	y.wantUntouched(earlier, before)
}

func sharedDomainIsReported(t *testing.T, r *rig) {
	y, earlier, later := twoInOneDomain(t, r, rackKey)
	before := y.pods(later)
	y.relabel(y.pool("b0"), "a")
	y.relabel(y.pool("b1"), "a")
	y.awaitProblem(later, spokeapi.DomainShared, "--shared-domain-keys")
	y.awaitProblem(earlier, spokeapi.DomainShared, "Job later-w-0, which came later")
	y.wantUntouched(later, before)
}

func healthyPodsStay(t *testing.T, r *rig) {
	always := func(js *jobset.JobSet) { js.Annotations[spokeapi.RepairAnnotation] = spokeapi.RepairAlways }
	topology, topologyJob, topologyPods := r.strand(t, always, func(js *jobset.JobSet) {
		podOf(js).Annotations = map[string]string{kueue.PodSetUnconstrainedTopologyAnnotation: "true"}
	})

	selected := r.newYard(t, "a0", "b0")
	selectedJob := selected.submit("train", 2, always, func(js *jobset.JobSet) { js.Annotations[jobset.NodeSelectorStrategyKey] = "true" })
	for i, node := range []string{"a0", "b0"} {
		selected.editNode(selected.pool(node), func(n *corev1.Node) { n.Labels[jobset.NamespacedJobKey] = selected.name + "_train-w-0" })
		eventually(t, func() error {
			pods := selected.pods(selectedJob)
			return equal("pods are bound", len(pods) == 2 && (i == 0 || pods[0].Spec.NodeName != "" && pods[1].Spec.NodeName != ""), true)
		})
	}
	selectedPods := selected.pods(selectedJob)

	renamed := r.newYard(t, "a0", "a1")
	renamedJob := renamed.submit("train", 2, always)
	renamedPods := renamed.await(renamedJob, "aa")
	renamed.relabel(renamed.pool("a0"), "c")
	renamed.relabel(renamed.pool("a1"), "c")

	boundFollowerIsRepaired(t, r) // By then the spoke has had the time to act on the others.
	topology.wantUntouched(topologyJob, topologyPods)
	selected.wantUntouched(selectedJob, selectedPods)
	renamed.wantUntouched(renamedJob, renamedPods)
}

func stuckPodsAreExplained(t *testing.T, r *rig) {
	y, retained := r.newYard(t, "a0"), r.newYard(t, "a0", "a1")
	nonIndexed := y.submit("non-indexed", 2, func(js *jobset.JobSet) { jobOf(js).CompletionMode = new(batchv1.NonIndexedCompletion) })
	mistyped := y.submit("mistyped", 2, func(js *jobset.JobSet) { js.Annotations[jobset.ExclusiveKey] = "example.com/poool" })
	large := y.submit("large", 2)
	pods := y.await(large, "aA")
	homeless := y.submit("homeless", 2)
	editStatus(t, y.on, &pods[0], func() {
		pods[0].Status.ContainerStatuses[0].State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
	})

	crashes := retained.submit("crashes", 2, func(js *jobset.JobSet) { jobOf(js).BackoffLimit = new(int32(5)) })
	pods = retained.await(crashes, "aa")
	edit(t, y.on, &pods[0], func() {
		pods[0].Annotations[sandbox.DurationAnnotation], pods[0].Annotations[sandbox.ExitCodeAnnotation] = "1ms", "42"
	})
	retained.awaitReport(crashes, func(s *spokeapi.JobSetReportStatus) error {
		return equal("the first failure", []any{s.FirstFailure.Pod, s.FirstFailure.ExitCode}, []any{pods[0].Name, int32(42)})
	})
	retained.awaitEvent(crashes, "PodFailed")
	retained.await(crashes, "aa")
	must(t, y.on.Client.Delete(t.Context(), &pods[1]))

	y.awaitProblem(nonIndexed, spokeapi.NonIndexedJob, "completionMode: Indexed")
	y.awaitProblem(mistyped, spokeapi.UnknownTopologyKey, "example.com/poool")
	y.awaitProblem(large, spokeapi.DomainTooSmall, y.pool("a"))
	y.awaitProblem(large, spokeapi.ImagePullFailed, "trainer.invalid/trainer")
	y.awaitProblem(homeless, spokeapi.LeaderUnschedulable, "No free value")
	retained.awaitProblem(crashes, spokeapi.RetainedLeader, "kubectl delete pod -n "+retained.name+" "+pods[0].Name)
}

func spokeModes(t *testing.T, r *rig) {
	y, js, before := r.strand(t)
	var spoke *sandbox.Spoke
	for _, tc := range [][2]string{
		{"--repair=report", "--repair=report"}, {"--repair-namespaces=other", "--repair-namespaces"}, {"--uncounted-delete=false", "backoffLimit 0"},
	} {
		spoke = startSpoke(t, r.a, tc[0])
		y.awaitProblem(js, spokeapi.RepairWithheld, tc[1])
		y.wantUntouched(js, before)
		must(t, spoke.Terminate(t.Context()))
	}
	edit(t, y.on, js, func() { js.Annotations[spokeapi.RepairAnnotation] = spokeapi.RepairReport })
	spoke = startSpoke(t, r.a, "--repair-namespaces="+y.name, "--report-retention=15s")
	y.awaitProblem(js, spokeapi.RepairWithheld, "annotation runhub.dev/repair: report")
	y.wantUntouched(js, before)
	edit(t, y.on, js, func() { delete(js.Annotations, spokeapi.RepairAnnotation) })
	y.await(js, "bbb")
	awaitMetric(t, &sandbox.Hub{MetricsAddress: spoke.MetricsAddress}, `runhub_spoke_pods_deleted_total{counted="false"}`, 2)
	y.awaitRepair(js, spokeapi.RepairUnbound)
	settled := y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error {
		return errors.Join(equal("ready", s.ReadyAt != nil, true), equal("domains", s.Domains, []spokeapi.JobDomain{{Job: "train-w-0", Domain: y.pool("b")}}))
	})
	must(t, spoke.Terminate(t.Context()))
	startSpoke(t, r.a, "--repair-namespaces="+y.name, "--report-retention=15s")
	defer y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error {
		return equal("the report after a restart", *s, settled.Status)
	})

	refusal, err := r.box.Command(runhubSpoke, "--repair=sometimes", "--max-repairs-per-job=0").CombinedOutput()
	must(t, equal("bad flags are refused", err != nil, true))
	wantText(t, string(refusal), "use safe or report", "--max-repairs-per-job: it must be at least 1")

	brief := y.submit("brief", 1, func(js *jobset.JobSet) { js.Spec.Suspend = new(true) })
	editStatus(t, y.on, brief, func() { brief.Status.ReplicatedJobsStatus = []jobset.ReplicatedJobStatus{{Name: "w", Active: 1}} })
	must(t, y.on.Client.Delete(t.Context(), brief))
	awaitGone(t, y.on, y.awaitReport(brief, func(s *spokeapi.JobSetReportStatus) error {
		return equal("it started, and was deleted", s.StartedAt != nil && s.DeletedAt != nil, true)
	}))
}
