package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Condition types of a WorkerCluster.
const (
	// ConditionConnected is true while the hub watches the worker. Otherwise its reason says why not.
	ConditionConnected = "Connected"
	// ConditionIdentified is true if the hub knows the worker's name in Google Cloud. Its reason says where
	// the hub found that name.
	ConditionIdentified = "Identified"
	// ConditionSpokePresent is true while a spoke is at work on the worker. It keeps its last value
	// while the worker is not connected.
	ConditionSpokePresent = "SpokePresent"
)

// The reasons of ConditionSpokePresent.
const (
	// SpokePresent means that a spoke keeps renewing its SpokeStatus.
	SpokePresent = "Present"
	// SpokeNotInstalled means that the hub finds no SpokeStatus on the worker.
	SpokeNotInstalled = "NotInstalled"
	// SpokeNotRunning means that the SpokeStatus has expired.
	SpokeNotRunning = "NotRunning"
)

// WorkerCluster is the hub's view of the MultiKueueCluster of the same name. While it is not
// connected, the MLRuns on that worker may be stale. Only the hub writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=runhub
// +kubebuilder:printcolumn:name="Connected",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].reason`
// +kubebuilder:printcolumn:name="Project",type=string,JSONPath=`.status.identity.project`
// +kubebuilder:printcolumn:name="Location",type=string,JSONPath=`.status.identity.location`
// +kubebuilder:printcolumn:name="Cluster",type=string,JSONPath=`.status.identity.name`
// +kubebuilder:printcolumn:name="Spoke",type=string,JSONPath=`.status.spoke.version`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Route",type=string,JSONPath=`.status.route`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Connected")].message`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.status.identity.project`
// +kubebuilder:selectablefield:JSONPath=`.status.identity.location`
type WorkerCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// status is what the hub knows of the worker.
	// +kubebuilder:default={}
	// +optional
	Status WorkerClusterStatus `json:"status"`
}

// WorkerClusterStatus is what the hub knows of a worker.
type WorkerClusterStatus struct {
	// identity is the worker's name in Google Cloud. Without one, its attempts have no run ID.
	// +optional
	Identity ClusterIdentity `json:"identity,omitzero"`

	// clusterUID identifies the cluster that the hub last accepted as this worker, by the UID of its
	// kube-system namespace. The hub refuses any other worker that leads to the same cluster.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ClusterUID types.UID `json:"clusterUID,omitempty"`

	// route is how the hub reaches the worker: Config, DNSEndpoint, PublicIP, PrivateIP,
	// ConnectGateway, ClusterProfile or KueueSecret.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Route string `json:"route,omitempty"`

	// kueueSecret names the Secret that the MultiKueueCluster refers to. It lets the hub go on
	// following attempts after the MultiKueueCluster is deleted.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	KueueSecret string `json:"kueueSecret,omitempty"`

	// clusterProfile names the ClusterProfile that the MultiKueueCluster refers to. It lets the hub go on
	// following attempts after the MultiKueueCluster is deleted.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ClusterProfile string `json:"clusterProfile,omitempty"`

	// removed is true if the MultiKueueCluster has been deleted, and the hub keeps this WorkerCluster only
	// to follow the worker's unfinished copies.
	// +optional
	Removed bool `json:"removed,omitempty"`

	// spoke describes the spoke that runs on the worker, or that last ran there. The SpokePresent condition
	// says whether it is still running.
	// +optional
	Spoke Spoke `json:"spoke,omitzero"`

	// unwatchedKinds are the kinds that the worker serves, but that the hub cannot watch there.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	UnwatchedKinds []UnwatchedKind `json:"unwatchedKinds,omitempty"`

	// conditions are Connected, Identified and SpokePresent.
	// +kubebuilder:validation:MaxItems=16
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Spoke is what a worker's spoke says of itself.
type Spoke struct {
	// version is the spoke's version.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Version string `json:"version,omitempty"`

	// repair is the value of the spoke's --repair flag: safe or report.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Repair string `json:"repair,omitempty"`
}

// WorkerClusterList is a list of WorkerClusters.
//
// +kubebuilder:object:root=true
type WorkerClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkerCluster `json:"items"`
}
