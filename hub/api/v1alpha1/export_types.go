package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ExportFinalizer keeps an MLRun until its cloud runs are closed. A cloud run is the record of one
// attempt in Google's ML Diagnostics.
const ExportFinalizer = "runhub.dev/export"

// Annotations by which a job describes its runs in ML Diagnostics.
const (
	DisplayNameAnnotation = "runhub.dev/display-name"
	RunGroupAnnotation    = "runhub.dev/run-group"
	GCSPathAnnotation     = "runhub.dev/gcs-path"
)

// Diagnostics says how a job wants its cloud runs to appear in ML Diagnostics. The job sets these values
// by annotations, or by XManager Cloud's environment variables.
type Diagnostics struct {
	// displayName is the name that ML Diagnostics shows. The default is the job's name.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	DisplayName string `json:"displayName,omitempty"`

	// runGroup is the group to which the job's cloud runs belong. It is fixed at the first attempt. The
	// default is the MLRun's name.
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
	// CloudRunClaimed means that the hub is about to create the cloud run, or to adopt one that the workload
	// created.
	CloudRunClaimed CloudRunState = "Claimed"
	// CloudRunTracked means that the cloud run exists, and the hub will close it when the attempt ends.
	CloudRunTracked CloudRunState = "Tracked"
	// CloudRunClosed means that the cloud run is COMPLETED or FAILED.
	CloudRunClosed CloudRunState = "Closed"
	// CloudRunShared means that a later attempt has the same run ID, and owns the cloud run.
	CloudRunShared CloudRunState = "SharedRunID"
	// CloudRunNotFound means that the attempt has ended, and nobody created a cloud run for it.
	CloudRunNotFound CloudRunState = "NotFound"
	// CloudRunDeleted means that somebody deleted the cloud run. The hub does not create it again.
	CloudRunDeleted CloudRunState = "Deleted"
)

// Outcome is how an attempt ended, as told to ML Diagnostics.
type Outcome string

// The outcomes of an attempt. OutcomeFailed closes the cloud run as FAILED, and the others close it as
// COMPLETED.
const (
	OutcomeSucceeded  Outcome = "succeeded"
	OutcomeFailed     Outcome = "failed"
	OutcomeCancelled  Outcome = "cancelled"
	OutcomeSuperseded Outcome = "superseded"
)

// CloudRun is the record of one attempt in ML Diagnostics. The hub stores the cloud run's name before it
// creates or changes the cloud run, and closes it under that name even if the configuration has changed
// since.
type CloudRun struct {
	// state is Claimed, Tracked, Closed, SharedRunID, NotFound or Deleted. It is empty while the hub waits
	// for the workload to create its own cloud run.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	State CloudRunState `json:"state,omitempty"`

	// since is when the state was entered.
	// +optional
	Since *metav1.Time `json:"since,omitempty"`

	// project is the ID of the cloud run's project.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Project string `json:"project,omitempty"`

	// region is the cloud run's region.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Region string `json:"region,omitempty"`

	// id is the cloud run's ID. It equals the attempt's runID, unless the hub adopted a cloud run with
	// another ID.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	ID string `json:"id,omitempty"`

	// outcome is the result with which the cloud run was closed: succeeded, failed, cancelled or superseded.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Outcome Outcome `json:"outcome,omitempty"`

	// frozen is true if another client closed the cloud run with the wrong phase, and ML Diagnostics refused
	// the hub's correction.
	// +optional
	Frozen bool `json:"frozen,omitempty"`

	// reason says in one word why the export of this attempt is failing. It is empty otherwise.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Reason string `json:"reason,omitempty"`

	// message explains why the export is failing, and how to fix that.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Message string `json:"message,omitempty"`
}

// Unclosed reports whether the hub is responsible for the cloud run, and has yet to close it.
func (c *CloudRun) Unclosed() bool { return c.State == CloudRunClaimed || c.State == CloudRunTracked }
