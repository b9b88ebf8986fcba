package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
)

// RepairAnnotation on a JobSet overrides how the spoke repairs it.
const RepairAnnotation = "runhub.dev/repair"

// The values of RepairAnnotation.
const (
	// RepairAlways repairs even if that may fail the Job.
	RepairAlways = "always"
	// RepairReport deletes none of the JobSet's pods.
	RepairReport = "report"
)

// JobSetNameLabel holds the JobSet's name, cut to 63 characters. A report also carries its JobSet's
// MultiKueue origin label, if that has one.
const JobSetNameLabel = "runhub.dev/jobset-name"

// JobSetReport is what the spoke saw of one job on this cluster: a JobSet, or a copy of any kind that
// MultiKueue sent. It is named after the job's UID, and outlives it. Only the spoke writes it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:categories=runhub
// +kubebuilder:printcolumn:name="JobSet",type=string,JSONPath=`.spec.name`
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.result.phase`
// +kubebuilder:printcolumn:name="Problem",type=string,JSONPath=`.status.problems[0].reason`
// +kubebuilder:printcolumn:name="Repairs",type=integer,JSONPath=`.status.totals.repairs`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.spec.createdAt`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.problems[0].message`,priority=1
// +kubebuilder:selectablefield:JSONPath=`.spec.name`
type JobSetReport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec identifies the JobSet.
	Spec JobSetReportSpec `json:"spec"`

	// status is what became of it. It is no subresource, so that one write records a job that
	// is gone already.
	// +optional
	Status JobSetReportStatus `json:"status"`
}

// JobSetReportSpec identifies a job in the report's namespace.
type JobSetReportSpec struct {
	// apiGroup is the job's API group.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	APIGroup string `json:"apiGroup,omitempty"`

	// kind is the job's kind. Without it, the job is a JobSet.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Kind string `json:"kind,omitempty"`

	// name is the job's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// uid is the job's UID. For a kind that is known only by its Workloads, it is the Workload's.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`

	// createdAt is the job's creationTimestamp.
	CreatedAt metav1.Time `json:"createdAt"`

	// origin is the MultiKueue manager that sent it or its parent, such as a TrainJob, if one did.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Origin string `json:"origin,omitempty"`

	// originUID is the UID of its original, if MultiKueue has noted that on the copy.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	OriginUID types.UID `json:"originUID,omitempty"`

	// prebuiltWorkload names the Workload that it was made for.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	PrebuiltWorkload string `json:"prebuiltWorkload,omitempty"`

	// controlled is true if another object on this cluster made it, and passed on its origin.
	// +optional
	Controlled bool `json:"controlled,omitempty"`

	// queue is the LocalQueue of a job that MultiKueue sent. With the fields below, it lets a hub
	// record a run whose original it never saw.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Queue string `json:"queue,omitempty"`

	// labels are the first 64 that such a job came with.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// checkpointInterval is the value of its annotation runhub.dev/checkpoint-interval.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	CheckpointInterval string `json:"checkpointInterval,omitempty"`

	// diagnostics is what it asks for in ML Diagnostics.
	// +optional
	Diagnostics hub.Diagnostics `json:"diagnostics,omitzero"`
}

