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

	// version is the spoke's.
	// +kubebuilder:validation:MaxLength=128
	Version string `json:"version"`

	// repair is the value of its --repair flag.
	// +kubebuilder:validation:MaxLength=63
	Repair string `json:"repair"`

	// validUntil is when to take the spoke for gone, unless it has moved this on.
	ValidUntil metav1.Time `json:"validUntil"`

	// kinds has, for each kind of job, since when the spoke has watched it without a break. A spoke
	// that leaves this out reports only JobSets, and vouches for none.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Kinds []WatchedKind `json:"kinds,omitempty"`

	// kindsValidUntil is validUntil as of the write that set kinds. An earlier release that takes over
	// renews only validUntil.
	// +optional
	KindsValidUntil metav1.Time `json:"kindsValidUntil,omitzero"`

	// reportRetention is the value of its --report-retention flag. With kinds, it tells
	// when the lack of a report proves that there was no copy.
	// +optional
	ReportRetention metav1.Duration `json:"reportRetention,omitzero"`
}

// WatchedKind is a kind of which the spoke would report a copy.
type WatchedKind struct {
	// kind is the kind's name. Workload stands for all that are known only by their Workloads.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// since is since when.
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
