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
	// RepairAlways lets the spoke delete misplaced pods even if that may make the Job fail.
	RepairAlways = "always"
	// RepairReport makes the spoke only report problems, and delete none of the JobSet's pods.
	RepairReport = "report"
)

// JobSetNameLabel on a report holds the job's name, cut to 63 characters. The report also carries the
// job's MultiKueue origin label, if the job has one.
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

	// spec identifies the job that the report is about.
	Spec JobSetReportSpec `json:"spec"`

	// status is what happened to the job. It is not a subresource, so that the spoke can record a job that
	// is already gone in a single write.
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

	// uid is the job's UID. For a kind that runhub follows only through its Workloads, such as Pod, it is
	// the UID of the Workload.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	UID types.UID `json:"uid"`

	// createdAt is the job's creationTimestamp.
	CreatedAt metav1.Time `json:"createdAt"`

	// origin names the MultiKueue manager that sent the job, or sent its parent, such as a TrainJob. It is
	// empty if no manager did.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Origin string `json:"origin,omitempty"`

	// originUID is the UID of the original job on the manager, if MultiKueue has noted that on the copy.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	OriginUID types.UID `json:"originUID,omitempty"`

	// prebuiltWorkload names the Workload for which the job was created.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	PrebuiltWorkload string `json:"prebuiltWorkload,omitempty"`

	// controlled is true if the job has an origin, and another object on this cluster controls it, as a
	// TrainJob controls its JobSet.
	// +optional
	Controlled bool `json:"controlled,omitempty"`

	// queue is the job's LocalQueue, if MultiKueue sent the job. Together with labels, checkpointInterval
	// and diagnostics, it lets a hub record a run for a job that it never saw on the manager.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Queue string `json:"queue,omitempty"`

	// labels are the labels with which the job was submitted, if MultiKueue sent it. Only the first 64 in
	// order of key are kept.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// checkpointInterval is the value of the job's annotation runhub.dev/checkpoint-interval.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	CheckpointInterval string `json:"checkpointInterval,omitempty"`

	// diagnostics says how the job wants its cloud runs to appear in ML Diagnostics.
	// +optional
	Diagnostics hub.Diagnostics `json:"diagnostics,omitzero"`
}

// JobSetReportStatus is what happened to a job.
type JobSetReportStatus struct {
	// startedAt is when the job first had pods. If the spoke did not see that happen, it is when the job was
	// unsuspended.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// readyAt is when all the pods that the job needed were first ready. If the spoke did not see that
	// happen, the pods may have been ready earlier.
	// +optional
	ReadyAt *metav1.Time `json:"readyAt,omitempty"`

	// readinessUnknown is true if nothing reports whether the job's pods are ready.
	// +optional
	ReadinessUnknown bool `json:"readinessUnknown,omitempty"`

	// intervals divide the job's time by what it was doing and how many pods it needed, oldest first.
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Intervals []hub.Interval `json:"intervals,omitempty"`

	// allocations are the pods and resources that this cluster granted to the job.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Allocations []hub.Allocation `json:"allocations,omitempty"`

	// suspendChanges are the latest 16 times that the job was suspended or resumed, oldest first.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	SuspendChanges []SuspendChange `json:"suspendChanges,omitempty"`

	// restarts is how often the job's controller restarted the job or, for a JobSet, one of its Jobs.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// result is the job's terminal condition, if it had one.
	// +optional
	Result Result `json:"result,omitzero"`

	// deletedAt is when the job was deleted.
	// +optional
	DeletedAt *metav1.Time `json:"deletedAt,omitempty"`

	// deletionUnseen is true if the spoke missed the deletion, or heard of it late. The job may then have
	// been deleted before deletedAt, and may have had a result that the spoke did not see.
	// +optional
	DeletionUnseen bool `json:"deletionUnseen,omitempty"`

	// lastSeenAt is the earliest time at which the job can have been deleted. It is set only if
	// deletionUnseen is true, and the spoke knows such a time.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`

	// firstFailure is the first pod that failed by itself, and not because of an eviction or a lost node.
	// +optional
	FirstFailure PodFailure `json:"firstFailure,omitzero"`

	// interruptions are the latest 32 interruptions that the spoke saw on the job's pods and their nodes,
	// oldest first.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Interruptions []hub.Interruption `json:"interruptions,omitempty"`

	// evictions are the latest 8 evictions of the job's Workloads on this cluster, oldest first.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Evictions []Eviction `json:"evictions,omitempty"`

	// nodes are the first 1,024 nodes on which the job had pods. They are listed only if MultiKueue sent the
	// job, or a TrainJob created it.
	// +kubebuilder:validation:MaxItems=1024
	// +listType=atomic
	// +optional
	Nodes []NodeUse `json:"nodes,omitempty"`

	// domains give the topology domain, such as a node pool, in which each Job with exclusive placement runs
	// or last ran. Only the first 100 Jobs by name are listed.
	// +kubebuilder:validation:MaxItems=100
	// +listType=atomic
	// +optional
	Domains []JobDomain `json:"domains,omitempty"`

	// problems are what is wrong with the job's pods now, or was wrong when the job ended. At most 10 are
	// listed, and violations of exclusive placement come first.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Problems []Problem `json:"problems,omitempty"`

	// repairs are the latest 10 times that the spoke deleted misplaced pods, oldest first.
	// +kubebuilder:validation:MaxItems=10
	// +listType=atomic
	// +optional
	Repairs []Repair `json:"repairs,omitempty"`

	// totals count the placed Jobs, problems and repairs, including those that do not fit in the lists.
	// +optional
	Totals Totals `json:"totals"`
}

// SuspendChange is one value of a job's Suspended condition.
type SuspendChange struct {
	// suspended is true if the job was suspended. It is false if the job was resumed, or was created
	// unsuspended.
	// +optional
	Suspended bool `json:"suspended,omitempty"`

	// at is the condition's time.
	At metav1.Time `json:"at"`

	// generation is the generation of the job's spec that caused this change. If it is more than one above
	// the previous entry's, the spoke may have missed changes in between.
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

// MaxNodes is the most nodes that a report lists.
const MaxNodes = 1024

// NodeUse is the time in which a job had pods on one node.
type NodeUse struct {
	// name is the node's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// from is when the first of the job's pods was bound to the node.
	From metav1.Time `json:"from"`

	// until is when the spoke found the job running with no pod on the node. If it is absent, the job still
	// has the node, or kept it to the end.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// ResultPhase is how a job finished.
type ResultPhase string

// The results of a job.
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

	// at is when the pod failed.
	At metav1.Time `json:"at"`
}

// Totals count a report's placed Jobs, problems and repairs, including those that do not fit in its
// lists.
type Totals struct {
	// placedJobs is the largest number of Jobs that have had a domain at the same time.
	// +optional
	PlacedJobs int32 `json:"placedJobs,omitempty"`

	// problems is how many problems the job has.
	// +optional
	Problems int32 `json:"problems,omitempty"`

	// repairs is how many repairs the spoke has made to the job.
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
