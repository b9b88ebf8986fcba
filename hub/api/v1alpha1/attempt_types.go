package v1alpha1

import (
	"cmp"
	"crypto/sha256"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Evidence is how the hub knows of an attempt.
type Evidence string

const (
	// EvidenceWatch means that the hub saw the copy itself.
	EvidenceWatch Evidence = "Watch"
	// EvidenceReport means that the worker's spoke saw the copy, and the hub did not.
	EvidenceReport Evidence = "Report"
	// EvidenceInferred means that nobody saw the copy, and the hub inferred it from the manager's objects.
	EvidenceInferred Evidence = "Inferred"
)

// AttemptState is what an open attempt's copy was doing when last seen.
type AttemptState string

// The states of an open attempt.
const (
	AttemptStarting  AttemptState = "Starting"
	AttemptRunning   AttemptState = "Running"
	AttemptSuspended AttemptState = "Suspended"
)

// EndReason is how an attempt ended.
type EndReason string

const (
	// EndSucceeded means that the copy completed.
	EndSucceeded EndReason = "Succeeded"
	// EndFailed means that the copy failed.
	EndFailed EndReason = "Failed"
	// EndDeleted means that the copy was removed without a known result.
	EndDeleted EndReason = "Deleted"
	// EndSuperseded means that the run has ended, and another attempt is the canonical one.
	EndSuperseded EndReason = "Superseded"
)

// Attempt is one copy of the job that started, on one cluster.
type Attempt struct {
	// id identifies the attempt within its run, and never changes. An attempt that an earlier release
	// recorded may have no id.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	ID string `json:"id,omitempty"`

	// number is the attempt's position in the run, counted from 1. It increases if the hub later finds an
	// older attempt, so scripts should use id.
	Number int32 `json:"number"`

	// cluster names the MultiKueueCluster on which the attempt ran. It is empty if the attempt ran on the
	// manager, or if it was inferred and its Workload is gone.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// local is true if the attempt ran on the manager.
	// +optional
	Local bool `json:"local,omitempty"`

	// identity is the cluster's name in Google Cloud, once known.
	// +optional
	Identity ClusterIdentity `json:"identity,omitzero"`

	// clusterUID is the UID of the kube-system namespace of the attempt's cluster, if the hub could read it.
	// If the worker's name comes to lead to a cluster with another UID, the copy's absence there does not
	// end the attempt until Kueue gives up on the copy.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ClusterUID types.UID `json:"clusterUID,omitempty"`

	// evidence says how the hub knows of the attempt. It is Watch if the hub saw the copy, Report if only
	// the worker's spoke did, or Inferred if the hub deduced it from the manager's objects. An inferred
	// attempt has no uid, createdAt or runID.
	// +kubebuilder:validation:MaxLength=63
	Evidence Evidence `json:"evidence"`

	// uid is the copy's UID. For a kind that runhub follows only through its Workloads, such as Pod, it is
	// the UID of the Workload.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// parentUID is set if the copy is a JobSet that a TrainJob created. It is the UID of that TrainJob on
	// the attempt's cluster.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ParentUID types.UID `json:"parentUID,omitempty"`

	// runID is the ID that the ML Diagnostics SDK derives in this copy's pods.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	RunID string `json:"runID,omitempty"`

	// createdAt is the copy's creationTimestamp.
	// +optional
	CreatedAt *metav1.Time `json:"createdAt,omitempty"`

	// admittedAt is when the manager admitted the Workload to this cluster. The hub uses it to match
	// attempts with admissions, and sets it only for an inferred attempt or after an eviction.
	// +optional
	AdmittedAt *metav1.Time `json:"admittedAt,omitempty"`

	// startedAt is when the copy first had pods. If the hub did not see that happen, it
	// is when the copy was unsuspended.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// readyAt is when all the pods that the copy needed were first ready. If neither the hub nor a spoke saw
	// that happen, the pods may have been ready earlier.
	// +optional
	ReadyAt *metav1.Time `json:"readyAt,omitempty"`

	// state is Starting, Running or Suspended: what the copy was doing when last seen. It is empty
	// once the attempt has ended.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	State AttemptState `json:"state,omitempty"`

	// pauses are the periods in which the copy was suspended, and so held no resources. If there are more
	// than 8, the seventh entry merges all pauses from the seventh to the last but one.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Pauses []Pause `json:"pauses,omitempty"`

	// readinessUnknown is true if nothing reports whether the copy's pods are ready. The copy then counts as
	// running for as long as it is admitted.
	// +optional
	ReadinessUnknown bool `json:"readinessUnknown,omitempty"`

	// intervals divide the attempt's time by what the copy was doing and how many pods it needed, oldest
	// first. As the list fills up, smaller changes are left out.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Intervals []Interval `json:"intervals,omitempty"`

	// allocations are the pods and resources that the cluster granted to the copy. In each interval, the
	// attempt held only as many of those pods as it needed. If the list is full, an entry with the pod set
	// "(unknown)" stands for all further allocations.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Allocations []Allocation `json:"allocations,omitempty"`

	// acceleratorType is the model of the attempt's accelerators, if they are all of the same model.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	AcceleratorType string `json:"acceleratorType,omitempty"`

	// restarts is how often the job's controller restarted this copy or, for a JobSet, one of its Jobs.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// observedVersion is the copy's resourceVersion when state last changed. It keeps a hub that has an
	// older version of the copy from undoing that change.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ObservedVersion string `json:"observedVersion,omitempty"`

	// observedGeneration is the latest generation of the copy that the hub has taken into account in pauses.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// displacedAt is set while the copy keeps running although another attempt is canonical, or the run has
	// ended. It is the time at which that began.
	// +optional
	DisplacedAt *metav1.Time `json:"displacedAt,omitempty"`

	// stray is true once the copy has kept running for 30 seconds after displacedAt. A stray holds resources
	// although nobody waits for its result.
	// +optional
	Stray bool `json:"stray,omitempty"`

	// endedAt is when the copy finished or was deleted. The attempt is open until then.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// endUnseen is true if the hub missed the attempt's end or heard of it late, and no spoke saw it. The
	// attempt may then have ended before endedAt.
	// +optional
	EndUnseen bool `json:"endUnseen,omitempty"`

	// lastSeenAt is the earliest time at which the attempt can have ended. It is set only if endUnseen is
	// true, and such a time is known.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`

	// endReason is Succeeded, Failed or Deleted. Once the run has ended, it is Superseded for every ended
	// attempt except the canonical one.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	EndReason EndReason `json:"endReason,omitempty"`

	// result is the copy's own terminal condition, if it had one.
	// +optional
	Result Result `json:"result,omitzero"`

	// placement says where the copy's Jobs run and what is wrong with their pods. It is set only if the
	// worker has a spoke.
	// +optional
	Placement Placement `json:"placement,omitzero"`

	// firstFailure is the first pod that failed by itself, and not because of an eviction or a lost node. It
	// is set only if the worker has a spoke.
	// +optional
	FirstFailure PodFailure `json:"firstFailure,omitzero"`

	// interruptions are the events that stopped or restarted the attempt, oldest first. An MLRun keeps the
	// latest 5, and the hub's history keeps up to 1,000.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Interruptions []Interruption `json:"interruptions,omitempty"`

	// trimmedInterruptions sums up the older interruptions that were dropped from the list.
	// +optional
	TrimmedInterruptions TrimmedInterruptions `json:"trimmedInterruptions,omitzero"`

	// export describes the attempt's cloud run, which is its record in Google's ML Diagnostics.
	// +optional
	Export CloudRun `json:"export,omitzero"`
}

// Key returns the attempt's ID. If the attempt has none, Key derives one from the copy's UID, or else
// from the cluster and the time of admission.
func (a *Attempt) Key() string {
	if a.ID != "" {
		return a.ID
	}
	identity := string(a.UID)
	if identity == "" {
		identity = fmt.Sprint(a.Cluster, "/", cmp.Or(a.AdmittedAt, &metav1.Time{}).Unix())
	}
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(identity)))
}

