package integration

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

func logsThroughTheHub(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js, only := m.submitRunning("train", func(js *jobset.JobSet) {
		podOf(js).Annotations = map[string]string{sandbox.LogAnnotation: "saved the model"}
	})
	impostor := &corev1.Pod{Spec: podOf(js).Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: m.name, Name: "train-of-another", Labels: map[string]string{jobset.JobSetNameKey: "train", jobset.JobSetUIDKey: "another"},
	}}
	must(t, r.a.Client.Create(t.Context(), impostor))
	viewer := r.newViewer(t, m.name)
	viewer.awaitHistory()
	if shown := viewer.run("runhub logs train").prints(`^\[train-w-0-0-\w+/trainer\] step 0 `).stdout(); strings.Contains(shown, impostor.Name) {
		t.Errorf("another job's pod is shown:\n%s", shown)
	}

	r.kubectl(t, r.Manager, "create", "serviceaccount", "-n", m.name, "bookkeeper")
	r.kubectl(t, r.Manager, "create", "rolebinding", "-n", m.name, "bookkeeper", "--clusterrole=runhub-viewer", "--serviceaccount="+m.name+":bookkeeper")
	bookkeeper := r.newUser(t, m.name, accountKubeconfig(t, r.Manager, m.name, "bookkeeper"))
	eventually(t, func() error { return equal("it may read runs", bookkeeper.start("runhub runs").end().code, 0) })
	bookkeeper.fails("runhub logs train", "may not get pods/log")

	following := viewer.start("runhub logs train -f").prints(`step \d+`)
	pod := m.livePod(only)
	edit(t, r.a, pod, func() { pod.Annotations[sandbox.DurationAnnotation] = "1s" })
	following.exits(0)
	m.await(js, phase(v1alpha1.PhaseSucceeded), causes())
	awaitGone(t, r.a, only.JobSet)
	viewer.run("runhub logs train").prints(`saved the model$`).says("Kept tail.*succeeded")
	bookkeeper.fails("runhub logs train", "may not get pods/log")
}

func (m *team) awaitTails(c placed, want int) {
	m.t.Helper()
	eventually(m.t, func() error {
		var tails spokeapi.LogTailList
		must(m.t, c.on.Client.List(m.t.Context(), &tails, client.MatchingLabels{spokeapi.TailCopyLabel: string(c.UID)}))
		return equal("tails", len(tails.Items), want)
	})
}

func tailOutlivesAnOutage(t *testing.T, r *rig) {
	m := r.newTeam(t, r.a)
	js := m.submit("train")
	only := m.awaitCopy("train", 1)
	m.stage(v1alpha1.CauseOutOfMemory, js)
	awaitGone(t, r.a, only.JobSet)
	m.awaitTails(only, 1)
	onWorker := r.newViewer(t, m.name, r.a)
	onWorker.fails("kubectl --context worker-a get logtails", "forbidden")

	r.startConnectedHub(t, sandbox.HubOptions{Config: causesConfig})
	m.await(js, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseOutOfMemory))
	onWorker.awaitHistory()
	eventually(t, func() error {
		return equal("the tail is shown", strings.Contains(onWorker.start("runhub logs train").end().stdout(), "resident set"), true)
	})
}

func logsTurnedOff(t *testing.T, r *rig) {
	must(t, r.a.Install(runhub, "worker", "--log-relay=false", "--log-tails=false"))
	must(t, r.a.Install(runhub, "worker")) // An upgrade must not bring the rights back.
	if roles := r.kubectl(t, r.a, "get", "clusterroles", "runhub-spoke", "runhub-hub-reader", "-o", "jsonpath={..rules}"); strings.Contains(roles, "pods/log") || strings.Contains(roles, "logtails") {
		t.Errorf("the roles still have a right to logs: %s", roles)
	}
	hub := r.startConnectedHub(t, sandbox.HubOptions{Config: causesConfig})
	m := r.newTeam(t, r.a)
	viewer := r.newViewer(t, m.name)
	viewer.awaitHistory()
	js, only := m.submitRunning("train")
	viewer.fails("runhub logs train", "the hub may not read logs on worker-a")
	m.stage(v1alpha1.CauseOutOfMemory, js)
	m.await(js, phase(v1alpha1.PhaseFailed), causes(v1alpha1.CauseOutOfMemory))
	viewer.fails("runhub logs train", "no tail was kept")
	m.awaitTails(only, 0)

	must(t, hub.Terminate(t.Context()))
	r.startConnectedHub(t, sandbox.HubOptions{Config: briskProbes + "logs: {relay: false, tails: false}\n"})
	viewer.awaitHistory()
	viewer.fails("runhub logs train", "turned log tails off")
	m.submitRunning("next")
	viewer.fails("runhub logs next", "turned the relay of logs off")
}
