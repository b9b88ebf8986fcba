package integration

import (
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// startHaltedSpoke runs a spoke that repairs one namespace, through a relay that holds back its
// deletions of pods. It returns once one is held. After release, they pass if the spoke still waits.
func (r *rig) startHaltedSpoke(t *testing.T, namespace string) (spoke *sandbox.Spoke, release func()) {
	t.Helper()
	config := r.kubeconfigOf(t, r.a, "relay", sandbox.SpokeServiceAccount)
	cluster := config.Clusters[r.a.Name]
	var held, over atomic.Bool
	released := make(chan struct{})
	release = sync.OnceFunc(func() { close(released) })
	routeThrough(cluster, startRelay(t, cluster, func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodDelete || !strings.Contains(request.URL.Path, "/pods/") {
			return true
		}
		held.Store(true)
		<-released
		return !over.Load()
	}))
	t.Cleanup(func() { // Before the relay closes, which waits for what it holds.
		over.Store(true)
		release()
	})
	spoke = startSpoke(t, r.a, "--leader-elect=false", "--repair-namespaces="+namespace, "--kubeconfig="+writeKubeconfig(t, filepath.Join(t.TempDir(), "relay"), config))
	eventually(t, func() error { return equal("a deletion is held", held.Load(), true) })
	return spoke, release
}

// awaitTracked waits until so many of the JobSet's pods have the Job's finalizer, and no mark of the spoke's.
func (y *yard) awaitTracked(js *jobset.JobSet, want int) {
	y.t.Helper()
	eventually(y.t, func() error {
		return equal("pods that are tracked and unmarked", len(slices.DeleteFunc(y.pods(js), func(p corev1.Pod) bool {
			marked := slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
				return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
			})
			return marked || !slices.Contains(p.Finalizers, batchv1.JobTrackingFinalizer) || metav1.HasAnnotation(p.ObjectMeta, "runhub.dev/job-tracking-removed")
		})), want)
	})
}

func interruptedRepairs(t *testing.T, r *rig) {
	killHalfWay := func(t *testing.T, y *yard, js *jobset.JobSet, untouched int) {
		spoke, _ := r.startHaltedSpoke(t, y.name)
		y.awaitTracked(js, untouched)
		spoke.Kill()
	}
	t.Run("the next spoke finishes it", func(t *testing.T) {
		y, js, _ := r.strand(t)
		killHalfWay(t, y, js, 1)
		startSpoke(t, r.a, "--leader-elect=false")
		y.await(js, "bbb")
		y.awaitTracked(js, 3)
		y.wantFailures(js, 0)
	})
	t.Run("or puts the finalizer back, where it may not repair", func(t *testing.T) {
		y, js, before := r.strand(t)
		killHalfWay(t, y, js, 1)
		startSpoke(t, r.a, "--leader-elect=false", "--repair-namespaces=other")
		y.awaitTracked(js, 3)
		y.wantUntouched(js, before)
		must(t, y.on.Client.Delete(t.Context(), &before[1]))
		y.awaitReport(js, func(s *spokeapi.JobSetReportStatus) error {
			return equal("the pod counts again", s.Result.Phase, spokeapi.Failed)
		})
	})
	t.Run("or takes its mark off", func(t *testing.T) {
		y := r.newYard(t, "a0", "a1")
		js := y.submit("train", 2, ignoringDisruption)
		before := y.await(js, "aa")
		y.relabel(before[1].Spec.NodeName, "b")
		killHalfWay(t, y, js, 1)
		y.relabel(before[1].Spec.NodeName, "a")
		startSpoke(t, r.a, "--leader-elect=false")
		y.awaitTracked(js, 2)
		y.wantUntouched(js, before)
	})
	t.Run("a pod that binds between the steps stays", func(t *testing.T) {
		y, js, before := r.strand(t, onDisruption(batchv1.PodFailurePolicyActionFailJob))
		_, release := r.startHaltedSpoke(t, y.name)
		y.awaitTracked(js, 1)
		y.addNodes("a1", "a2")
		y.await(js, "baa")
		release()
		y.awaitProblem(js, spokeapi.RepairWithheld, "a FailJob rule")
		y.awaitTracked(js, 3)
		y.wantUntouched(js, before)
		y.wantFailures(js, 0)
	})
}

