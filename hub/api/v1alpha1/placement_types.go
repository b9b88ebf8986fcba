package v1alpha1

// Placement is what a worker's spoke says of a copy's pods. Its JobSetReport there has the rest.
type Placement struct {
	// problem is one word on the first thing that is wrong, or was when the copy ended, such as
	// PodsMisplaced or ImagePullFailed.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Problem Reason `json:"problem,omitempty"`

	// message names the Job with that problem, and gives the cause and the fix.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`

	// problems is how many there are.
	// +optional
	Problems int32 `json:"problems,omitempty"`

	// repairs is how often the spoke has deleted misplaced pods.
	// +optional
	Repairs int32 `json:"repairs,omitempty"`

	// domains are the first 8 distinct ones in which Jobs with exclusive placement run, or last ran.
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

	// container is the one that failed. It is empty if the pod failed as a whole.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`

	// exitCode is that container's.
	// +optional
	ExitCode int32 `json:"exitCode,omitempty"`

	// reason is the kubelet's word for it, such as OOMKilled.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason string `json:"reason,omitempty"`
}
