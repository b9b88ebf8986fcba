package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// JobDomain is where one Job runs.
type JobDomain struct {
	// job is the Job's name.
	// +kubebuilder:validation:MaxLength=253
	Job string `json:"job"`

	// domain is the value of the Job's topology label on the node of its leader, which is the pod of index
	// 0.
	// +kubebuilder:validation:MaxLength=63
	Domain string `json:"domain"`
}

// ProblemReason is one word on what is wrong with a Job.
type ProblemReason string

// Violations of exclusive placement, under which all pods of a Job belong in one domain, such as a node
// pool. The leader, which is the pod of index 0, chooses the domain. The other pods are its followers.
const (
	// PodsMisplaced means that followers are outside their leader's domain, and will be repaired.
	PodsMisplaced ProblemReason = "PodsMisplaced"
	// RepairWithheld means that there is a violation, and the spoke may not repair it.
	RepairWithheld ProblemReason = "RepairWithheld"
	// DomainShared means that another Job runs in the same domain.
	DomainShared ProblemReason = "DomainShared"
)

// The reasons why a Job's pods are stuck, or why the spoke cannot check their placement.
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
	// job names the Job of a JobSet that has the problem. It is empty if the problem concerns the job as a
	// whole.
	// +kubebuilder:validation:MaxLength=253
	Job string `json:"job"`

	// reason is one word on what is wrong.
	// +kubebuilder:validation:MaxLength=63
	Reason ProblemReason `json:"reason"`

	// message gives the cause and the fix.
	// +kubebuilder:validation:MaxLength=768
	Message string `json:"message"`
}

// String returns the message, preceded by the Job's name if the problem has one.
func (p Problem) String() string {
	if p.Job == "" {
		return p.Message
	}
	return "Job " + p.Job + ": " + p.Message
}

// RepairKind is what a repair deleted.
type RepairKind string

const (
	// RepairUnbound means that the spoke deleted followers that were waiting for a node in the wrong domain.
	RepairUnbound RepairKind = "UnboundFollowers"
	// RepairBound means that the spoke deleted followers that were running in the wrong domain.
	RepairBound RepairKind = "BoundFollowers"
	// RepairSharedDomain means that the spoke deleted all the pods of a Job that ran in another Job's
	// domain.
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

	// pods is how many pods the spoke deleted.
	Pods int32 `json:"pods"`

	// at is when the spoke deleted the pods.
	At metav1.MicroTime `json:"at"`
}
