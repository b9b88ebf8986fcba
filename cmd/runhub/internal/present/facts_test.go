package present

import (
	"net/url"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func minute(n int) *metav1.Time {
	return &metav1.Time{Time: time.Date(2026, 3, 1, 12, n, 0, 0, time.UTC)}
}

// movedRun left a stray on worker-a, and runs on worker-b.
func movedRun() *v1alpha1.MLRun {
	return &v1alpha1.MLRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "vision", Name: "train-1"},
		Spec:       v1alpha1.MLRunSpec{Source: v1alpha1.Source{Kind: "JobSet", Name: "train", CreatedAt: *minute(0)}},
		Status: v1alpha1.MLRunStatus{
			Phase: v1alpha1.PhaseRunning, Reason: v1alpha1.ReasonJobsReady, Message: "Running on worker-b.", Cluster: "worker-b", CanonicalAttempt: 2,
			PodSets: []v1alpha1.PodSet{{Name: "w", Pods: 2, Accelerator: v1alpha1.Accelerator{Resource: "nvidia.com/gpu", PerPod: 8}}},
			Attempts: []v1alpha1.Attempt{{
				Number: 1, Cluster: "worker-a", Identity: v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4", Name: "gke-a"}, AcceleratorType: "h100",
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

func TestRemovalCommandAlwaysNamesAContext(t *testing.T) {
	run := movedRun()
	known, unknown := &run.Status.Attempts[0], &run.Status.Attempts[1]
	wantEqual(t, RemovalCommand(run, known, "mine; x"), "kubectl --context 'mine; x' delete jobset train -n vision")
	wantEqual(t, RemovalCommand(run, known, ""), "kubectl --context gke_p_us-east4_gke-a delete jobset train -n vision")
	wantEqual(t, RemovalCommand(run, unknown, ""), "kubectl --context worker-b delete jobset train -n vision")
}
