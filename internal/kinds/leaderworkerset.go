package kinds

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

type leaderWorkerSetSpec struct {
	Replicas *int32 `json:"replicas"`
	Template struct {
		Size *int32 `json:"size"`
	} `json:"leaderWorkerTemplate"`
}

type leaderWorkerSetStatus struct {
	Replicas int32 `json:"replicas"`
	Ready    int32 `json:"readyReplicas"`
}

// leaderWorkerSets have one Workload for each replica, and never finish.
func leaderWorkerSets() Kind {
	return adapt(Kind{
		GroupVersionKind: schema.GroupVersionKind{Group: "leaderworkerset.x-k8s.io", Version: "v1", Kind: "LeaderWorkerSet"},
		Traits:           model.Traits{Gated: true, HasRunID: true}, PodLabel: "leaderworkerset.sigs.k8s.io/name",
	}, func(set *object[leaderWorkerSetSpec, leaderWorkerSetStatus]) (found reading) {
		wanted, size := ptr.Deref(set.Spec.Replicas, 1), int64(ptr.Deref(set.Spec.Template.Size, 1))
		found.Active, found.Ready, found.Unready = set.Status.Replicas, set.Status.Ready, max(0, wanted-set.Status.Ready)
		// A rolling update has more replicas than the spec asks for. Kueue's names for the pod sets depend on whether
		// the leader has a template of its own, so the counts are given under both sets of names.
		replicas := int64(max(wanted, set.Status.Replicas))
		found.Pods = []v1alpha1.PodCount{podCount(string(kueue.DefaultPodSetName), replicas*size), podCount("leader", replicas), podCount("worker", replicas*(size-1))}
		found.FirstPods = found.Pods
		return found
	})
}
