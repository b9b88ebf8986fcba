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

// The causes that lie with none of those.
const (
	CauseDeleted Cause = "Deleted"
	CauseUnknown Cause = "Unknown"
)

// Causes returns all that this release knows.
func Causes() []Cause {
	return []Cause{
		CauseApplicationError, CauseOutOfMemory, CauseDeadlineExceeded, CausePreempted, CauseDeactivated, CauseQueueStopped, CausePodsReadyTimeout,
		CauseNodeLost, CauseNodeShutdown, CauseNodeDrained, CauseNodePressure, CauseHardwareFault, CauseWorkerLost, CausePlacementRepair,
		CauseDeleted, CauseUnknown,
	}
}

// Witness is the kind of object that told of an interruption.
type Witness string

const (
	// WitnessPod means that a spoke saw it on a pod or on its node.
	WitnessPod Witness = "Pod"
	// WitnessWorkload means that Kueue evicted the Workload.
	WitnessWorkload Witness = "Workload"
	// WitnessJob means that only the job's own status, or its deletion, shows it.
	WitnessJob Witness = "Job"
)

// Interruption is something that stopped or restarted an attempt. However many pods it took with it,
// it describes the one that went first.
type Interruption struct {
	// id tells it from the attempt's others.
	// +kubebuilder:validation:MaxLength=63
	ID string `json:"id"`

	// at is when it began.
	At metav1.Time `json:"at"`

	// cause is ApplicationError, OutOfMemory, DeadlineExceeded, Preempted, Deactivated, QueueStopped,
	// PodsReadyTimeout, NodeLost, NodeShutdown, NodeDrained, NodePressure, HardwareFault, WorkerLost,
	// PlacementRepair, Deleted or Unknown. Later evidence can make it more exact.
	// +kubebuilder:validation:MaxLength=63
	Cause Cause `json:"cause"`

	// witness is Pod if a spoke saw it on a pod or its node, Workload if Kueue evicted the job, or Job
	// if only the job itself shows it.
	// +kubebuilder:validation:MaxLength=63
	Witness Witness `json:"witness"`

	// reason is the witness's own word for it, such as OOMKilled.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Reason Reason `json:"reason,omitempty"`

	// message is the end of the container's termination message, or else what Kubernetes or Kueue said.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Message string `json:"message,omitempty"`

	// pod is the one that went first.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Pod string `json:"pod,omitempty"`

	// container is the one of that pod which ended first.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Container string `json:"container,omitempty"`

	// exitCode is that container's.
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

	// hint is the advice of the first rule that matches.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Hint string `json:"hint,omitempty"`

	// evictedBy is the worker whose Kueue evicted the job. It is empty if the manager's did.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	EvictedBy string `json:"evictedBy,omitempty"`

	// preemptor is the job that took its place. An MLRun names only one of its own namespace. The
	// hub's API names another to those who may read its run.
	// +optional
	Preemptor Preemptor `json:"preemptor,omitzero"`

	// preemptorUID is the UID of that job on the manager, which its MLRun has as a label.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=128
	// +optional
	PreemptorUID types.UID `json:"preemptorUID,omitempty"`

	// repeats is how many more of the same followed it, as in a crash loop. The pod and the message are
	// then those of the last.
	// +optional
	Repeats int32 `json:"repeats,omitempty"`

	// lastAt is when the last of those began.
	// +optional
	LastAt *metav1.Time `json:"lastAt,omitempty"`
}

// Last returns when it, or its last repeat, began.
func (i *Interruption) Last() time.Time { return cmp.Or(i.LastAt, &i.At).Time }

// Preemptor is a job that Kueue made room for.
type Preemptor struct {
	// kind is the job's kind.
	// +kubebuilder:validation:MaxLength=63
	Kind string `json:"kind"`

	// name is the job's name.
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// namespace is empty if it is the run's own.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Namespace string `json:"namespace,omitempty"`
}

// TrimmedInterruptions sums up those that were dropped from an attempt's list.
type TrimmedInterruptions struct {
	// count is how many there were, with their repeats.
	Count int32 `json:"count"`

	// through is when the latest of them began.
	Through metav1.Time `json:"through"`
}
