package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SpokeStatus tells a hub that a spoke is at work on this cluster. The spoke keeps one in its own
// namespace, and nobody else writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=runhub,path=spokestatuses
// +kubebuilder:printcolumn:name="Version",type=string,JSONPath=`.version`
// +kubebuilder:printcolumn:name="Repair",type=string,JSONPath=`.repair`
// +kubebuilder:printcolumn:name="Valid until",type=string,JSONPath=`.validUntil`
type SpokeStatus struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// version is the spoke's version.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// repair is the value of the spoke's --repair flag.
	// +kubebuilder:validation:MaxLength=63
	Repair string `json:"repair"`

	// validUntil is when this status expires. A running spoke keeps extending it, so after this time a hub
	// treats the spoke as not running.
	ValidUntil metav1.Time `json:"validUntil"`

	// kinds lists the kinds of job that the spoke watches, and since when it has watched each without a
	// break. If kinds is absent, the spoke reports only JobSets, and a hub cannot assume that it has
	// reported all of them.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Kinds []WatchedKind `json:"kinds,omitempty"`

	// kindsValidUntil is the value that validUntil had when kinds was last written. A hub trusts kinds only
	// if the two are equal, because a spoke of an earlier release that takes over renews only validUntil.
	// +optional
	KindsValidUntil metav1.Time `json:"kindsValidUntil,omitzero"`

	// reportRetention is the value of the spoke's --report-retention flag. A hub uses it together with kinds
	// to decide whether a missing report proves that there was no copy.
	// +optional
	ReportRetention metav1.Duration `json:"reportRetention,omitzero"`
}

// WatchedKind is a kind of job whose copies the spoke watches and reports.
type WatchedKind struct {
	// kind is the kind's name. Workload stands for all the kinds that runhub follows only through their
	// Workloads, such as Pod.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// since is when the spoke began to watch the kind without a break.
	Since metav1.Time `json:"since"`
}

// SpokeStatusList is a list of SpokeStatuses.
//
// +kubebuilder:object:root=true
type SpokeStatusList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []SpokeStatus `json:"items"`
}
