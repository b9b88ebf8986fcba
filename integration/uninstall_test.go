package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// accessObjects names a cluster's roles, bindings and accounts that are runhub's.
func (p *packaging) accessObjects(t *testing.T, cluster *sandbox.Cluster) (names string) {
	t.Helper()
	for line := range strings.Lines(p.kubectl(t, cluster, "get", "clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts", "-A", "-o", "name")) {
		if strings.Contains(line, "/runhub-") {
			names += line
		}
	}
	return names
}

func (p *packaging) uninstallKeepsHistory(t *testing.T) {
	t.Run("a running hub", p.uninstallWaitsForTheHub)
	t.Run("a manager", p.uninstallManager)
	t.Run("a worker", p.uninstallWorker)
	t.Run("by force", func(t *testing.T) {
		p.kubectl(t, p.b, "annotate", "clusterrole", "runhub-spoke", "configmanagement.gke.io/managed=enabled")
		refused(t, p.cli(p.b, "uninstall", "--dry-run"), "clusterrole/runhub-spoke deleted (dry run)", "Config Sync owns", "--force")
		output(t, p.cli(p.b, "uninstall", "--force"))
		must(t, equal("what is left", p.accessObjects(t, p.b), ""))
	})
	t.Run("on a terminal", p.uninstallAsks)
}

func (p *packaging) uninstallWaitsForTheHub(t *testing.T) {
	hub := p.startHub(t, sandbox.HubOptions{})
	awaitMetric(t, hub, "runhub_leader", 1)
	before := p.accessObjects(t, p.Manager)
	refused(t, p.cli(p.Manager, "uninstall"), "nothing was changed", "runhub-hub is still running")
	must(t, equal("roles and accounts", p.accessObjects(t, p.Manager), before))

	// The next test finds a Lease that is held but not renewed. It is shortened to save the wait.
	hub.Kill()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.HubNamespace, Name: "runhub-hub"}}
	edit(t, p.Manager, lease, func() { lease.Spec.LeaseDurationSeconds = new(int32(1)) })
}

func (p *packaging) uninstallManager(t *testing.T) {
	const total, foreign = 501, "example.com/other" // More than a page.
	namespace := p.newNamespace(t)
	var group errgroup.Group
	group.SetLimit(8)
	for i := range total {
		group.Go(func() error {
			return p.Manager.Client.Create(t.Context(), &v1alpha1.MLRun{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("run-", i), Finalizers: []string{v1alpha1.ExportFinalizer}},
				Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: "old", UID: "old", CreatedAt: metav1.Now()}},
			})
		})
	}
	must(t, group.Wait())
	shared := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "run-0"}}
	edit(t, p.Manager, shared, func() { shared.Finalizers = append(shared.Finalizers, foreign) })
	own := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "dashboard", Labels: map[string]string{"app.kubernetes.io/part-of": "runhub"}}}
	must(t, p.Manager.Client.Create(t.Context(), own))
	finalizers := func() map[string]int {
		var runs v1alpha1.MLRunList
		must(t, p.Manager.Client.List(t.Context(), &runs, client.InNamespace(namespace)))
		counts := map[string]int{}
		for _, run := range runs.Items {
			counts[strings.Join(run.Finalizers, " ")]++
		}
		return counts
	}

	refused(t, p.box.Command(runhub, "uninstall", "--kubeconfig", accountKubeconfigFile(t, p.Manager, namespace, own.Name)), "cluster administrator's credentials")

	access, held := p.accessObjects(t, p.Manager), finalizers()
	wantText(t, output(t, p.cli(p.Manager, "uninstall", "--dry-run", "--delete-history")),
		"role/runhub-hub-kubeconfigs in default deleted (dry run)", "released from 501", "mlruns.runhub.dev deleted (dry run)")
	shown, err := onTerminal(t, p.cli(p.Manager, "uninstall", "--delete-history"), "no\n")
	must(t, equal("uninstall fails at a no", err != nil, true))
	wantText(t, shown, `context "manager" (https://127.0.0.1:`, " 501 mlruns.runhub.dev")
	must(t, equal("roles after a dry run and a no", p.accessObjects(t, p.Manager), access))
	must(t, equal("finalizers after a dry run and a no", finalizers(), held))

	wantText(t, output(t, p.cli(p.Manager, "uninstall")), "lease/runhub-hub in runhub-system deleted", "released from 501", "mlruns.runhub.dev kept")
	must(t, equal("what is left", p.accessObjects(t, p.Manager), ""))
	must(t, equal("finalizers", finalizers(), map[string]int{"": total - 1, foreign: 1}))
	must(t, p.Manager.Client.Get(t.Context(), client.ObjectKeyFromObject(own), own))
	again := output(t, p.cli(p.Manager, "uninstall"))
	must(t, equal("a second run only keeps:\n"+again, strings.Count(again, " kept, "), strings.Count(again, "\n")))

	edit(t, p.Manager, shared, func() { shared.Finalizers = nil })
	must(t, p.Manager.Client.DeleteAllOf(t.Context(), &v1alpha1.MLRun{}, client.InNamespace(namespace)))
}

