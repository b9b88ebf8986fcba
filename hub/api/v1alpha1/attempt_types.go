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
	// EvidenceInferred means that only the manager's objects tell of the copy.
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
	// EndSuperseded means that the run is final, and another attempt stands for it.
	EndSuperseded EndReason = "Superseded"
)

// Attempt is one copy of the job that started, on one cluster.
type Attempt struct {
	// id tells the attempt from the run's others, and never changes. An attempt that an earlier
	// release recorded may have none.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	ID string `json:"id,omitempty"`

	// number is the attempt's place in the run's history, from 1. It is for people, and moves up if
	// an older attempt comes to light.
	Number int32 `json:"number"`

	// cluster is the MultiKueueCluster's name. It is empty for a local attempt, and for an inferred
	// one whose Workload is gone.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// local is true if the attempt ran on the manager.
	// +optional
	Local bool `json:"local,omitempty"`

	// identity is the cluster's name in Google Cloud, once known.
	// +optional
	Identity ClusterIdentity `json:"identity,omitzero"`

	// clusterUID is the UID of that cluster's kube-system namespace, if the hub could read it. While
	// Kueue counts on the copy, no other cluster's word ends the attempt.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ClusterUID types.UID `json:"clusterUID,omitempty"`

	// evidence is Watch if the hub saw the copy, Report if only the worker's spoke did, or Inferred
	// if only the manager's objects tell of it. An inferred attempt has no uid, createdAt or runID.
	// +kubebuilder:validation:MaxLength=63
	Evidence Evidence `json:"evidence"`

	// uid is the copy's UID. For a kind that is known only by its Workloads, the copy is the Workload.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// parentUID is the UID of the TrainJob that made the JobSet on that cluster, if one did.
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

	// admittedAt is when the manager admitted the Workload to this cluster. It is kept for an
	// inferred attempt, and after an eviction, to tell one admission from the next.
	// +optional
	AdmittedAt *metav1.Time `json:"admittedAt,omitempty"`

	// startedAt is when the copy first had pods. If the hub did not see that happen, it
	// is when the copy was unsuspended.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// readyAt is when all the pods that the copy needed were first ready. If neither the hub nor a
	// spoke saw that happen, it is an upper bound.
	// +optional
	ReadyAt *metav1.Time `json:"readyAt,omitempty"`

	// state is Starting, Running or Suspended: what the copy was doing when last seen. It is empty
	// once the attempt has ended.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	State AttemptState `json:"state,omitempty"`

	// pauses are the spans in which the copy was suspended, and so held nothing. Beyond 8, the
	// seventh grows to cover all but the latest.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Pauses []Pause `json:"pauses,omitempty"`

	// readinessUnknown is true if nothing reports whether the copy's pods are ready. It then counts as
	// running for as long as it is admitted.
	// +optional
	ReadinessUnknown bool `json:"readinessUnknown,omitempty"`

	// intervals divide the attempt's time, oldest first. As the list fills up, smaller changes are
	// left out.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Intervals []Interval `json:"intervals,omitempty"`

	// allocations are what the attempt's cluster gave it. In each interval it held as many of those
	// pods as it needed. The pod set "(unknown)" stands for those that had no room.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Allocations []Allocation `json:"allocations,omitempty"`

	// acceleratorType is the model that the attempt was given, if all its accelerators are of one.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	AcceleratorType string `json:"acceleratorType,omitempty"`

	// restarts is how often its controller restarted this copy or, for a JobSet, one of its Jobs.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// observedVersion is the copy's resourceVersion at the last change of state. It keeps a hub
	// with an older view from undoing that change.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ObservedVersion string `json:"observedVersion,omitempty"`

	// observedGeneration is the copy's generation up to which pauses accounts for its suspensions.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// displacedAt is since when the copy has been running although another attempt is current, or
	// the run is final.
	// +optional
	DisplacedAt *metav1.Time `json:"displacedAt,omitempty"`

	// stray is true once that has lasted 30 seconds.
	// +optional
	Stray bool `json:"stray,omitempty"`

	// endedAt is when the copy finished or was deleted. The attempt is open until then.
	// +optional
	EndedAt *metav1.Time `json:"endedAt,omitempty"`

	// endUnseen is true if the hub missed the end or heard of it late, and no spoke saw it. endedAt
	// is then only an upper bound.
	// +optional
	EndUnseen bool `json:"endUnseen,omitempty"`

	// lastSeenAt is the lower bound of an end that was unseen, if there is one.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`

	// endReason is Succeeded, Failed or Deleted. Once the run is final, every ended attempt but the
	// canonical one is Superseded.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	EndReason EndReason `json:"endReason,omitempty"`

	// result is the copy's own terminal condition, if it had one.
	// +optional
	Result Result `json:"result,omitzero"`

	// placement is where the copy's Jobs run and what is wrong with their pods. It needs a spoke.
	// +optional
	Placement Placement `json:"placement,omitzero"`

	// firstFailure is the first pod that failed by itself. It needs a spoke.
	// +optional
	FirstFailure PodFailure `json:"firstFailure,omitzero"`

	// interruptions are what stopped or restarted it, oldest first. An MLRun keeps the latest 5, and the
	// history has all.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Interruptions []Interruption `json:"interruptions,omitempty"`

	// trimmedInterruptions sums up the earlier ones.
	// +optional
	TrimmedInterruptions TrimmedInterruptions `json:"trimmedInterruptions,omitzero"`

	// export is the attempt's run in ML Diagnostics.
	// +optional
	Export CloudRun `json:"export,omitzero"`
}

// Key returns the attempt's ID or, if it has none, the one that it would be given now.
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

// LastInterruption returns nil if there was none.
func (a *Attempt) LastInterruption() *Interruption {
	if len(a.Interruptions) == 0 {
		return nil
	}
	return &a.Interruptions[len(a.Interruptions)-1]
}

// Place names the attempt's cluster for a person.
func (a *Attempt) Place() string {
	if a.Local {
		return "the manager"
	}
	return cmp.Or(a.Cluster, "an unknown worker")
}

// Pause is a span in which a copy was suspended.
type Pause struct {
	// from is when it began.
	From metav1.Time `json:"from"`

	// to is when the copy resumed. Without it, the pause lasts until the attempt ends.
	// +optional
	To *metav1.Time `json:"to,omitempty"`

	// partial is true if the copy ran for an unknown part of the span: nobody saw it being
	// suspended, or the span stands for several. Such a span can precede the attempt's startedAt.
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
