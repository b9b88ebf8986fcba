package cli

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// managerOf lists one run with the first status, and sends the later ones to a watch.
func managerOf(statuses ...v1alpha1.MLRunStatus) http.Handler {
	var (
		runs   []v1alpha1.MLRun
		events []metav1.WatchEvent
	)
	for i, status := range statuses {
		run := v1alpha1.MLRun{
			TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.APIVersion, Kind: "MLRun"},
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "train-1", UID: "run", ResourceVersion: strconv.Itoa(i + 1)},
			Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: jobset.GroupVersion.Group, Kind: "JobSet", Name: "train", UID: "job"}}, Status: status,
		}
		runs, events = append(runs, run), append(events, metav1.WatchEvent{Type: "MODIFIED", Object: runtime.RawExtension{Object: &run}})
	}
	mux := http.NewServeMux()
	mux.HandleFunc(runhubAPI+"/namespaces/team/mlruns", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			send(events[1:]...)(w, r)
		} else {
			send(v1alpha1.MLRunList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: runs[:1]})(w, r)
		}
	})
	return mux
}

func TestLogsOfARequeuedRun(t *testing.T) {
	identity := v1alpha1.ClusterIdentity{Project: "ml", Location: "us-east4", Name: "gke-a"}
	evicted := v1alpha1.Attempt{Number: 1, Cluster: "worker-a", UID: "first", Identity: identity, EndedAt: new(metav1.Unix(60, 0))}
	next := v1alpha1.Attempt{Number: 2, Cluster: "worker-b", UID: "second"}
	status := func(phase v1alpha1.Phase, attempts ...v1alpha1.Attempt) v1alpha1.MLRunStatus {
		return v1alpha1.MLRunStatus{Phase: phase, Attempts: attempts, CanonicalAttempt: int32(len(attempts))}
	}
	requeued, dispatching := status(v1alpha1.PhaseRequeued, evicted), status(v1alpha1.PhaseDispatching, evicted)
	running, cancelled := status(v1alpha1.PhaseRunning, evicted, next), status(v1alpha1.PhaseCancelled, evicted)

	// Its copy has ended, so a follower reads it to its end and returns.
	worker := http.NewServeMux()
	worker.Handle("/apis/jobset.x-k8s.io/v1alpha2/namespaces/team/jobsets/train", send(jobset.JobSet{
		TypeMeta: metav1.TypeMeta{APIVersion: jobset.GroupVersion.String(), Kind: "JobSet"}, ObjectMeta: metav1.ObjectMeta{UID: next.UID},
		Status: jobset.JobSetStatus{Conditions: []metav1.Condition{{Type: string(jobset.JobSetCompleted), Status: metav1.ConditionTrue}}},
	}))
	pod := corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "train-0", Labels: map[string]string{jobset.JobSetNameKey: "train", jobset.JobSetUIDKey: "second"}}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{Name: "main", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}},
	}}}
	worker.Handle("/api/v1/namespaces/team/pods", send(corev1.PodList{Items: []corev1.Pod{pod}}))
	worker.Handle("/api/v1/namespaces/team/pods/train-0", send(pod))
	worker.HandleFunc("/api/v1/namespaces/team/pods/train-0/log", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "step 1\n") })

	const linkToFirst = "cluster_name%3D%22gke-a%22"
	for name, tc := range map[string]struct {
		flags string
		last  v1alpha1.MLRunStatus
		waits bool
		want  string
	}{
		"-f waits for the next attempt":        {"-f", running, true, "[train-0/main] step 1\n"},
		"-f stops waiting when the run ends":   {"-f", cancelled, true, linkToFirst},
		"-f does not wait for a named attempt": {"-f --attempt 1", running, false, linkToFirst},
		"without -f, it links to the last one": {"", running, false, linkToFirst},
	} {
		t.Run(name, func(t *testing.T) {
			clusters := map[string]http.Handler{"manager": managerOf(requeued, dispatching, tc.last), "worker-b": worker}
			stdout, stderr, err := execute(t, clusters, "logs train-1 "+tc.flags)
			if (err != nil) != (tc.want == linkToFirst) || !strings.Contains(stdout, tc.want) {
				t.Errorf("got %q, %v; want %q", stdout, err, tc.want)
			}
			if waited := strings.Contains(stderr, "Waiting for the run to start"); waited != tc.waits {
				t.Errorf("waited is %t, want %t; it said %q", waited, tc.waits, stderr)
			}
		})
	}
}