func (p *packaging) uninstallWorker(t *testing.T) {
	const untracked = "runhub.dev/job-tracking-removed"
	namespace := p.newNamespace(t)
	create := func(name string, annotations map[string]string, disruption string) *corev1.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{jobset.JobSetNameKey: "train"}, Annotations: annotations, Finalizers: []string{"example.com/other"}},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		}
		must(t, p.a.Client.Create(t.Context(), pod))
		if disruption != "" {
			editStatus(t, p.a, pod, func() {
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "ExclusivePlacementViolation", Message: disruption}}
			})
		}
		return pod
	}
	create("untracked", map[string]string{untracked: "true"}, "")
	must(t, p.a.Client.Delete(t.Context(), create("terminating", map[string]string{untracked: "true"}, "")))
	create("marked", nil, "runhub-spoke is deleting this pod to restore exclusive placement")
	create("marked-by-jobset", nil, "Pod violated JobSet exclusive placement policy")
	states := func() map[string]string {
		var pods corev1.PodList
		must(t, p.a.Client.List(t.Context(), &pods, client.InNamespace(namespace)))
		states := map[string]string{}
		for _, pod := range pods.Items {
			var state []string
			if pod.Annotations[untracked] != "" {
				state = append(state, "annotated")
			}
			for _, finalizer := range pod.Finalizers {
				if finalizer == batchv1.JobTrackingFinalizer {
					state = append(state, "tracked")
				}
			}
			for _, condition := range pod.Status.Conditions {
				state = append(state, "disrupted="+string(condition.Status))
			}
			states[pod.Name] = strings.Join(state, " ")
		}
		return states
	}

	before := states()
	wantText(t, output(t, p.cli(p.a, "uninstall", "--dry-run")), "pod/untracked in "+namespace+" restored")
	must(t, equal("pods after a dry run", states(), before))
	output(t, p.cli(p.a, "uninstall"))
	must(t, equal("pods", states(), map[string]string{
		"untracked": "tracked", "terminating": "annotated", "marked": "disrupted=False", "marked-by-jobset": "disrupted=True",
	}))
	must(t, equal("what is left", p.accessObjects(t, p.a), ""))
}

// backupAndRestore takes the history of the chart's hub to a rebuilt manager, which a worker's API server plays.
func (p *packaging) backupAndRestore(t *testing.T) {
	file := filepath.Join(t.TempDir(), "backup")
	output(t, p.cli(p.Manager, "backup", file, "--state-dir", p.StateDir("claim")))
	output(t, p.cli(p.Manager, "uninstall", "--delete-history"))
	must(t, equal("CRDs are left", strings.Contains(p.kubectl(t, p.Manager, "get", "crds", "-o", "name"), "runhub.dev"), false))
	must(t, equal("a second run's output", output(t, p.cli(p.Manager, "uninstall", "--delete-history")), ""))

	rebuilt := *p.rig
	rebuilt.Fleet = &sandbox.Fleet{Manager: p.b}
	p.kubectl(t, p.b, "delete", "jobsets,workloads", "--all", "-A")
	must(t, rebuilt.Install(runhub))
	restore := []string{"restore", file, "--state-dir", p.StateDir("rebuilt")}
	wantText(t, output(t, p.cli(p.b, restore...)), "Runs restored", "--bind-namespaces")
	rebuilt.startHub(t, sandbox.HubOptions{Name: "rebuilt", Config: briskProbes})
	admin, tenant := rebuilt.newAdmin(t, p.finished.Namespace), rebuilt.newViewer(t, p.finished.Namespace)
	admin.awaitHistory()
	must(t, equal("the restored run", parsed[v1alpha1.MLRun](admin.run("runhub describe train -o json")).Status, p.finished.Status))
	tenant.fails("runhub describe train", "no run or job is named")

	wantText(t, output(t, p.cli(p.b, append(restore, "--bind-namespaces")...)), "Namespaces bound", p.finished.Namespace)
	tenant.run("runhub describe train").prints("^Phase: +Succeeded")
	eventually(t, func() error { // It was running when the backup was taken.
		return equal("the live run", admin.run("runhub describe endless -o jsonpath={.status.phase} -n "+p.running.Namespace).stdout(), "Cancelled")
	})
}
