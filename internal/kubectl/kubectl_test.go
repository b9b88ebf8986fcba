package kubectl_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kubectl"
)

func TestRemoveCopy(t *testing.T) {
	jobSet := v1alpha1.Source{APIGroup: "jobset.x-k8s.io", Kind: "JobSet", Name: "train"}
	trainJob := v1alpha1.Source{APIGroup: "trainer.kubeflow.org", Kind: "TrainJob", Name: "train"}
	identity := v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4", Name: "gke-a"}
	const (
		onlyCopy = `echo '{"preconditions":{"uid":"copy"}}' | kubectl --context `
		ofJobSet = " delete -f - --raw /apis/jobset.x-k8s.io/v1alpha2/namespaces/vision/jobsets/train"
	)
	for name, tc := range map[string]struct {
		source        v1alpha1.Source
		attempt       v1alpha1.Attempt
		context, want string
	}{
		"a context of the user's": {jobSet, v1alpha1.Attempt{UID: "copy", Identity: identity}, "mine; x", onlyCopy + "'mine; x'" + ofJobSet},
		"gcloud's":                {jobSet, v1alpha1.Attempt{UID: "copy", Identity: identity}, "", onlyCopy + "gke_p_us-east4_gke-a" + ofJobSet},
		"the worker's name":       {jobSet, v1alpha1.Attempt{UID: "copy", Cluster: "worker-b"}, "", onlyCopy + "worker-b" + ofJobSet},
		"a TrainJob's copy, not its JobSet": {
			trainJob, v1alpha1.Attempt{UID: "jobset", ParentUID: "copy", Cluster: "a"}, "",
			onlyCopy + "a delete -f - --raw /apis/trainer.kubeflow.org/v1alpha1/namespaces/vision/trainjobs/train",
		},
		"a Job, with its pods": {
			v1alpha1.Source{APIGroup: "batch", Kind: "Job", Name: "train"}, v1alpha1.Attempt{UID: "copy", Cluster: "a"}, "",
			`echo '{"preconditions":{"uid":"copy"},"propagationPolicy":"Background"}' | kubectl --context a delete -f - --raw /apis/batch/v1/namespaces/vision/jobs/train`,
		},
		"a pod's Workload": {
			v1alpha1.Source{Kind: "Pod", Name: "train"}, v1alpha1.Attempt{UID: "copy", Cluster: "a"}, "",
			onlyCopy + "a delete -f - --raw /apis/kueue.x-k8s.io/v1beta2/namespaces/vision/workloads/pod-train-1",
		},
		"no UID, no command":       {jobSet, v1alpha1.Attempt{Cluster: "a"}, "", ""},
		"nor without the parent's": {trainJob, v1alpha1.Attempt{UID: "jobset", Cluster: "a"}, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: "vision"}, Spec: v1alpha1.MLRunSpec{Source: tc.source}}
			run.Status.WorkloadName = "pod-train-1"
			if got := kubectl.RemoveCopy(run, &tc.attempt, tc.context); got != tc.want {
				t.Errorf("got  %s\nwant %s", got, tc.want)
			}
		})
	}
}

func TestShellWord(t *testing.T) {
	for text, want := range map[string]string{"gke_p_l_c": "gke_p_l_c", "": "''", "a b": "'a b'", "$(x)": "'$(x)'", "it's": `'it'\''s'`, "é": "'é'"} {
		if got := kubectl.ShellWord(text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
