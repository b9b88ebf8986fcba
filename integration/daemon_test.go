package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// restartWritesNothing restarts the hub over runs in every phase, once with the workers out of reach.
func restartWritesNothing(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	namespace := r.newNamespace(t)
	r.submit(t, namespace, "queued").await(phase(v1alpha1.PhaseQueued), because(v1alpha1.ReasonWaitingForQuota))

	refused := r.submit(t, namespace, "refused")
	refused.nominate(r.a.Name)
	refused.refuse(r.a, refused.createWorkload(r.a, metav1.ObjectMeta{Labels: map[string]string{kueue.MultiKueueOriginLabel: "multikueue"}}), "no quota")
	refused.await(because(v1alpha1.ReasonNotAdmittedByWorker, "no quota"))

	running, unnamed, done := r.submit(t, namespace, "running"), r.submit(t, namespace, "unnamed"), r.submit(t, namespace, "done")
	running.await(phase(v1alpha1.PhaseRunning), attempts(running.dispatch(r.a)))
	unnamed.dispatch(r.b)
	unnamed.evict()
	unnamed.await(phase(v1alpha1.PhaseRunning), causes(v1alpha1.CauseUnknown), func(s *v1alpha1.MLRunStatus) error { return equal("evictions", s.Totals.Evictions, 1) })
	done.complete(done.dispatch(r.b))
	done.await(phase(v1alpha1.PhaseSucceeded))
	r.barrier(t, r.a, r.b)

	versions := func(kinds string) string {
		return r.kubectl(t, r.Manager, "get", kinds, "-n", namespace, "-o", "jsonpath={range .items[*]}{.metadata.name}={.metadata.resourceVersion} {end}")
	}
	before, runsBefore := versions("mlruns,workerclusters"), versions("mlruns")
	must(t, hub.Terminate(t.Context()))
	hub = r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	awaitIdle(t, hub)
	awaitMetric(t, hub, "runhub_mlrun_writes_total", 0)
	r.barrier(t, r.a, r.b)
	must(t, equal("resourceVersions", versions("mlruns,workerclusters"), before))

	must(t, hub.Terminate(t.Context()))
	link(t, sandbox.HubClient, r.a).Cut()
	link(t, sandbox.HubClient, r.b).Hang()
	hub = r.startHub(t, sandbox.HubOptions{Config: briskProbes})
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Unreachable")
	r.awaitWorker(t, r.b.Name, v1alpha1.ConditionConnected, "Unresponsive")
	awaitIdle(t, hub)
	must(t, equal("resourceVersions", versions("mlruns"), runsBefore))

	// SIGTERM has to work with requests hanging, within a pod's default grace period, and to free the Lease.
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	must(t, hub.Terminate(ctx))
	var lease coordinationv1.Lease
	must(t, r.Manager.Client.Get(t.Context(), client.ObjectKey{Namespace: sandbox.HubNamespace, Name: "runhub-hub"}, &lease))
	must(t, equal("the Lease's holder", lease.Spec.HolderIdentity, new("")))
}

// awaitIdle waits until the hub has reconciled something, and has nothing left in its queue.
func awaitIdle(t *testing.T, hub *sandbox.Hub) {
	t.Helper()
	eventually(t, func() error {
		done, _ := metric(t, hub, `controller_runtime_reconcile_total{controller="mlrun"`)
		return equal("has reconciled", done > 0, true)
	})
	awaitMetric(t, hub, `workqueue_depth{controller="mlrun"`, 0)
	awaitMetric(t, hub, `controller_runtime_active_workers{controller="mlrun"}`, 0)
}

func standbyTakesOver(t *testing.T, r *rig) {
	leader := r.startConnectedHub(t, sandbox.HubOptions{Name: "leader"})
	awaitMetric(t, leader, "runhub_leader", 1)
	standby := r.startConnectedHub(t, sandbox.HubOptions{Name: "standby"})
	r.barrier(t, r.a)
	awaitMetric(t, standby, "runhub_leader", 0)
	awaitMetric(t, standby, "runhub_mlrun_writes_total", 0)

	leader.Kill()
	// All of this happens while the dead leader's Lease runs out.
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.b)
	s.complete(only)
	s.deleteOnManager()
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only))
	awaitMetric(t, standby, "runhub_leader", 1)

	var finished int
	for line := range strings.Lines(standby.Output()) {
		var entry struct {
			Level, Msg, Namespace, RunID string
		}
		must(t, json.Unmarshal([]byte(line), &entry))
		if entry.Level != "INFO" {
			t.Errorf("unexpected log line: %s", line)
		}
		if entry.Msg == "Run finished" && entry.Namespace == s.js.Namespace { // An earlier scenario may have left a run to end.
			finished++
			must(t, equal("runID in the log", entry.RunID, only.sdkRunID()))
		}
	}
	must(t, equal("runs logged as finished", finished, 1))
}

