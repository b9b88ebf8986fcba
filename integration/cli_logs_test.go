package integration

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

func cliLogs(t *testing.T, r *rig) {
	node, err := r.b.StartLogNode(t.Context())
	must(t, err)
	t.Cleanup(func() { node.Kill() })
	must(t, node.Log("step 1 \x1b[2J"))
	must(t, node.Log("step 2"))
	s := r.submit(t, r.newNamespace(t), "train")
	addPod := func(name string, of placed) {
		pod := &corev1.Pod{Spec: podOf(s.js).Spec, ObjectMeta: metav1.ObjectMeta{
			Namespace: of.Namespace, Name: name, Labels: map[string]string{jobset.JobSetNameKey: of.Name, jobset.JobSetUIDKey: string(of.UID)},
		}}
		pod.Spec.NodeName = sandbox.LogNodeName
		must(t, r.b.Client.Create(t.Context(), pod))
	}
	admin, viewer := r.newAdmin(t, s.js.Namespace), r.newViewer(t, s.js.Namespace, r.b)

	s.await(phase(v1alpha1.PhaseQueued))
	admin.fails("runhub logs train", "has not started")
	first := s.dispatch(r.a)
	s.await(phase(v1alpha1.PhaseRunning))
	const logsLink = `\Ahttps://console.cloud.google.com/logs/query;query=\S+gke-a\S+;startTime=[^;]+`
	viewer.start("runhub logs train").exits(1).says("no container that matches has started").prints(logsLink + `\?project=ml-americas\n\z`)
	admin.start("runhub logs train --worker-context worker-b").exits(1).says("the copy is not there").prints(logsLink)
	s.remove(first)
	s.evict()
	second := s.dispatch(r.b)
	s.await(phase(v1alpha1.PhaseRunning), canonical(second), ends(v1alpha1.EndDeleted, open))
	admin.start("runhub logs train --attempt 1").exits(1).prints(logsLink + ";endTime=")
	admin.fails("runhub logs train --attempt 3", "choose one from 1 to 2")

	following := admin.start("runhub logs train -f").says("Waiting for a container")
	addPod("leftover", first)
	addPod("pod-0", second)
	following.prints(`^\[pod-0/trainer\] step 2$`)
	for _, user := range []*cliUser{admin, viewer} {
		must(t, equal("the log", user.run("runhub logs train").stdout(), "[pod-0/trainer] step 1 \\x1b[2J\n[pod-0/trainer] step 2\n"))
	}
	must(t, node.Log("step 3"))
	addPod("pod-1", second)
	following.prints(`^\[pod-0/trainer\] step 3$`, `^\[pod-1/trainer\] step 3$`)
	must(t, equal("the tail", viewer.run("runhub logs train --pod pod-1 -c trainer --tail 1").stdout(), "[pod-1/trainer] step 3\n"))
	viewer.run("runhub logs train --max-log-requests 1").says("Choose with --pod")

	logsResume(t, viewer, node, link(t, s.js.Namespace, r.b))

	s.complete(second)
	node.Kill() // A kubelet would end the streams with their containers.
	must(t, equal("times that a line was shown", strings.Count(following.exits(0).stdout(), "step 2"), 2))
}

// logsResume breaks a stream in both ways. kwok reads the log with the kubelet's own code.
func logsResume(t *testing.T, user *cliUser, node *sandbox.LogNode, connection *sandbox.Link) {
	now := time.Now()
	write := func(texts ...string) {
		for _, text := range texts {
			must(t, node.LogAt(now, text))
		}
	}
	write("twin\n", "twin\n", "twin\n")
	following := user.start("runhub logs train -f --pod pod-0 --tail 2").prints(`twin\n.*twin$`)
	write("twin\n", "10%\r20")
	following.prints(`10%$`)

	t.Log("The API server ends a stream cleanly when it loses the node")
	node.Kill()
	write("%\n", "twin\n")
	must(t, node.Start(t.Context()))
	following.prints(`20%\n.*twin$`)

	connection.Cut()
	following.says("Still trying")
	write("twin\n")
	must(t, node.Log("last"))
	connection.Restore()
	got := strings.ReplaceAll(following.prints(`last$`).interrupt().exits(0).stdout(), "[pod-0/trainer] ", "")
	must(t, equal("the log", got, "twin\ntwin\ntwin\n10%\n20%\ntwin\ntwin\nlast\n"))
}
