package integration

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/sandbox"
)

// reachingWorkersSuite has worker-a stay healthy, while worker-b is a member many times over, each
// time with another fault.
func reachingWorkersSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	must(t, r.Manager.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.KueueNamespace}}))
	r.hideClusterUID(t, r.b) // Or the hub would accept only one of those members.
	t.Run("faults, with no configuration", func(t *testing.T) { faultsWithNoConfiguration(t, r) })
	t.Run("identity and credentials from the configuration", func(t *testing.T) { identityAndConfiguration(t, r) })
}

// fault is a way for one member to be sick, and to recover.
type fault struct {
	reason, advice string
	apply, cure    func()
}

func faultsWithNoConfiguration(t *testing.T, r *rig) {
	faults := r.faults(t)
	granted := []string{"manager", "--kueue-secret", r.a.Name}
	for name, f := range faults {
		f.apply()
		member := r.addMember(t, name, nil)
		t.Cleanup(func() { must(t, r.Manager.Client.Delete(context.WithoutCancel(t.Context()), member)) })
		granted = append(granted, "--kueue-secret", name)
	}
	r.setSecret(t, r.a.Name, r.hubKubeconfig(t, r.a, "healthy"))
	empty, err := r.box.StartCluster(t.Context(), "empty", v1alpha1.ClusterIdentity{})
	must(t, err)
	must(t, empty.Install(runhub, "worker"))
	r.setSecret(t, "no-crd", r.hubKubeconfig(t, empty, "no-crd"))
	bare := r.addMember(t, "no-crd", nil)
	t.Cleanup(func() { must(t, r.Manager.Client.Delete(context.WithoutCancel(t.Context()), bare)) })
	must(t, r.Manager.Install(runhub, append(granted, "--kueue-secret", "no-crd")...))

	cmd := r.box.Command(runhub, "hub", "--metrics-bind-address=0", "--health-probe-bind-address=0", "-v=9")
	cmd.Env = append(cmd.Env, "KUBECONFIG="+writeKubeconfig(t, filepath.Join(t.TempDir(), "manager"), r.hubKubeconfig(t, r.Manager, "healthy")))
	hub, err := r.box.Run("unconfigured-hub", cmd)
	must(t, err)
	supervise(t, hub)

	sick := func() {
		for name, f := range faults {
			wantText(t, r.awaitWorker(t, name, v1alpha1.ConditionConnected, f.reason).Message, f.advice)
		}
		r.barrier(t, r.a)
	}
	r.awaitWorker(t, r.a.Name, v1alpha1.ConditionConnected, "Connected")
	r.awaitWorker(t, "no-crd", v1alpha1.ConditionConnected, "Connected") // Every CRD is optional.
	sick()
	wantText(t, r.awaitWorker(t, r.b.Name, v1alpha1.ConditionConnected, "NoCredentials").Message, "--add-kueue-secret worker-b")

	for _, f := range faults {
		f.cure()
	}
	for name := range faults {
		r.awaitWorker(t, name, v1alpha1.ConditionConnected, "Connected")
	}

	// Credentials that turn bad are ignored while the old ones work, so those faults cannot strike later.
	delete(faults, "unsafe")
	delete(faults, "no-secret")
	for _, f := range faults {
		f.apply()
	}
	sick()
	if strings.Contains(hub.Output(), "eyJhbGci") {
		t.Error("the log has a token in it")
	}
}

