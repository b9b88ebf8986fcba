package v1alpha1

// Placement summarises what a worker's spoke reports about a copy's pods. The copy's JobSetReport on
// that worker has the details.
type Placement struct {
	// problem names the first problem with the copy's pods, such as PodsMisplaced or ImagePullFailed. Once
	// the copy has ended, it keeps its last value.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Problem Reason `json:"problem,omitempty"`

	// message names the Job with that problem, and gives the cause and the fix.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`

	// problems is how many problems the spoke reports in all.
	// +optional
	Problems int32 `json:"problems,omitempty"`

	// repairs is how often the spoke has deleted misplaced pods.
	// +optional
	Repairs int32 `json:"repairs,omitempty"`

	// domains are the topology domains, such as node pools, in which the copy's Jobs with exclusive
	// placement run or last ran. Only the first 8 distinct domains are listed.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=63
	// +listType=atomic
	// +optional
	Domains []string `json:"domains,omitempty"`
}

// PodFailure is how a pod failed.
type PodFailure struct {
	// pod is the pod's name.
	// +kubebuilder:validation:MaxLength=253
	Pod string `json:"pod"`

	// container names the container that failed. It is empty if the pod failed as a whole.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`

	// exitCode is that container's exit code.
	// +optional
	ExitCode int32 `json:"exitCode,omitempty"`

	// reason is the kubelet's reason for the failure, such as OOMKilled.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason string `json:"reason,omitempty"`
}
