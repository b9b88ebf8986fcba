package observe

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The limits of the MLRun's schema.
const (
	maxPodSets    = 16
	maxLabelValue = 63
)

// The node labels by which GKE names an accelerator's model.
const (
	gpuModelLabel = "cloud.google.com/gke-accelerator"
	tpuModelLabel = "cloud.google.com/gke-tpu-accelerator"
)

func podSets(jobs []jobset.ReplicatedJob) []v1alpha1.PodSet {
	var sets []v1alpha1.PodSet
	for i := range jobs {
		job := &jobs[i].Template.Spec
		parallelism := ptr.Deref(job.Parallelism, 1)
		pods := min(parallelism, ptr.Deref(job.Completions, parallelism))
		// Nothing has validated the template yet.
		sets = append(sets, podSet(jobs[i].Name, int64(max(jobs[i].Replicas, 0))*int64(max(pods, 0)), &job.Template.Spec))
	}
	if len(sets) <= maxPodSets {
		return sets
	}
	var others []v1alpha1.PodSet // So that the accelerators still add up.
	for _, set := range sets[maxPodSets/2:] {
		i := slices.IndexFunc(others, func(other v1alpha1.PodSet) bool { return other.Accelerator == set.Accelerator })
		if i < 0 {
			i, others = len(others), append(others, v1alpha1.PodSet{Name: "(others)", Accelerator: set.Accelerator})
		}
		others[i].Pods += set.Pods
	}
	return slices.Concat(sets[:maxPodSets/2], others[:min(len(others), maxPodSets/2)])
}

func podSet(name string, pods int64, pod *corev1.PodSpec) v1alpha1.PodSet {
	return v1alpha1.PodSet{Name: Clip(name, maxLabelValue), Pods: pods, Accelerator: accelerator(pod)}
}

func onlyModel(jobs []jobset.ReplicatedJob) (model string) {
	for i := range jobs {
		switch asked := accelerator(&jobs[i].Template.Spec.Template.Spec); {
		case asked.PerPod == 0:
		case asked.Type == "" || model != "" && asked.Type != model:
			return ""
		default:
			model = asked.Type
		}
	}
	return model
}

func accelerator(pod *corev1.PodSpec) v1alpha1.Accelerator {
	for _, kind := range []struct {
		resource   corev1.ResourceName
		modelLabel string
	}{{"google.com/tpu", tpuModelLabel}, {"nvidia.com/gpu", gpuModelLabel}, {"amd.com/gpu", gpuModelLabel}} {
		var count int64
		for i := range pod.Containers {
			// For these resources a limit implies an equal request, but only on a pod, not in a template.
			resources := &pod.Containers[i].Resources
			limit, request := resources.Limits[kind.resource], resources.Requests[kind.resource]
			count += max(limit.Value(), request.Value())
		}
		if count > 0 {
			return v1alpha1.Accelerator{Resource: string(kind.resource), Type: Clip(pod.NodeSelector[kind.modelLabel], maxLabelValue), PerPod: count}
		}
	}
	return v1alpha1.Accelerator{}
}