// JobSetReportStatus is what became of a JobSet.
type JobSetReportStatus struct {
	// startedAt is when it first had pods. If the spoke did not see that happen, it is when
	// the job was unsuspended.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// readyAt is when all the pods that it needed were first ready. If the spoke did not see that
	// happen, it is an upper bound.
	// +optional
	ReadyAt *metav1.Time `json:"readyAt,omitempty"`

	// readinessUnknown is true if nothing reports whether its pods are ready.
	// +optional
	ReadinessUnknown bool `json:"readinessUnknown,omitempty"`

	// intervals divide its time, as on an MLRun's attempt.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Intervals []hub.Interval `json:"intervals,omitempty"`

	// allocations are what this cluster gave it, likewise.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Allocations []hub.Allocation `json:"allocations,omitempty"`

	// suspendChanges are the latest 16 times that it was suspended or resumed, oldest first.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	SuspendChanges []SuspendChange `json:"suspendChanges,omitempty"`

	// restarts is how often its controller restarted it or, for a JobSet, one of its Jobs.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// result is its terminal condition, if it had one.
	// +optional
	Result Result `json:"result,omitzero"`

	// deletedAt is when it was deleted.
	// +optional
	DeletedAt *metav1.Time `json:"deletedAt,omitempty"`

	// deletionUnseen is true if the spoke missed the deletion, or heard of it late. deletedAt is then
	// only an upper bound, and there may have been a result.
	// +optional
	DeletionUnseen bool `json:"deletionUnseen,omitempty"`

	// lastSeenAt is the lower bound of a deletion that was unseen, if the spoke has one.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`

	// firstFailure is the first pod that failed by itself.
	// +optional
	FirstFailure PodFailure `json:"firstFailure,omitzero"`

	// interruptions are the latest 32 that its pods and their nodes showed, oldest first.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Interruptions []hub.Interruption `json:"interruptions,omitempty"`

	// evictions are the latest 8 of its Workloads on this cluster, oldest first.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Evictions []Eviction `json:"evictions,omitempty"`

	// nodes are the first 1,024 on which a job that MultiKueue sent had pods.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Nodes []NodeUse `json:"nodes,omitempty"`

	// domains say where the Jobs with exclusive placement run, or last ran: the first 100 by name.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Domains []JobDomain `json:"domains,omitempty"`

	// problems are what is wrong now, or was when the job ended: the first 10, violations first.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Problems []Problem `json:"problems,omitempty"`

	// repairs are the latest 10, oldest first.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Repairs []Repair `json:"repairs,omitempty"`

	// totals count what the lists may leave out.
	// +optional
	Totals Totals `json:"totals"`
}

// SuspendChange is one value of a job's Suspended condition.
type SuspendChange struct {
	// suspended is false if the job was resumed, or was created that way.
	// +optional
	Suspended bool `json:"suspended,omitempty"`

	// at is the condition's time.
	At metav1.Time `json:"at"`

	// generation is that of the spec which it followed. If it is more than one above the last,
	// changes in between may have been missed.
	Generation int64 `json:"generation"`
}

// Eviction is one value of a Workload's Evicted condition.
type Eviction struct {
	// at is the condition's time.
	At metav1.Time `json:"at"`

	// reason is the condition's reason.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	Reason hub.Reason `json:"reason"`

	// message is the start of the condition's message.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`
}

// MaxNodes is how many a report lists.
const MaxNodes = 1024