// Open reports whether the attempt has not ended.
func (a *Attempt) Open() bool { return a.EndedAt == nil }

// LastInterruption returns the attempt's latest interruption, or nil if there was none.
func (a *Attempt) LastInterruption() *Interruption {
	if len(a.Interruptions) == 0 {
		return nil
	}
	return &a.Interruptions[len(a.Interruptions)-1]
}

// Place returns the name of the attempt's cluster, for use in a message.
func (a *Attempt) Place() string {
	if a.Local {
		return "the manager"
	}
	return cmp.Or(a.Cluster, "an unknown worker")
}

// Pause is a span in which a copy was suspended.
type Pause struct {
	// from is when the pause began.
	From metav1.Time `json:"from"`

	// to is when the copy resumed. Without it, the pause lasts until the attempt ends.
	// +optional
	To *metav1.Time `json:"to,omitempty"`

	// partial is true if the copy ran for an unknown part of the pause. That happens if nobody saw when the
	// copy was suspended, or if the entry merges several pauses. A partial pause can begin before the
	// attempt's startedAt.
	// +optional
	Partial bool `json:"partial,omitempty"`
}

// Result is a job's terminal condition.
type Result struct {
	// phase is Succeeded or Failed.
	// +kubebuilder:validation:MaxLength=63
	Phase Phase `json:"phase"`

	// reason is the condition's reason.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// message is the start of the condition's message.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`
}

// ClusterIdentity is a cluster's name in Google Cloud.
type ClusterIdentity struct {
	// project is the ID of the cluster's project.
	// +kubebuilder:validation:MaxLength=128
	Project string `json:"project"`

	// location is the cluster's region or zone.
	// +kubebuilder:validation:MaxLength=63
	Location string `json:"location"`

	// name is the cluster's own name, which may differ from its MultiKueueCluster's.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}

// Known reports whether the identity is set.
func (i ClusterIdentity) Known() bool { return i != ClusterIdentity{} }
