package observe

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestPodSetsCountPodsThatRunAtOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		replicas                 int32
		parallelism, completions *int32
		want                     int64
	}{
		"one pod for each Job by default": {3, nil, nil, 3},
		"parallel":                        {3, new(int32(4)), nil, 12},
		"fewer completions":               {3, new(int32(4)), new(int32(2)), 6},
		"more completions":                {3, new(int32(4)), new(int32(100)), 12},
		"no replicas":                     {0, new(int32(4)), nil, 0},
		"beyond 32 bits":                  {1 << 20, new(int32(1 << 20)), nil, 1 << 40},
		"a template that no Job accepts":  {3, new(int32(-4)), nil, 0},
	} {
		t.Run(name, func(t *testing.T) {
			job := jobset.ReplicatedJob{Name: "w", Replicas: tc.replicas}
			job.Template.Spec.Parallelism, job.Template.Spec.Completions = tc.parallelism, tc.completions
			if diff := cmp.Diff([]v1alpha1.PodSet{{Name: "w", Pods: tc.want}}, podSets([]jobset.ReplicatedJob{job})); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestManyPodSetsFitTheSchemaAndStillAddUp(t *testing.T) {
	jobs := slices.Repeat([]jobset.ReplicatedJob{{Name: "w", Replicas: 2}}, 17)
	want := append(slices.Repeat([]v1alpha1.PodSet{{Name: "w", Pods: 2}}, 8), v1alpha1.PodSet{Name: "(others)", Pods: 18})
	if diff := cmp.Diff(want, podSets(jobs)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestOnlyModel(t *testing.T) {
	asking := func(model string) (job jobset.ReplicatedJob) {
		manifest := "{nodeSelector: {cloud.google.com/gke-accelerator: '" + model + "'}, containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]}"
		if err := yaml.UnmarshalStrict([]byte(manifest), &job.Template.Spec.Template.Spec); err != nil {
			t.Fatal(err)
		}
		return job
	}
	got := []string{
		onlyModel([]jobset.ReplicatedJob{asking("l4"), {}, asking("l4")}),
		onlyModel([]jobset.ReplicatedJob{asking("l4"), asking("h100")}),
		onlyModel([]jobset.ReplicatedJob{asking(""), asking("l4")}),
	}
	if diff := cmp.Diff([]string{"l4", "", ""}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTeamLabelsSurviveAmongMany(t *testing.T) {
	all := map[string]string{"team": "vision"}
	for i := range 70 {
		all[fmt.Sprint("a", i)] = "x"
	}
	if got := firstLabels(all, []string{"absent", "team"}); len(got) != maxLabels || got["team"] != "vision" {
		t.Errorf("got %v", got)
	}
}

func TestAccelerator(t *testing.T) {
	const models = "nodeSelector: {cloud.google.com/gke-accelerator: nvidia-l4, cloud.google.com/gke-tpu-accelerator: tpu-v6e-slice}\n"
	for name, tc := range map[string]struct {
		pod  string
		want v1alpha1.Accelerator
	}{
		"CPUs only": {pod: models + "containers: [{resources: {limits: {cpu: 4, nvidia.com/gpu: 0}}}]"},
		"TPUs as a limit": {
			models + "containers: [{resources: {limits: {google.com/tpu: 4}}}]",
			v1alpha1.Accelerator{Resource: "google.com/tpu", Type: "tpu-v6e-slice", PerPod: 4},
		},
		"GPUs in two containers": {
			models + "containers: [{resources: {limits: {nvidia.com/gpu: 2}, requests: {nvidia.com/gpu: 2}}}, {resources: {requests: {nvidia.com/gpu: 1}}}]",
			v1alpha1.Accelerator{Resource: "nvidia.com/gpu", Type: "nvidia-l4", PerPod: 3},
		},
		"no model named": {"containers: [{resources: {limits: {amd.com/gpu: 8}}}]", v1alpha1.Accelerator{Resource: "amd.com/gpu", PerPod: 8}},
	} {
		t.Run(name, func(t *testing.T) {
			var pod corev1.PodSpec
			if err := yaml.UnmarshalStrict([]byte(tc.pod), &pod); err != nil {
				t.Fatal(err)
			}
			if got := accelerator(&pod); got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}