// NodeUse is the time in which a job had pods on one node.
type NodeUse struct {
	// name is the node's.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// from is when the first of them was bound.
	From metav1.Time `json:"from"`

	// until is when the last was found gone. Without it, the job kept the node to its end.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// ResultPhase is how a job finished.
type ResultPhase string

// The results of a JobSet.
const (
	Succeeded ResultPhase = "Succeeded"
	Failed    ResultPhase = "Failed"
)

// Result is a job's terminal condition.
type Result struct {
	// phase is Succeeded or Failed.
	// +kubebuilder:validation:MaxLength=63
	Phase ResultPhase `json:"phase"`

	// reason is the condition's reason.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason string `json:"reason,omitempty"`

	// message is the start of the condition's message.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`

	// at is the condition's time.
	At metav1.Time `json:"at"`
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

	// at is when it failed.
	At metav1.Time `json:"at"`
}

// JobDomain is where one Job runs.
type JobDomain struct {
	// job is the Job's name.
	// +kubebuilder:validation:MaxLength=253
	Job string `json:"job"`

	// domain is the value of its topology label on its leader's node.
	// +kubebuilder:validation:MaxLength=63
	Domain string `json:"domain"`
}

// ProblemReason is one word on what is wrong with a Job.
type ProblemReason string

// Violations of exclusive placement.
const (
	// PodsMisplaced means that followers are outside their leader's domain, and will be repaired.
	PodsMisplaced ProblemReason = "PodsMisplaced"
	// RepairWithheld means that there is a violation, and the spoke may not repair it.
	RepairWithheld ProblemReason = "RepairWithheld"
	// DomainShared means that another Job runs in the same domain.
	DomainShared ProblemReason = "DomainShared"
)

// Why a Job's pods are stuck, or cannot be judged.
const (
	NonIndexedJob        ProblemReason = "NonIndexedJob"
	UnknownTopologyKey   ProblemReason = "UnknownTopologyKey"
	UnknownDomain        ProblemReason = "UnknownDomain"
	SeveralLeaders       ProblemReason = "SeveralLeaders"
	LeaderUnschedulable  ProblemReason = "LeaderUnschedulable"
	DomainTooSmall       ProblemReason = "DomainTooSmall"
	RetainedLeader       ProblemReason = "RetainedLeader"
	LeftoverPods         ProblemReason = "LeftoverPods"
	JobNameTooLong       ProblemReason = "JobNameTooLong"
	JobsNotCreated       ProblemReason = "JobsNotCreated"
	PodsNotCreated       ProblemReason = "PodsNotCreated"
	PodsUnschedulable    ProblemReason = "PodsUnschedulable"
	PodsGated            ProblemReason = "PodsGated"
	ContainersNotStarted ProblemReason = "ContainersNotStarted"
	PodsNotReady         ProblemReason = "PodsNotReady"
	ImagePullFailed      ProblemReason = "ImagePullFailed"
)

// Violation reports whether pods run, or wait, where exclusive placement forbids.
func (r ProblemReason) Violation() bool {
	return r == PodsMisplaced || r == RepairWithheld || r == DomainShared
}

// Problem is something that is wrong with a job's pods. It names no object of another namespace.
type Problem struct {
	// job is the name of one of a JobSet's Jobs. It is empty for a problem of the whole.
	// +kubebuilder:validation:MaxLength=253
	Job string `json:"job"`

	// reason is one word on what is wrong.
	// +kubebuilder:validation:MaxLength=63
	Reason ProblemReason `json:"reason"`

	// message gives the cause and the fix.
	// +kubebuilder:validation:MaxLength=768
	Message string `json:"message"`
}

// String leads with the Job, if there is one.
func (p Problem) String() string {
	if p.Job == "" {
		return p.Message
	}
	return "Job " + p.Job + ": " + p.Message
}

// RepairKind is what a repair deleted.
type RepairKind string

const (
	// RepairUnbound deleted followers that were waiting for the wrong domain.
	RepairUnbound RepairKind = "UnboundFollowers"
	// RepairBound deleted followers that were running in the wrong domain.
	RepairBound RepairKind = "BoundFollowers"
	// RepairSharedDomain deleted all the pods of a Job that ran in another's domain.
	RepairSharedDomain RepairKind = "SharedDomain"
)

// Repair is one deletion of a Job's pods.
type Repair struct {
	// job is the Job's name.
	// +kubebuilder:validation:MaxLength=253
	Job string `json:"job"`

	// kind is UnboundFollowers, BoundFollowers or SharedDomain.
	// +kubebuilder:validation:MaxLength=63
	Kind RepairKind `json:"kind"`

	// pods is how many were deleted.
	Pods int32 `json:"pods"`

	// at is when.
	At metav1.MicroTime `json:"at"`
}

// Totals count what a report's lists may leave out.
type Totals struct {
	// placedJobs is how many Jobs have had a domain at once.
	// +optional
	PlacedJobs int32 `json:"placedJobs,omitempty"`

	// problems is how many there are.
	// +optional
	Problems int32 `json:"problems,omitempty"`

	// repairs is how many there have been.
	// +optional
	Repairs int32 `json:"repairs"`
}

// JobSetReportList is a list of JobSetReports.
//
// +kubebuilder:object:root=true
type JobSetReportList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []JobSetReport `json:"items"`
}
