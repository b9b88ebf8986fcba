package logs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	kueueconstants "sigs.k8s.io/kueue/pkg/constants"
	podconstants "sigs.k8s.io/kueue/pkg/controller/jobs/pod/constants"

	"runhub.dev/runhub/internal/kinds"
)

// listPods returns the copy's pods, by name. Without a selector in the options, it uses the kind's.
func (c *Copy) listPods(ctx context.Context, options metav1.ListOptions) ([]corev1.Pod, error) {
	kind := kinds.Of(c.run).Child()
	// Kueue puts this label on the pods of any kind as it admits them (jobframework/reconciler.go, getPodSetsInfoFromStatus).
	selector := kueueconstants.PodSetLabel
	if kind.PodLabel != "" {
		selector = labels.Set{kind.PodLabel: c.run.Spec.Source.Name}.String()
	}
	options.LabelSelector = cmp.Or(options.LabelSelector, selector)
	list, err := c.pods().List(ctx, options)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(list.Items, func(a, b corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !c.owns(kind, &pod) }), nil
}

// owns reports whether a pod that has the right label is this copy's.
func (c *Copy) owns(kind kinds.Kind, pod *corev1.Pod) bool {
	if kind.PodLabel == "" {
		workload := cmp.Or(c.run.Status.WorkloadName, c.run.Spec.Source.Name)
		// A group's Workload has the group's name. Kueue notes the Workload only with its gate TopologyAwareScheduling.
		notes := []string{pod.Annotations[kueue.WorkloadAnnotation], pod.Labels[podconstants.GroupNameLabel], pod.Annotations[podconstants.GroupNameAnnotation]}
		return slices.Contains(notes, workload) || kind.GroupKind() == schema.GroupKind{Kind: "Pod"} && pod.Name == c.run.Spec.Source.Name
	}
	if uid, labelled := pod.Labels[kind.PodUIDLabel]; labelled {
		return types.UID(uid) == c.attempt.UID
	}
	// An earlier copy's pods have the same label, and so have those of a TFJob that is named as a PyTorchJob is.
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || owner.UID == c.attempt.UID || kinds.For(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()).PodLabel != kind.PodLabel
}