func (r *rig) faults(t *testing.T) map[string]fault {
	t.Helper()
	viaSecret := func(name string, change func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo)) func() {
		return func() {
			config := r.hubKubeconfig(t, r.b, name)
			change(config.Clusters[r.b.Name], config.AuthInfos[r.b.Name])
			r.setSecret(t, name, config)
		}
	}
	healthy := func(name string) func() {
		return viaSecret(name, func(*clientcmdapi.Cluster, *clientcmdapi.AuthInfo) {})
	}
	healthy("down")()
	healthy("hung")()
	down, hung := link(t, "down", r.b), link(t, "hung", r.b)

	r.kubectl(t, r.b, "create", "serviceaccount", "limited", "-n", sandbox.HubNamespace)
	r.setSecret(t, "forbidden", r.kubeconfigOf(t, r.b, "forbidden", "limited"))
	revoke := func() {
		r.kubectl(t, r.b, "delete", "clusterrolebinding", "limited", "--ignore-not-found")
		eventually(t, func() error {
			asked := r.box.Command(r.box.Kubectl(), "--kubeconfig", r.b.Kubeconfig, "auth", "can-i", "watch", "jobsets", "--as=system:serviceaccount:runhub-system:limited")
			return equal("it is refused", asked.Run() != nil, true)
		})
		renewed := link(t, "forbidden", r.b) // An open watch goes on without the permission.
		renewed.Cut()
		renewed.Restore()
	}
	grant := func() {
		r.kubectl(t, r.b, "create", "clusterrolebinding", "limited", "--clusterrole=runhub-hub-reader", "--serviceaccount=runhub-system:limited")
	}

	gateway, listsFail := r.flakyGateway(t)
	viaSecret("bad-list", func(c *clientcmdapi.Cluster, _ *clientcmdapi.AuthInfo) { routeThrough(c, gateway) })()

	planted := filepath.Join(t.TempDir(), "ran")
	t.Cleanup(func() {
		if _, err := os.Stat(planted); err == nil {
			t.Error("the hub ran a command from a Secret")
		}
	})
	return map[string]fault{
		"down":      {"Unreachable", "Check that it is up", down.Cut, down.Restore},
		"hung":      {"Unresponsive", "does not answer", hung.Hang, hung.Restore},
		"forbidden": {"Forbidden", "runhub install worker", revoke, grant},
		"bad-list": {"ListFailed", "HTTP 500",
			func() { listsFail.Store(true); gateway.CloseClientConnections() },
			func() { listsFail.Store(false) }},
		"expired": {"Unauthorized", "Replace them",
			viaSecret("expired", func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) { u.Token = "expired" }), healthy("expired")},
		"no-secret": {"NoCredentials", "does not exist", func() {}, healthy("no-secret")},
		"unsafe": {"InvalidCredentials", "an exec plugin", viaSecret("unsafe", func(_ *clientcmdapi.Cluster, u *clientcmdapi.AuthInfo) {
			u.Token, u.Exec = "", &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1beta1", Command: "touch", Args: []string{planted}}
		}), healthy("unsafe")},
	}
}

// flakyGateway relays to worker-b. While switched on, it fails all lists and watches, but
// not the probe. It fails the test if the hub sends anything but GET.
func (r *rig) flakyGateway(t *testing.T) (*httptest.Server, *atomic.Bool) {
	t.Helper()
	var listsFail atomic.Bool
	server := startRelay(t, r.hubKubeconfig(t, r.b, "gateway").Clusters[r.b.Name], func(w http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodGet {
			t.Errorf("the hub sent %s %s to a worker", request.Method, request.URL)
		}
		if listsFail.Load() && strings.HasPrefix(request.URL.Path, "/apis/") {
			http.Error(w, "storage is unavailable", http.StatusInternalServerError)
			return false
		}
		return true
	})
	return server, &listsFail
}

