package logs

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func runOf(kind, workload string) *v1alpha1.MLRun {
	groupKind := schema.ParseGroupKind(kind)
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team"}, Status: v1alpha1.MLRunStatus{WorkloadName: workload},
		Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: groupKind.Group, Kind: groupKind.Kind, Name: "train"}},
	}
}

func TestPodsOfEachKind(t *testing.T) {
	const podSet, kubeflow = "kueue.x-k8s.io/podset=main", "training.kubeflow.org/job-name=train"
	var pods []runtime.Object
	for _, p := range []struct {
		name, labels, workload, apiVersion, owner string
		ownerUID                                  types.UID
	}{
		{name: "jobset", labels: "jobset.sigs.k8s.io/jobset-name=train,jobset.sigs.k8s.io/jobset-uid=ours"},
		{name: "job", labels: "batch.kubernetes.io/job-name=train,batch.kubernetes.io/controller-uid=ours"},
		{name: "earlier-job", labels: "batch.kubernetes.io/job-name=train,batch.kubernetes.io/controller-uid=theirs"},
		{name: "mpi-worker", labels: kubeflow, apiVersion: "kubeflow.org/v2beta1", owner: "MPIJob", ownerUID: "ours"},
		{name: "mpi-launcher", labels: kubeflow, apiVersion: "batch/v1", owner: "Job", ownerUID: "launcher"},
		{name: "tf-namesake", labels: kubeflow, apiVersion: "kubeflow.org/v1", owner: "TFJob", ownerUID: "theirs"},
		{name: "ray-head", labels: podSet, workload: "rayjob-train-1"},
		{name: "earlier-ray-head", labels: podSet, workload: "rayjob-train-0"},
		{name: "member", labels: podSet + ",kueue.x-k8s.io/pod-group-name=train"},
		{name: "gated-member", labels: "kueue.x-k8s.io/pod-group-name=train"},
		{name: "replica", labels: podSet + ",kueue.x-k8s.io/pod-group-name=statefulset-train-1"},
		{name: "train", labels: podSet},
	} {
		set, err := labels.ConvertSelectorToLabelsMap(p.labels)
		if err != nil {
			t.Fatal(err)
		}
		pods = append(pods, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
			Namespace: "team", Name: p.name, Labels: set, Annotations: map[string]string{"kueue.x-k8s.io/workload": p.workload},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: p.apiVersion, Kind: p.owner, UID: p.ownerUID, Controller: new(p.owner != "")}},
		}})
	}
	for kind, tc := range map[string]struct {
		workload string
		want     []string
	}{
		"TrainJob.trainer.kubeflow.org": {"", []string{"jobset"}},
		"Job.batch":                     {"", []string{"job"}},
		"MPIJob.kubeflow.org":           {"", []string{"mpi-launcher", "mpi-worker"}},
		"RayJob.ray.io":                 {"rayjob-train-1", []string{"ray-head"}},
		"Workload.kueue.x-k8s.io":       {"train", []string{"member"}},
		"StatefulSet.apps":              {"statefulset-train-1", []string{"replica"}},
		"Pod":                           {"pod-train-1", []string{"train"}},
	} {
		c := &direct{run: runOf(kind, tc.workload), attempt: &v1alpha1.Attempt{UID: "ours"}, core: fake.NewSimpleClientset(pods...)}
		found, err := c.listPods(t.Context(), metav1.ListOptions{})
		var got []string
		for _, pod := range found {
			got = append(got, pod.Name)
		}
		if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
			t.Errorf("%s: %v (-want +got):\n%s", kind, err, diff)
		}
	}
}

func TestFinishedFitsTheKind(t *testing.T) {
	const job, rayJob, workload = "batch/v1/namespaces/team/jobs/train", "ray.io/v1/namespaces/team/rayjobs/train", "kueue.x-k8s.io/v1beta2/namespaces/team/workloads/its-workload"
	for name, tc := range map[string]struct {
		kind, path, uid, status string
		finished                bool
		err                     error
	}{
		"a Job runs":           {"Job.batch", job, "ours", `{"active":1}`, false, nil},
		"a Job is complete":    {"Job.batch", job, "ours", `{"conditions":[{"type":"Complete","status":"True"}]}`, true, nil},
		"another Job":          {"Job.batch", job, "theirs", `{}`, true, errNotThere},
		"a RayJob has failed":  {"RayJob.ray.io", rayJob, "ours", `{"jobDeploymentStatus":"Failed"}`, true, nil},
		"a pod's Workload":     {"Pod", workload, "ours", `{}`, false, nil},
		"it has finished":      {"Pod", workload, "ours", `{"conditions":[{"type":"Finished","status":"True","reason":"Succeeded"}]}`, true, nil},
		"its Workload is gone": {"Pod", job, "ours", `{}`, true, errNotThere},
	} {
		t.Run(name, func(t *testing.T) {
			mux := http.NewServeMux()
			mux.HandleFunc("/apis/"+tc.path, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"apiVersion":"v1","kind":"Any","metadata":{"uid":%q},"status":%s}`, tc.uid, tc.status)
			})
			server := httptest.NewServer(mux)
			defer server.Close()
			c := &direct{run: runOf(tc.kind, "its-workload"), attempt: &v1alpha1.Attempt{UID: "ours"}}
			err := c.connect(t.Context(), func(string) (*rest.Config, error) { return &rest.Config{Host: server.URL}, nil })
			if finished, _ := c.finished(t.Context()); finished != tc.finished || !errors.Is(err, tc.err) {
				t.Errorf("got %t, %v", finished, err)
			}
		})
	}
}
