package cli

import (
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestWhereLiveRunsAreCounted(t *testing.T) {
	live := v1alpha1.MLRun{Status: v1alpha1.MLRunStatus{Phase: v1alpha1.PhaseRunning, Attempts: []v1alpha1.Attempt{{Cluster: "worker-a"}}}}
	manager := http.NewServeMux()
	manager.Handle(runhubAPI+"/workerclusters", send(v1alpha1.WorkerClusterList{Items: []v1alpha1.WorkerCluster{{ObjectMeta: metav1.ObjectMeta{Name: "worker-a"}}}}))
	manager.Handle(runhubAPI+"/mlruns", send(v1alpha1.MLRunList{Items: []v1alpha1.MLRun{live, live}}))
	manager.Handle(runhubAPI+"/namespaces/team/mlruns", send(v1alpha1.MLRunList{Items: []v1alpha1.MLRun{live}}))

	for flags, want := range map[string]string{"": "2", "-A": "2", "-n team": "1", "-n team -A": "2"} {
		stdout, _, err := execute(t, map[string]http.Handler{"manager": manager}, "clusters "+flags)
		if err != nil || !strings.HasSuffix(stdout, " "+want+"\n") {
			t.Errorf("with %q: got %q, %v; want %s live runs", flags, stdout, err, want)
		}
	}
}