func identityAndConfiguration(t *testing.T, r *rig) {
	labelled := r.b.IdentityLabels()
	setLabels := func(labels map[string]string) {
		member := &metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "kueue.x-k8s.io/v1beta2", Kind: "MultiKueueCluster"}, ObjectMeta: metav1.ObjectMeta{Name: r.b.Name},
		}
		must(t, r.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(member), member))
		before := member.DeepCopy()
		member.Labels = labels
		must(t, r.Manager.Client.Patch(t.Context(), member, client.MergeFrom(before)))
	}
	unidentified := func(mentions string) {
		eventually(t, func() error {
			message := r.awaitWorker(t, r.b.Name, v1alpha1.ConditionIdentified, "IdentityUnknown").Message
			return equal("advice: "+message, strings.Contains(message, "with "+mentions+", or"), true)
		})
	}
	setLabels(nil)
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	unidentified("xmc.google.com/project, xmc.google.com/location, xmc.google.com/cluster-name")
	setLabels(map[string]string{providers.ProjectLabel: r.b.Identity.Project, providers.ClusterNameLabel: r.b.Identity.Name})
	unidentified("xmc.google.com/location")

	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.b)
	s.complete(only)
	status := s.await(phase(v1alpha1.PhaseSucceeded), ends(v1alpha1.EndSucceeded)).Status
	must(t, equal("without an identity", []string{status.Cluster, status.RunID, status.Links.JobSet}, []string{r.b.Name, "", ""}))
	setLabels(labelled)
	r.awaitWorker(t, r.b.Name, v1alpha1.ConditionIdentified, "Labels")
	s.await(attempts(only), canonical(only))

	t.Log("A new member, with gcloud's name for its cluster, is added to the running hub's file")
	dir := filepath.Dir(hub.ConfigFile)
	config := r.hubKubeconfig(t, r.b, "late")
	config.Clusters = map[string]*clientcmdapi.Cluster{"gke_late-project_asia-east1_late-gke": config.Clusters[r.b.Name]}
	config.Contexts[r.b.Name].Cluster, config.CurrentContext = "gke_late-project_asia-east1_late-gke", ""
	writeKubeconfig(t, filepath.Join(dir, "late.kubeconfig"), config)
	member := r.addMember(t, "late", map[string]string{providers.ProjectLabel: "never-mixed-in"})
	r.awaitWorker(t, "late", v1alpha1.ConditionConnected, "NoCredentials")
	configure := func(entry string) {
		_, err := r.WriteHubConfig(t.Context(), sandbox.HubOptions{Name: sandbox.HubClient, Config: entry + "\n" + briskProbes})
		must(t, err)
	}
	configure("- {name: late, kubeconfig: late.kubeconfig, context: worker-b}")
	r.awaitWorker(t, "late", v1alpha1.ConditionConnected, "Connected")
	r.awaitWorker(t, "late", v1alpha1.ConditionIdentified, "Kubeconfig")
	wantText(t, strings.Join(strings.Fields(r.kubectl(t, r.Manager, "get", "workercluster", "late")), " "), "late True Connected late-project asia-east1 late-gke")

	configure("- {name: late, kubeconfig: late.kubeconfig, context: worker-b, identity: {project: p, location: l, name: configured}}")
	r.awaitWorker(t, "late", v1alpha1.ConditionIdentified, "Config")
	configure("- {name: late, kubeconfg: typo}")
	eventually(t, func() error {
		return equal("the typo is reported", strings.Contains(hub.Output(), "Ignoring the changed configuration"), true)
	})
	r.awaitWorker(t, "late", v1alpha1.ConditionConnected, "Connected")

	must(t, r.Manager.Client.Delete(t.Context(), member))
	awaitGone(t, r.Manager, &v1alpha1.WorkerCluster{ObjectMeta: metav1.ObjectMeta{Name: "late"}})
}

func (r *rig) hubKubeconfig(t *testing.T, cluster *sandbox.Cluster, linkName string) *clientcmdapi.Config {
	t.Helper()
	return r.kubeconfigOf(t, cluster, linkName, sandbox.HubServiceAccount)
}

func (*rig) kubeconfigOf(t *testing.T, cluster *sandbox.Cluster, linkName, account string) *clientcmdapi.Config {
	t.Helper()
	content, err := cluster.ServiceAccountKubeconfig(t.Context(), linkName, sandbox.HubNamespace, account)
	must(t, err)
	config, err := clientcmd.Load(content)
	must(t, err)
	return config
}

func writeKubeconfig(t *testing.T, path string, config *clientcmdapi.Config) string {
	t.Helper()
	must(t, clientcmd.WriteToFile(*config, path))
	return path
}

func (r *rig) setSecret(t *testing.T, name string, config *clientcmdapi.Config) {
	t.Helper()
	content, err := clientcmd.Write(*config)
	must(t, err)
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.KueueNamespace, Name: name}, Data: map[string][]byte{"kubeconfig": content}}
	must(t, client.IgnoreAlreadyExists(r.Manager.Client.Create(t.Context(), secret.DeepCopy())))
	must(t, r.Manager.Client.Update(t.Context(), secret))
}
