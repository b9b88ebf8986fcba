package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ExportFinalizer keeps an MLRun until its runs in ML Diagnostics are closed.
const ExportFinalizer = "runhub.dev/export"

// Annotations by which a job describes its runs in ML Diagnostics.
const (
	DisplayNameAnnotation = "runhub.dev/display-name"
	RunGroupAnnotation    = "runhub.dev/run-group"
	GCSPathAnnotation     = "runhub.dev/gcs-path"
)

// Diagnostics is what a job asks for in ML Diagnostics, by annotations or by XManager Cloud's
// environment variables.
type Diagnostics struct {
	// displayName is the name to show. The default is the job's.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DisplayName string `json:"displayName,omitempty"`

	// runGroup is the group of its runs, fixed at the first attempt. The default is the MLRun's name.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	RunGroup string `json:"runGroup,omitempty"`

	// gcsPath is where the workload writes its profiles.
	// +kubebuilder:validation:MaxLength=1100
	// +optional
	GCSPath string `json:"gcsPath,omitempty"`
}

// CloudRunState is how far the export of an attempt has come.
type CloudRunState string

const (
	// CloudRunClaimed means that the hub is about to create or adopt the run.
	CloudRunClaimed CloudRunState = "Claimed"
	// CloudRunTracked means that the run exists, and the hub will close it when the attempt ends.
	CloudRunTracked CloudRunState = "Tracked"
	// CloudRunClosed means that the run is COMPLETED or FAILED.
	CloudRunClosed CloudRunState = "Closed"
	// CloudRunShared means that a later attempt has the same run ID, and owns the run.
	CloudRunShared CloudRunState = "SharedRunID"
	// CloudRunNotFound means that the attempt has ended, and nobody made a run for it.
	CloudRunNotFound CloudRunState = "NotFound"
	// CloudRunDeleted means that somebody deleted the run. It is not made again.
	CloudRunDeleted CloudRunState = "Deleted"
)

// Outcome is how an attempt ended, as told to ML Diagnostics.
type Outcome string

// The outcomes. All but OutcomeFailed close a run as COMPLETED.
const (
	OutcomeSucceeded  Outcome = "succeeded"
	OutcomeFailed     Outcome = "failed"
	OutcomeCancelled  Outcome = "cancelled"
	OutcomeSuperseded Outcome = "superseded"
)

// CloudRun is an attempt's run in ML Diagnostics. Its name is stored before the run is touched, and
// the run is closed under that name, whatever the configuration says by then.
type CloudRun struct {
	// state is Claimed, Tracked, Closed, SharedRunID, NotFound or Deleted. It is empty while the hub
	// waits for the workload to make its own run.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	State CloudRunState `json:"state,omitempty"`

	// since is when the state was entered.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// project is the ID of the run's project.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Project string `json:"project,omitempty"`

	// region is the run's region.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Region string `json:"region,omitempty"`

	// id is the run's ID. It is the attempt's runID, unless a run with another ID was adopted.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	ID string `json:"id,omitempty"`

	// outcome is succeeded, failed, cancelled or superseded: what the run was closed for.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`

	// frozen is true if another producer closed the run with the wrong phase, and the service
	// refused the correction.
	// +optional
	Frozen bool `json:"frozen,omitempty"`

	// reason is one word on why the export of this attempt fails, while it does.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Reason string `json:"reason,omitempty"`

	// message gives the cause and the fix.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`
}

// Unclosed reports whether the hub has taken on the run, and has yet to close it.
func (c *CloudRun) Unclosed() bool { return c.State == CloudRunClaimed || c.State == CloudRunTracked }
