package kinds

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/kueue/pkg/constants"
	podconstants "sigs.k8s.io/kueue/pkg/controller/jobs/pod/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// PodSelector returns a label selector for the pods of a run's copies. It may match other pods too, which OwnsPod rules out.
func PodSelector(run *v1alpha1.MLRun) string {
	if label := Of(run).Child().PodLabel; label != "" {
		return labels.Set{label: run.Spec.Source.Name}.String()
	}
	// Kueue puts this label on the pods of any kind as it admits them (jobframework/reconciler.go, getPodSetsInfoFromStatus).
	return constants.PodSetLabel
}

// OwnsPod reports whether a pod in the run's namespace belongs to the given attempt.
func OwnsPod(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, pod *corev1.Pod) bool {
	kind, name := Of(run).Child(), run.Spec.Source.Name
	if kind.PodLabel == "" {
		return WorkloadOfPod(pod) == cmp.Or(run.Status.WorkloadName, name) || kind.GroupKind() == schema.GroupKind{Kind: "Pod"} && pod.Name == name
	}
	if pod.Labels[kind.PodLabel] != name {
		return false
	}
	if uid, labelled := pod.Labels[kind.PodUIDLabel]; labelled {
		return types.UID(uid) == attempt.UID
	}
	// The pods of an earlier copy have the same label, and so do the pods of a TFJob and a PyTorchJob with the same name.
	owner := ownerOf(metav1.GetControllerOfNoCopy(pod))
	return owner.UID == "" || owner.UID == attempt.UID || For(owner.Kind).PodLabel != kind.PodLabel
}

// WorkloadOfPod returns the name of a pod's Workload, or "" if the pod does not tell. Kueue notes the name on pods only
// with its feature gate TopologyAwareScheduling, but a pod group's Workload has the group's name.
func WorkloadOfPod(pod *corev1.Pod) string {
	return cmp.Or(pod.Annotations[kueue.WorkloadAnnotation], pod.Labels[podconstants.GroupNameLabel], pod.Annotations[podconstants.GroupNameAnnotation])
}

// LeadsJob reports whether a pod is the first of its role, which by convention logs for the whole job.
func LeadsJob(pod *corev1.Pod) bool {
	indexes := []string{
		pod.Annotations[batchv1.JobCompletionIndexAnnotation], pod.Labels[jobset.JobIndexKey], pod.Labels[appsv1.PodIndexLabel],
		pod.Labels["training.kubeflow.org/replica-index"], pod.Labels["leaderworkerset.sigs.k8s.io/worker-index"],
	}
	return pod.Labels["ray.io/node-type"] != "worker" && !slices.ContainsFunc(indexes, func(index string) bool { return index != "" && index != "0" })
}