// leftHalfDone sets up by hand, while no spoke runs, what a spoke could leave if it stayed dead for a while.
func leftHalfDone(t *testing.T, r *rig) {
	merged := func() (*yard, *jobset.JobSet, []corev1.Pod) {
		y, _, later := twoInOneDomain(t, r, poolKey)
		pods := y.pods(later)
		y.relabel(y.pool("b0"), "a")
		y.relabel(y.pool("b1"), "a")
		return y, later, pods
	}
	leaderOnly, leaderOnlyJob, pods := merged()
	leaderOnly.disrupt(&pods[0])
	paused, pausedJob, pods := merged()
	paused.disrupt(&pods[1])

	endUntracked := func(how corev1.PodPhase) (*yard, *jobset.JobSet) {
		y := r.newYard(t, "a0", "a1", "a2")
		js := y.submit("train", 2)
		pod := &y.await(js, "aa")[1]
		edit(t, y.on, pod, func() { pod.Finalizers, pod.Annotations["runhub.dev/job-tracking-removed"] = nil, "true" })
		editStatus(t, y.on, pod, func() { pod.Status.Phase, pod.Status.Conditions = how, nil })
		return y, js
	}
	fails, failsJob := endUntracked(corev1.PodFailed)
	succeeds, succeedsJob := endUntracked(corev1.PodSucceeded)
	fails.await(failsJob, "aa") // The Job has replaced the pod, without counting it.
	fails.wantFailures(failsJob, 0)
	leaderOnly.await(leaderOnlyJob, "?a")
	paused.await(pausedJob, "aA") // The replacement is pinned to the shared domain, which repels it.

	startSpoke(t, r.a, "--leader-elect=false", "--shared-domain-keys="+poolKey)
	fails.awaitReport(failsJob, func(s *spokeapi.JobSetReportStatus) error {
		return equal("the result, now that the failure counts", s.Result.Phase, spokeapi.Failed)
	})
	eventually(t, func() error {
		var job batchv1.Job
		must(t, r.a.Client.Get(t.Context(), client.ObjectKey{Namespace: succeeds.name, Name: succeedsJob.Name + "-w-0"}, &job))
		return equal("completed indexes", job.Status.CompletedIndexes, "1")
	})
	leaderOnly.await(leaderOnlyJob, "cc")
	paused.await(pausedJob, "cc")
}

func hubReadsReports(t *testing.T, r *rig) {
	r.kubectl(t, r.b, "delete", "crd", "jobsetreports.runhub.dev", "spokestatuses.runhub.dev")
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	r.awaitWorker(t, r.b.Name, v1alpha1.ConditionSpokePresent, "NotInstalled")
	must(t, r.b.Install(runhub, "worker"))
	for _, worker := range r.Workers {
		startSpoke(t, worker, "--repair=report")
		r.awaitWorker(t, worker.Name, v1alpha1.ConditionSpokePresent, "Present")
	}
	var worker v1alpha1.WorkerCluster
	must(t, r.Manager.Client.Get(t.Context(), client.ObjectKey{Name: r.b.Name}, &worker))
	wantText(t, output(t, r.box.Command(runhubSpoke, "--version")), "version "+worker.Status.Spoke.Version+"\n")

	m := r.newTeam(t, r.a)
	stuck := m.submit("stuck", func(js *jobset.JobSet) { js.Annotations = map[string]string{jobset.ExclusiveKey: "example.com/typo"} })
	m.await(m.submit("crashes", lasting("1s", "42")), phase(v1alpha1.PhaseFailed), func(s *v1alpha1.MLRunStatus) error {
		if len(s.Attempts) == 0 {
			return errors.New("there is no attempt")
		}
		return equal("the exit code", s.Attempts[0].FirstFailure.ExitCode, 42)
	})
	m.await(stuck, phase(v1alpha1.PhaseStarting), condition(v1alpha1.ConditionPodProblem, true), because(v1alpha1.ReasonWaitingForPods, "example.com/typo"))

	t.Log("Dispatched, moved and finished while the hub is down")
	must(t, hub.Terminate(t.Context()))
	js := m.submit("missed")
	first := m.awaitCopy("missed", 1)
	m.awaitPlacement(js, r.a.Name)
	moved := m.move(js, first, r.b)
	m.endPod(moved, corev1.PodSucceeded)
	awaitGone(t, r.b, moved.JobSet)

	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	m.await(js, phase(v1alpha1.PhaseSucceeded), canonical(moved), func(s *v1alpha1.MLRunStatus) error {
		asIfWatched := s.DeepCopy()
		for i, a := range s.Attempts {
			if a.Evidence != v1alpha1.EvidenceReport || a.Open() {
				return errors.New("an attempt is open, or not from a report")
			}
			asIfWatched.Attempts[i].Evidence = v1alpha1.EvidenceWatch
		}
		return m.asWitnessed(js)(asIfWatched)
	})
	r.kubectl(t, r.b, "delete", "crd", "jobsetreports.runhub.dev", "spokestatuses.runhub.dev")
	r.awaitWorker(t, r.b.Name, v1alpha1.ConditionSpokePresent, "NotInstalled")
}
