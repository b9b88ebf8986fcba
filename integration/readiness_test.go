package integration

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/clientcmd"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// awaitReadiness waits until /readyz answers with that status, and with every part in its text.
func awaitReadiness(t *testing.T, address string, status int, parts ...string) {
	t.Helper()
	eventually(t, func() error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+"/readyz", nil)
		must(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		must(t, err)
		if response.StatusCode != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(string(body), part) }) {
			return fmt.Errorf("/readyz answers %d %s, want %d with %q", response.StatusCode, body, status, parts)
		}
		return nil
	})
}

// replaceToken puts a new token of the hub's ServiceAccount into a kubeconfig.
func (r *rig) replaceToken(t *testing.T, cluster *sandbox.Cluster, path string, flags ...string) {
	t.Helper()
	config, err := clientcmd.LoadFromFile(path)
	must(t, err)
	token := r.kubectl(t, cluster, append([]string{"create", "token", sandbox.HubServiceAccount, "-n", sandbox.HubNamespace}, flags...)...)
	config.AuthInfos[cluster.Name].Token = strings.TrimSpace(token)
	writeKubeconfig(t, path, config)
}

func doctorBeforeTheFirstHub(t *testing.T, r *rig) {
	config, err := r.WriteHubConfig(t.Context(), sandbox.HubOptions{Name: sandbox.HubClient})
	must(t, err)
	expiring := filepath.Join(filepath.Dir(config), r.b.Name+".kubeconfig")
	r.replaceToken(t, r.b, expiring, "--duration=144h")
	found, passed := r.diagnose(t, sandbox.HubOptions{}, "--config", config)
	found.want(t, map[string]string{
		"manager: lease":               "Warning…No hub has started yet",
		"history: database":            "Warning…The hub makes it at its first start",
		"history: API":                 "Warning…No hub has published its address",
		"worker worker-a: spoke":       "Warning",
		"worker worker-b: spoke":       "Warning",
		"worker worker-b: credentials": "Warning…within a week…" + expiring,
	})
	must(t, equal("doctor passes", passed, true))
}

func managersTokenIsRotated(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	path := kubeconfigPath(hub, r.Manager)
	// A token that is bound to a Secret is revoked by deleting that.
	rotate := func(secret string, rotations int) {
		r.kubectl(t, r.Manager, "create", "secret", "generic", secret, "-n", sandbox.HubNamespace)
		r.replaceToken(t, r.Manager, path, "--bound-object-kind=Secret", "--bound-object-name="+secret)
		eventually(t, func() error {
			return equal("rotations in the log", strings.Count(hub.Output(), "Using the manager's new credentials"), rotations)
		})
	}
	rotate("first", 1)
	r.kubectl(t, r.Manager, "delete", "secret", "first", "-n", sandbox.HubNamespace)
	awaitReadiness(t, hub.HealthAddress, http.StatusServiceUnavailable, "rejects", path)
	awaitMetric(t, hub, "runhub_ready", 0)
	s := r.submit(t, r.newNamespace(t), "train")
	only := s.dispatch(r.a)

	rotate("second", 2)
	awaitReadiness(t, hub.HealthAddress, http.StatusOK)
	awaitMetric(t, hub, "runhub_ready", 1)
	s.await(phase(v1alpha1.PhaseRunning), attempts(only))
	must(t, equal("the log has a token in it", strings.Contains(hub.Output(), "eyJhbGci"), false))
}

const denyMLRuns = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-mlruns}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [runhub.dev], apiVersions: ["*"], operations: [CREATE], resources: [mlruns]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-mlruns}
spec: {policyName: no-mlruns, validationActions: [Deny]}
`

func managerRefusesTheHub(t *testing.T, r *rig) {
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes})
	r.kubectl(t, r.Manager, "delete", "clusterrolebinding", "runhub-hub")
	awaitReadiness(t, hub.HealthAddress, http.StatusServiceUnavailable, "may not", "runhub install manager")
	must(t, r.Manager.Install(runhub, "manager"))
	awaitReadiness(t, hub.HealthAddress, http.StatusOK)

	t.Log("No access review shows an admission policy")
	policy := filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(policy, []byte(denyMLRuns), 0o600))
	r.kubectl(t, r.Manager, "create", "-f", policy)
	namespace := r.newNamespace(t)
	var last *script
	eventually(t, func() error { // The API server takes a moment to enforce it.
		last = r.submit(t, namespace, "train-"+rand.String(5))
		return equal("a write was refused", strings.Contains(hub.Output(), "no-mlruns"), true)
	})
	awaitReadiness(t, hub.HealthAddress, http.StatusServiceUnavailable, "refuses the hub's writes", "no-mlruns")
	r.kubectl(t, r.Manager, "delete", "-f", policy)
	last.await(phase(v1alpha1.PhaseQueued))
	awaitReadiness(t, hub.HealthAddress, http.StatusOK)
}

func managerIsDownAtTheStart(t *testing.T, r *rig) {
	config, err := r.WriteHubConfig(t.Context(), sandbox.HubOptions{Name: sandbox.HubClient, Config: briskProbes})
	must(t, err)
	address, err := r.box.FreeAddress()
	must(t, err)
	metrics, err := r.box.FreeAddress()
	must(t, err)
	outage := link(t, sandbox.HubClient, r.Manager)
	outage.Cut()
	hub, err := r.box.Run("early-hub", r.box.Command(runhub, "hub", "--config="+config, "--metrics-bind-address="+metrics, "--health-probe-bind-address="+address))
	must(t, err)
	supervise(t, hub)
	awaitReadiness(t, address, http.StatusServiceUnavailable, "cannot reach the manager")
	eventually(t, func() error {
		ready, served := metric(t, &sandbox.Hub{MetricsAddress: metrics}, "runhub_ready")
		return equal("runhub_ready is served as 0", served && ready == 0, true)
	})

	outage.Restore()
	awaitReadiness(t, address, http.StatusOK)
	awaitMetric(t, &sandbox.Hub{MetricsAddress: metrics}, `runhub_worker_connected{cluster="worker-a"}`, 1)
	r.barrier(t, r.a)
}
