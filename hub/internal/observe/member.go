// Package observe reduces the objects that only the hub reads: MultiKueueClusters, and what a spoke writes.
package observe

import (
	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// Member is a MultiKueueCluster of either API version, with its labels.
type Member struct {
	metav1.ObjectMeta
	// Secret names its kubeconfig in Kueue's namespace. It is empty if Kueue connects some other way.
	Secret string
	// Profile names the worker's ClusterProfile in Kueue's namespace, if it has one.
	Profile string
}

type multiKueueCluster struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		kueue.ClusterSource `json:",inline"`     // As v1beta1 has it.
		Source              *kueue.ClusterSource `json:"clusterSource"`
	} `json:"spec"`
}

// Members is the watch of the manager's MultiKueueClusters.
func Members() watch.Kind {
	return watch.Reducing("MultiKueueCluster", kueue.GroupVersion.WithResource("multikueueclusters"), func(cluster *multiKueueCluster) *Member {
		member, source := &Member{ObjectMeta: model.Identity(&cluster.ObjectMeta)}, ptr.Deref(cluster.Spec.Source, cluster.Spec.ClusterSource)
		member.Labels = cluster.Labels
		if source.KubeConfig != nil && source.KubeConfig.LocationType == kueue.SecretLocationType {
			member.Secret = source.KubeConfig.Location
		}
		if source.ClusterProfileRef != nil {
			member.Profile = source.ClusterProfileRef.Name
		}
		return member
	})
}

// GetObjectKind implements runtime.Object.
func (*Member) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (m *Member) DeepCopyObject() runtime.Object { return clone.Clone(m) }