func backfillAndRetention(t *testing.T, r *rig) {
	namespace := r.newNamespace(t)
	endedAgo := func(name string, age time.Duration) *script {
		s := r.submitBare(t, namespace, name)
		end := holds(string(jobset.JobSetCompleted), "AllJobsCompleted")
		end.LastTransitionTime.Time = time.Now().Add(-age)
		s.setJobs(placed{s.js, r.Manager}, jobset.ReplicatedJobStatus{Succeeded: 1}, end)
		return s
	}
	var old []*script
	for i := range 30 {
		old = append(old, endedAgo(fmt.Sprint("old-", i), 48*time.Hour))
	}
	ancient, recent := endedAgo("ancient", 36*24*time.Hour), endedAgo("recent", time.Hour)
	live := r.submit(t, namespace, "live")
	liveCopy := live.dispatch(r.a)

	hub := r.startHub(t, sandbox.HubOptions{Config: briskProbes + "backfill: {runsPerSecond: 2}\n"})
	liveRun := live.await(phase(v1alpha1.PhaseRunning), attempts(liveCopy))
	eventually(t, func() error {
		pending, _ := metric(t, hub, "runhub_backfill_pending")
		return equal("old runs wait their turn", pending > 0, true)
	})
	var oldRuns []*v1alpha1.MLRun
	for _, s := range append(old, recent) {
		oldRuns = append(oldRuns, s.await(phase(v1alpha1.PhaseSucceeded), condition(v1alpha1.ConditionFinishedWithoutRunning, false)))
	}
	awaitMetric(t, hub, "runhub_backfill_pending", 0)
	wantText(t, hub.Output(), "Working through old runs")
	r.awaitEvents(t, liveRun, "AttemptStarted")
	for _, run := range oldRuns {
		must(t, equal("Events of "+run.Name, r.eventReasons(t, run), nil))
		must(t, equal("evidence", run.Status.Attempts[0].Evidence, v1alpha1.EvidenceInferred))
	}
	must(t, equal("MLRuns beyond retention", len(r.runsOf(t, ancient.js)), 0))

	must(t, hub.Terminate(t.Context()))
	hub = r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "retention: 1d\n"})
	awaitMetric(t, hub, `runhub_mlrun_writes_total{result="ok",verb="delete"}`, float64(len(old)))
	r.barrier(t, r.a)
	var left v1alpha1.MLRunList
	must(t, r.Manager.Client.List(t.Context(), &left, client.InNamespace(namespace)))
	must(t, equal("MLRuns left", len(left.Items), 2))
	recent.await(phase(v1alpha1.PhaseSucceeded))
}

func startUpErrors(t *testing.T, r *rig) {
	write := func(name string, content []byte) string {
		path := filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(path, content, 0o600))
		return path
	}
	r.kubectl(t, r.Manager, "create", "serviceaccount", "nobody")
	powerless, err := r.Manager.ServiceAccountKubeconfig(t.Context(), "powerless", metav1.NamespaceDefault, "nobody")
	must(t, err)

	for name, tc := range map[string]struct{ args, want []string }{
		"no kubeconfig":                  {nil, []string{"found no kubeconfig", "--kubeconfig"}},
		"a token in a broken kubeconfig": {[]string{"--kubeconfig", write("twice", []byte("users: [{name: u, user: {token: hunter2}}, {name: u, user: {token: hunter2}}]"))}, []string{"not a valid kubeconfig"}},
		"unknown context":                {[]string{"--kubeconfig", r.Manager.Kubeconfig, "--context", "nowhere"}, []string{"nowhere"}},
		"not installed":                  {[]string{"--kubeconfig", r.a.Kubeconfig}, []string{"does not serve mlruns.runhub.dev", "runhub install manager"}},
		"no permission":                  {[]string{"--kubeconfig", write("powerless", powerless)}, []string{"may not create mlruns", "runhub install manager"}},
		"bad configuration":              {[]string{"--config", write("hub.yaml", []byte("apiVersion: runhub.dev/v1alpha1\nkind: HubConfig\nretension: 1d\n"))}, []string{"hub.yaml:3: retension: unknown key"}},
	} {
		t.Run(name, func(t *testing.T) {
			out, err := r.box.Command(runhub, append([]string{"hub", "--metrics-bind-address=0", "--health-probe-bind-address=0"}, tc.args...)...).CombinedOutput()
			must(t, equal("failed", err != nil, true))
			wantText(t, string(out), tc.want...)
			must(t, equal("a token is printed", strings.Contains(string(out), "hunter2"), false))
		})
	}
}
