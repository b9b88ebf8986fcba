package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// The limits on how much of a log a Tail holds.
const (
	MaxTailLines = 200
	MaxTailBytes = 16 << 10
)

// The labels of a LogTail. It also carries MultiKueue's origin label.
const (
	TailNamespaceLabel = "runhub.dev/namespace"
	TailCopyLabel      = "runhub.dev/copy-uid"
)

// LogTail holds the end of one container's log, so that a hub can store it in the history. It is
// cluster-scoped, so no role in a namespace can read or forge one. Only the spoke writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:printcolumn:name="Namespace",type=string,JSONPath=`.copy.namespace`
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.tail.pod`
// +kubebuilder:printcolumn:name="Occasion",type=string,JSONPath=`.tail.occasion`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type LogTail struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// copy is the job that the pod belonged to.
	Copy CopyReference `json:"copy"`

	// tail holds the last lines of the log, and says which container wrote them.
	Tail Tail `json:"tail"`
}

// CopyReference identifies a job on this cluster, as its JobSetReport does.
type CopyReference struct {
	// apiGroup is the job's API group.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	APIGroup string `json:"apiGroup,omitempty"`

	// kind is the job's kind.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// namespace is the job's namespace.
	// +kubebuilder:validation:MaxLength=63
	Namespace string `json:"namespace"`

	// name is the job's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// uid is the job's UID.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`
}

// Occasion is why a tail was kept.
type Occasion string

const (
	// OccasionFailed means that the container failed, or that its pod was disrupted.
	OccasionFailed Occasion = "Failed"
	// OccasionSucceeded means that the job's leading pod succeeded. That is the pod whose log represents the
	// whole job.
	OccasionSucceeded Occasion = "Succeeded"
	// OccasionStopped means that a job's leading pod was told to stop, as in an eviction.
	OccasionStopped Occasion = "Stopped"
)

// Tail is the last lines that a container wrote in one execution, from its start until it stopped.
type Tail struct {
	// pod is the pod's name.
	// +kubebuilder:validation:MaxLength=253
	Pod string `json:"pod"`

	// container is the container's name.
	// +kubebuilder:validation:MaxLength=63
	Container string `json:"container"`

	// occasion is why the spoke kept the tail: Failed, Succeeded or Stopped.
	// +kubebuilder:validation:MaxLength=63
	Occasion Occasion `json:"occasion"`

	// interruption is the id of the interruption that the container's failure belongs to.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Interruption string `json:"interruption,omitempty"`

	// at is when the container ended, or was told to stop.
	At metav1.Time `json:"at"`

	// text is the last 200 lines, or the last 16 KiB if that is less.
	// +kubebuilder:validation:MaxLength=16384
	// +optional
	Text string `json:"text,omitempty"`

	// missed says why the log could not be read, if it could not.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Missed string `json:"missed,omitempty"`
}

// LogTailList is a list of LogTails.
//
// +kubebuilder:object:root=true
type LogTailList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []LogTail `json:"items"`
}
