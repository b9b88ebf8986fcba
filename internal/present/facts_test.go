package present

import (
	"net/url"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func minute(n int) *metav1.Time {
	return &metav1.Time{Time: time.Date(2026, 3, 1, 12, n, 0, 0, time.UTC)}
}

// movedRun left a stray on worker-a, and runs on worker-b.
func movedRun() *v1alpha1.MLRun {
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: "train-1"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: "train", UID: "job", CreatedAt: *minute(0)}},
		Status: v1alpha1.MLRunStatus{
			Phase: v1alpha1.PhaseRunning, Reason: v1alpha1.ReasonJobsReady, Message: "Running on worker-b.", Cluster: "worker-b", CanonicalAttempt: 2,
			PodSets: []v1alpha1.PodSet{{Name: "w", Pods: 2, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 8}}},
			Attempts: []v1alpha1.Attempt{{
				Number: 1, UID: "copy", Cluster: "worker-a", Identity: v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4", Name: "gke-a"}, AcceleratorType: "h100",
				CreatedAt: minute(5), StartedAt: minute(6), Pauses: []v1alpha1.Pause{{From: *minute(7), To: minute(8)}}, Stray: true, DisplacedAt: minute(21),
			}, {Number: 2, Cluster: "worker-b", State: v1alpha1.AttemptRunning, CreatedAt: minute(19), StartedAt: minute(20)}},
		},
	}
}

func TestLogsLink(t *testing.T) {
	for name, tc := range map[string]struct {
		change   func(first, second *v1alpha1.Attempt)
		from, to string
	}{
		"open":                                 {func(_, _ *v1alpha1.Attempt) {}, "12:05", ""},
		"ended":                                {func(a, _ *v1alpha1.Attempt) { a.EndedAt = minute(19) }, "12:05", "12:20"},
		"the next copy is on the same cluster": {func(a, next *v1alpha1.Attempt) { a.EndedAt, next.Identity = minute(19), a.Identity }, "12:05", "12:19"},
		"inferred":                             {func(a, _ *v1alpha1.Attempt) { a.CreatedAt, a.AdmittedAt = nil, minute(4) }, "12:03", ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := movedRun()
			tc.change(&run.Status.Attempts[0], &run.Status.Attempts[1])
			link, err := url.Parse(LogsLink(run, &run.Status.Attempts[0]))
			must(t, err)
			from := "2026-03-01T" + tc.from + ":00Z"
			want := []string{"/logs/query", `query=resource.type="k8s_container"
resource.labels.project_id="p"
resource.labels.location="us-east4"
resource.labels.cluster_name="gke-a"
resource.labels.namespace_name="vision"
labels."k8s-pod/jobset_sigs_k8s_io/jobset-name"="train"
timestamp>="` + from + `"`, "startTime=" + from}
			if to := "2026-03-01T" + tc.to + ":00Z"; tc.to != "" {
				want[1] += "\ntimestamp<=\"" + to + `"`
				want = append(want, "endTime="+to)
			}
			wantEqual(t, strings.Split(link.Path, ";"), want)
			wantEqual(t, link.Host+"?"+link.RawQuery, "console.cloud.google.com?project=p")
		})
	}
	run := movedRun()
	wantEqual(t, LogsLink(run, &run.Status.Attempts[1]), "")
}

func TestLogsLinkFitsTheKind(t *testing.T) {
	for kind, want := range map[schema.GroupKind]string{
		{Group: "trainer.kubeflow.org", Kind: "TrainJob"}: `labels."k8s-pod/jobset_sigs_k8s_io/jobset-name"="v1.5"`,
		{Group: "batch", Kind: "Job"}:                     `labels."k8s-pod/batch_kubernetes_io/job-name"="v1.5"`,
		{Group: "kueue.x-k8s.io", Kind: "Workload"}:       `labels."k8s-pod/kueue_x-k8s_io/pod-group-name"="v1.5"`,
		{Kind: "Pod"}:                     `resource.labels.pod_name="v1.5"`,
		{Group: "ray.io", Kind: "RayJob"}: `resource.labels.pod_name=~"^v1\\.5-"`,
	} {
		wantEqual(t, podsTerm(&v1alpha1.MLRun{Spec: v1alpha1.MLRunSpec{Source: v1alpha1.Source{APIGroup: kind.Group, Kind: kind.Kind, Name: "v1.5"}}}), want)
	}
}

func TestDetailsAreTheAttemptsOwn(t *testing.T) {
	requests := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("2Gi")}
	a := &v1alpha1.Attempt{Allocations: []v1alpha1.Allocation{{Admissions: []v1alpha1.Admission{{From: *minute(5)}}, PodSets: []v1alpha1.PodSet{
		{Pods: 2, Requests: requests, Flavors: []string{"spot", "cpus"}, Accelerator: v1alpha1.Accelerator{Type: "a100", PerPod: 4}},
		{Pods: 3, Requests: requests, Flavors: []string{"cpus"}, Accelerator: v1alpha1.Accelerator{Type: "a100/shared-2", Slice: true, PerPod: 1}},
		{Pods: 1, Requests: corev1.ResourceList{"example.com/fpga": resource.MustParse("2")}},
	}}}}
	wantEqual(t, Details(movedRun(), a), []Detail{
		{"Accelerators", "8 x a100, 3 x a100/shared-2 (slice), 2 x example.com/fpga (unknown resource)"}, {"CPU", "2500m"}, {"Memory", "10Gi"}, {"Flavors", "cpus, spot"},
	})
}
