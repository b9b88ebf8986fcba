package integration

import (
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// onlyReporting runs a spoke without the right to change pods, among all that could tempt it to.
func onlyReporting(t *testing.T, r *rig) {
	y, js, before := r.strand(t, func(js *jobset.JobSet) { js.Annotations[spokeapi.RepairAnnotation] = spokeapi.RepairAlways })
	t.Cleanup(func() { must(t, r.a.Install(runhub, "worker", "--repair=safe")) })
	must(t, r.a.Install(runhub, "worker", "--repair=report"))
	r.spokeMayRepair(t, false, r.a, sandbox.HubNamespace)

	config := r.kubeconfigOf(t, r.a, "relay", sandbox.SpokeServiceAccount)
	var podWrites atomic.Int32
	routeThrough(config.Clusters[r.a.Name], startRelay(t, config.Clusters[r.a.Name], func(_ http.ResponseWriter, request *http.Request) bool {
		if request.Method != http.MethodGet && strings.Contains(request.URL.Path, "/pods") {
			podWrites.Add(1)
		}
		return true
	}))
	flags := []string{"--leader-elect=false", "--kubeconfig=" + writeKubeconfig(t, filepath.Join(t.TempDir(), "relay"), config)}

	_, err := r.a.StartSpoke(t.Context(), runhubSpoke, flags...)
	if err == nil {
		t.Fatal("a spoke with --repair=safe started without its rights")
	}
	wantText(t, err.Error(), "may not patch pods", "start it with --repair=report", "spoke.repair=safe", "--namespace runhub-system --repair=safe`")

	// An earlier spoke was killed in the middle of each kind of deletion.
	marked, untracked := &before[0], &before[1]
	edit(t, y.on, untracked, func() { untracked.Finalizers, untracked.Annotations["runhub.dev/job-tracking-removed"] = nil, "true" })
	editStatus(t, y.on, marked, func() {
		marked.Status.Conditions = append(marked.Status.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Message: "runhub-spoke is deleting this pod to restore exclusive placement",
		})
	})

	spoke := startSpoke(t, r.a, append(flags, "--repair=report")...)
	y.awaitProblem(js, spokeapi.RepairWithheld, "--repair=report")
	eventually(t, func() error {
		var events eventsv1.EventList
		must(t, y.on.Client.List(t.Context(), &events, client.InNamespace(y.name)))
		var warned []string
		for _, event := range events.Items {
			if event.Reason == "RepairUnfinished" && strings.Contains(event.Note, "--repair=report`") {
				warned = append(warned, event.Regarding.Name)
			}
		}
		return equal("the pods with a warning", slices.Sorted(slices.Values(warned)), []string{marked.Name, untracked.Name})
	})
	y.awaitTracked(js, 1)

	must(t, r.a.Install(runhub, "worker", "--repair=report")) // As the warning advises.
	y.awaitTracked(js, 3)
	must(t, spoke.Terminate(t.Context()))
	y.wantUntouched(js, before)
	must(t, equal("requests to change a pod", podWrites.Load(), 0))
}
