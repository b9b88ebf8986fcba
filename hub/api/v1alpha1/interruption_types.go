package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// CheckpointIntervalAnnotation on a job says how often it saves its work, such as 30m.
const CheckpointIntervalAnnotation = "runhub.dev/checkpoint-interval"

// Cause is why an attempt was stopped or restarted.
type Cause string

// The causes that lie with the job.
const (
	CauseApplicationError Cause = "ApplicationError"
	CauseOutOfMemory      Cause = "OutOfMemory"
	CauseDeadlineExceeded Cause = "DeadlineExceeded"
)

// The causes that lie with the queue.
const (
	CausePreempted        Cause = "Preempted"
	CauseDeactivated      Cause = "Deactivated"
	CauseQueueStopped     Cause = "QueueStopped"
	CausePodsReadyTimeout Cause = "PodsReadyTimeout"
)

// The causes that lie with the infrastructure.
const (
	CauseNodeLost        Cause = "NodeLost"
	CauseNodeShutdown    Cause = "NodeShutdown"
	CauseNodeDrained     Cause = "NodeDrained"
	CauseNodePressure    Cause = "NodePressure"
	CauseHardwareFault   Cause = "HardwareFault"
	CauseWorkerLost      Cause = "WorkerLost"
	CausePlacementRepair Cause = "PlacementRepair"
)

// The causes that lie with neither the job, the queue nor the infrastructure.
const (
	CauseDeleted Cause = "Deleted"
	CauseUnknown Cause = "Unknown"
)

// Causes returns all the causes that this release knows.
func Causes() []Cause {
	return []Cause{
		CauseApplicationError, CauseOutOfMemory, CauseDeadlineExceeded, CausePreempted, CauseDeactivated, CauseQueueStopped, CausePodsReadyTimeout,
		CauseNodeLost, CauseNodeShutdown, CauseNodeDrained, CauseNodePressure, CauseHardwareFault, CauseWorkerLost, CausePlacementRepair,
		CauseDeleted, CauseUnknown,
	}
}

// Witness is the kind of object on which an interruption was observed.
type Witness string

const (
	// WitnessPod means that a spoke saw the interruption on a pod or on its node.
	WitnessPod Witness = "Pod"
	// WitnessWorkload means that Kueue evicted the Workload.
	WitnessWorkload Witness = "Workload"
	// WitnessJob means that only the job's own status, or its deletion, shows the interruption.
	WitnessJob Witness = "Job"
)

// Interruption is something that stopped or restarted an attempt. If several pods stopped, it describes
// the one that stopped first.
type Interruption struct {
	// id identifies the interruption within its attempt.
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`

	// at is when the interruption began.
	At metav1.Time `json:"at"`

	// cause is ApplicationError, OutOfMemory, DeadlineExceeded, Preempted, Deactivated, QueueStopped,
	// PodsReadyTimeout, NodeLost, NodeShutdown, NodeDrained, NodePressure, HardwareFault, WorkerLost,
	// PlacementRepair, Deleted or Unknown. Later evidence can make it more exact.
	// +kubebuilder:validation:MaxLength=63
	Cause Cause `json:"cause"`

	// witness says where the interruption was observed. It is Pod if a spoke saw it on a pod or its node,
	// Workload if Kueue evicted the job, or Job if only the job itself shows it.
	// +kubebuilder:validation:MaxLength=63
	Witness Witness `json:"witness"`

	// reason is the reason that the pod, Workload or job itself gave, such as OOMKilled.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// message is the end of the container's termination message, or else what Kubernetes or Kueue said.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`

	// pod names the pod that stopped first.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pod string `json:"pod,omitempty"`

	// container names the container of that pod that ended first.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`

	// exitCode is that container's exit code.
	// +optional
	ExitCode int32 `json:"exitCode,omitempty"`

	// node is where the pod ran.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Node string `json:"node,omitempty"`

	// nodeProblem is what was wrong with that node at the time.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	NodeProblem string `json:"nodeProblem,omitempty"`

	// hint is the advice from the first matching entry of causeRules in the hub's configuration.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Hint string `json:"hint,omitempty"`

	// evictedBy is the worker whose Kueue evicted the job. It is empty if the manager's Kueue evicted it.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	EvictedBy string `json:"evictedBy,omitempty"`

	// preemptor is the job for which Kueue evicted this one. An MLRun names the preemptor only if it is in
	// the same namespace. The hub's API also names a preemptor in another namespace, to users who may read
	// the preemptor's run.
	// +optional
	Preemptor Preemptor `json:"preemptor,omitzero"`

	// preemptorUID is the UID of the preempting job on the manager. That job's MLRun has it in the label
	// runhub.dev/source-uid.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	PreemptorUID types.UID `json:"preemptorUID,omitempty"`

	// repeats is how many more times the same interruption happened, as in a crash loop. The pod and the
	// message are then those of the last repeat.
	// +optional
	Repeats int32 `json:"repeats,omitempty"`

	// lastAt is when the last repeat began.
	// +optional
	LastAt *metav1.Time `json:"lastAt,omitempty"`
}

// Last returns when the last repeat began, or when the interruption began if it has no repeats.
func (i *Interruption) Last() time.Time { return cmp.Or(i.LastAt, &i.At).Time }

// Preemptor is a job that Kueue made room for.
type Preemptor struct {
	// kind is the job's kind.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// name is the job's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// namespace is the job's namespace. It is empty if that is also the namespace of the preempted run.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// TrimmedInterruptions sums up the interruptions that were dropped from an attempt's list.
type TrimmedInterruptions struct {
	// count is how many interruptions were dropped, including their repeats.
	Count int32 `json:"count"`

	// through is when the latest dropped interruption began.
	Through metav1.Time `json:"through"`
}
