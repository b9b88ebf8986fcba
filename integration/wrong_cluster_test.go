package integration

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// changedKubeconfigsSuite replaces a running hub's kubeconfigs, rightly and wrongly.
func changedKubeconfigsSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	for _, scenario := range []struct {
		name string
		play func(*testing.T, *rig)
	}{
		{"doctor before the first hub", doctorBeforeTheFirstHub},
		{"a worker leads to another of the fleet", workerLeadsElsewhere},
		{"a copy that is seen again reopens its attempt", copyIsSeenAgain},
		{"two workers are mixed up from the start", workersAreMixedUp},
		{"a worker is recreated", workerIsRecreated},
		{"the manager's token is rotated", managersTokenIsRotated},
		{"the manager refuses the hub", managerRefusesTheHub},
		{"the manager is down at the start", managerIsDownAtTheStart},
	} {
		t.Run(scenario.name, func(t *testing.T) {
			r.clear(t)
			scenario.play(t, r)
		})
	}
}

func kubeconfigPath(hub *sandbox.Hub, cluster *sandbox.Cluster) string {
	return filepath.Join(filepath.Dir(hub.ConfigFile), cluster.Name+".kubeconfig")
}

// redirect makes the hub's kubeconfig for a worker lead to some cluster.
func (*rig) redirect(t *testing.T, hub *sandbox.Hub, worker, to *sandbox.Cluster) {
	t.Helper()
	content, err := to.ServiceAccountKubeconfig(t.Context(), sandbox.HubClient, sandbox.HubNamespace, sandbox.HubServiceAccount)
	must(t, err)
	must(t, os.WriteFile(kubeconfigPath(hub, worker), content, 0o600))
}

// hideClusterUID gives a worker a role that does not let the hub tell it from any other cluster.
func (*rig) hideClusterUID(t *testing.T, worker *sandbox.Cluster) {
	t.Helper()
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "runhub-hub-reader"}}
	edit(t, worker, role, func() {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "namespaces") })
	})
}

func workerLeadsElsewhere(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)
	before := s.await(phase(v1alpha1.PhaseRunning), attempts(only))
	r.barrier(t, r.a, r.b)

	for wrong, named := range map[*sandbox.Cluster]string{r.b: "the same cluster as worker-b", r.Manager: "the manager itself"} {
		r.redirect(t, hub, r.a, wrong)
		eventually(t, func() error {
			message := r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "WrongCluster").Message
			return equal(message+" names "+named, strings.Contains(message, named), true)
		})
		found, passed := r.diagnose(t, sandbox.HubOptions{}, "--config", hub.ConfigFile)
		must(t, equal("doctor passes", passed, false))
		found.want(t, map[string]string{"worker worker-a: connection": "Failed…WrongCluster…worker-a.kubeconfig…" + named, "worker worker-b: spoke": "Warning"})
		r.barrier(t, r.b)
	}

	r.redirect(t, hub, r.a, r.a)
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Connected")
	r.barrier(t, r.a)
	must(t, equal("the run's status", s.await().Status, before.Status))
}

func copyIsSeenAgain(t *testing.T, r *rig) {
	for _, worker := range r.Workers {
		r.hideClusterUID(t, worker)
	}
	defer func() { must(t, r.Install(runhub)) }()
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning), attempts(only))

	r.redirect(t, hub, r.a, r.b)
	s.await(phase(v1alpha1.PhaseRequeued), ends(v1alpha1.EndDeleted))
	r.redirect(t, hub, r.a, r.a)
	s.await(phase(v1alpha1.PhaseRunning), attempts(only), canonical(only), ends(open))
}

func workersAreMixedUp(t *testing.T, r *rig) {
	forget := func() { r.kubectl(t, r.Manager, "delete", "workerclusters", "--all") }
	forget()
	config, err := r.WriteHubConfig(t.Context(), sandbox.HubOptions{Name: sandbox.HubClient, Config: briskProbes})
	must(t, err)
	files := &sandbox.Hub{ConfigFile: config}
	r.redirect(t, files, r.a, r.b)
	r.redirect(t, files, r.b, r.a)
	hub, err := r.box.Run("misled-hub", r.box.Command(runhub, "hub", "--config="+config, "--metrics-bind-address=0", "--health-probe-bind-address=0"))
	must(t, err)
	supervise(t, hub)
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning), func(s *v1alpha1.MLRunStatus) error { return equal("worker", s.Cluster, r.b.Name) })
	found, _ := r.diagnose(t, sandbox.HubOptions{}, "--config", config)
	wantText(t, found["worker worker-b: copies"].Message, "Kueue has placed", "on worker-a")

	r.redirect(t, files, r.a, r.a)
	r.redirect(t, files, r.b, r.b)
	for _, worker := range r.Workers {
		r.awaitWorker(t, worker.Name, v1alpha1.ConditionConnected, "WrongCluster")
	}
	forget()
	s.await(phase(v1alpha1.PhaseRunning), attempts(only), canonical(only), ends(open))
}

func workerIsRecreated(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	s := r.submit(t, r.newNamespace(t), "train")
	first := s.dispatch(r.b)
	s.await(phase(v1alpha1.PhaseRunning), attempts(first))

	fresh, err := r.box.StartCluster(t.Context(), "worker-fresh", r.b.Identity)
	must(t, err)
	must(t, fresh.InstallJobSetAPI(t.Context()))
	must(t, fresh.Install(runhub, "worker"))
	must(t, fresh.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.js.Namespace}}))
	var system corev1.Namespace
	must(t, fresh.Client.Get(t.Context(), client.ObjectKey{Name: metav1.NamespaceSystem}, &system))
	r.redirect(t, hub, r.b, fresh)
	eventually(t, func() error {
		var worker v1alpha1.WorkerCluster
		must(t, r.Manager.Client.Get(t.Context(), client.ObjectKey{Name: r.b.Name}, &worker))
		return equal("clusterUID", worker.Status.ClusterUID, system.UID)
	})
	r.awaitWorker(t, r.b.Name, v1alpha1.ConditionConnected, "Connected")
	r.barrier(t, r.a)
	s.await(phase(v1alpha1.PhaseRunning), ends(open)) // It may be the hub alone that was led astray.

	s.evict()
	s.await(phase(v1alpha1.PhaseRequeued), ends(v1alpha1.EndDeleted))
	asWorkerB := *fresh
	asWorkerB.Name = r.b.Name
	awaitSecondAfter(t, first.CreationTimestamp.Time)
	second := s.dispatch(&asWorkerB)
	s.complete(second)
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(first, second), canonical(second))
}
