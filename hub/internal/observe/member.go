package observe

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
)

// Member is a MultiKueueCluster of either API version, with its labels.
type Member struct {
	metav1.ObjectMeta
	// Secret names its kubeconfig in Kueue's namespace. It is empty if Kueue connects some other way.
	Secret string
	// Profile names its ClusterProfile there, if it has one.
	Profile string
}

func memberV1beta2(cluster *kueue.MultiKueueCluster) *Member {
	reduced := member(&cluster.ObjectMeta)
	if source := cluster.Spec.ClusterSource.KubeConfig; source != nil && source.LocationType == kueue.SecretLocationType {
		reduced.Secret = source.Location
	}
	if profile := cluster.Spec.ClusterSource.ClusterProfileRef; profile != nil {
		reduced.Profile = profile.Name
	}
	return reduced
}

func memberV1beta1(cluster *kueuev1beta1.MultiKueueCluster) *Member {
	reduced := member(&cluster.ObjectMeta)
	if source := cluster.Spec.KubeConfig; source.LocationType == kueuev1beta1.SecretLocationType {
		reduced.Secret = source.Location
	}
	if profile := cluster.Spec.ClusterProfileRef; profile != nil {
		reduced.Profile = profile.Name
	}
	return reduced
}

func member(m *metav1.ObjectMeta) *Member {
	reduced := &Member{ObjectMeta: identity(m)}
	reduced.Labels = m.Labels
	return reduced
}
