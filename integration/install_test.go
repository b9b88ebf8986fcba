package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/tools/sandbox"
)

// may waits until the user's request is allowed, or forbidden, as wanted.
func (r *rig) may(t *testing.T, want bool, cluster *sandbox.Cluster, user, request string) {
	t.Helper()
	eventually(t, func() error {
		args := append([]string{"--kubeconfig", cluster.Kubeconfig, "--as", user, "auth", "can-i"}, strings.Fields(request)...)
		out, _ := r.box.Command(r.box.Kubectl(), args...).Output() // It exits with 1 for "no".
		return equal(fmt.Sprintf("%s may %s", user, request), strings.TrimSpace(string(out)), map[bool]string{true: "yes", false: "no"}[want])
	})
}

func spokeAccount(namespace string) string {
	return "system:serviceaccount:" + namespace + ":" + sandbox.SpokeServiceAccount
}

// spokeMayRepair waits until the spoke can read pods, and has either every right to change them or none.
func (r *rig) spokeMayRepair(t *testing.T, want bool, cluster *sandbox.Cluster, namespace string) {
	t.Helper()
	r.may(t, true, cluster, spokeAccount(namespace), "watch pods -A")
	for _, request := range []string{"patch pods", "delete pods", "patch pods --subresource=status"} {
		r.may(t, want, cluster, spokeAccount(namespace), request)
	}
}

// repeatedInstalls runs `install worker` over each kind of earlier installation.
func (p *packaging) repeatedInstalls(t *testing.T) {
	install := func(flags ...string) string {
		return output(t, p.cli(p.b, append([]string{"install", "worker"}, flags...)...))
	}
	p.spokeMayRepair(t, true, p.b, sandbox.HubNamespace)

	t.Log("Releases without --repair had all rights to pods in one rule")
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "runhub-spoke"}}
	edit(t, p.b, role, func() {
		role.Rules = []rbacv1.PolicyRule{
			{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get", "list", "watch", "patch", "delete"}},
			{APIGroups: []string{""}, Resources: []string{"pods/status"}, Verbs: []string{"patch"}},
		}
	})
	wantText(t, install("--dry-run", "--add-subject=hub@p.example"), "pods/status")
	install("--repair=report")
	p.spokeMayRepair(t, false, p.b, sandbox.HubNamespace)
	wantText(t, install(), "--repair=safe")
	p.spokeMayRepair(t, false, p.b, sandbox.HubNamespace)

	t.Log("A worker without a spoke, in a namespace of its own")
	output(t, p.cli(p.b, "uninstall"))
	install("--without-spoke", "--namespace=ops")
	wantText(t, install("--add-subject=hub@p.example"), "--repair=report")
	must(t, equal("the spoke has a role or an account", strings.Contains(p.accessObjects(t, p.b), "runhub-spoke"), false))
	p.may(t, true, p.b, "system:serviceaccount:ops:runhub-hub", "list jobsets -A")
	install("--repair=safe")
	install()
	p.spokeMayRepair(t, true, p.b, "ops")

	t.Log("The namespace moves when a flag says so, back to where the next steps expect it")
	install("--namespace=" + sandbox.HubNamespace)
	p.may(t, false, p.b, spokeAccount("ops"), "delete pods")
	p.spokeMayRepair(t, true, p.b, sandbox.HubNamespace)
}

// chartNarrows upgrades a release of the chart as it was when every spoke could change pods.
func (p *packaging) chartNarrows(t *testing.T) {
	p.spokeMayRepair(t, true, p.a, addOnNamespace)
	former := t.TempDir()
	must(t, os.CopyFS(former, os.DirFS(workerChart)))
	file := filepath.Join(former, "generated/spoke/spoke.yaml")
	const reads = "  resources: [pods]\n  verbs: [get, list, watch"
	const writes = reads + ", patch, delete]\n- apiGroups: [\"\"]\n  resources: [pods/status]\n  verbs: [patch]"
	must(t, os.WriteFile(file, []byte(strings.Replace(string(contentOf(t, file)), reads+"]", writes, 1)), 0o644))

	upgrade := func(chart string) {
		output(t, p.helm(p.a, "upgrade", "runhub", chart, "--force-conflicts", "--reset-values", anyImage))
	}
	upgrade(former)
	p.spokeMayRepair(t, true, p.a, addOnNamespace)
	upgrade(workerChart)
	p.spokeMayRepair(t, false, p.a, addOnNamespace)
	p.runPod(t, p.a, "runhub-spoke", runhubSpoke)
}
