package model

import (
	"cmp"
	"time"

	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// Key is a job's name, across clusters and across the jobs that have had it. Its kind is the one that
// the job runs as, so a parent shares its key with its child.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

func (k Key) String() string { return k.Namespace + "/" + k.Kind.String() + "/" + k.Name }

// Traits are the ways in which kinds differ, once their objects are reduced to Jobs.
type Traits struct {
	// RunsAs is the kind of the job's attempts: the job's own kind or, for a parent, the kind of its child.
	RunsAs schema.GroupKind
	// Parent is true if its controller makes a child of the same name wherever it runs. MultiKueue
	// copies the parent, but the pods see the child, so the child is the attempt.
	Parent bool
	// FromWorkloads is true if runhub has no adapter for the kind. Workloads then stand in for the job and its copies.
	FromWorkloads bool
	// Gated is true if Kueue holds back its pods with a scheduling gate, instead of suspending it. It
	// then has no managedBy, its status is not mirrored, and it holds nothing without an admission.
	Gated bool
	// AlwaysRecorded is true if it gets a run even without a Workload.
	AlwaysRecorded bool
	// HasRunID is true if the ML Diagnostics SDK derives a run ID in its pods.
	HasRunID bool
	// ConsolePage is the kind's name in the Google Cloud console's addresses, if it has a page there.
	ConsolePage string
	// ReadyReason is the reason of the phase Running.
	ReadyReason v1alpha1.Reason
}

// ManagedBy is who runs a job, as its field of that name says.
type ManagedBy int

const (
	// ManagedHere means that the job runs on its own cluster, as far as the job itself says.
	ManagedHere ManagedBy = iota
	// ManagedByMultiKueue means that the job runs on a worker.
	ManagedByMultiKueue
	// ManagedByOther means that some third controller manages the job.
	ManagedByOther
)

// Owner is an object that another belongs to, in the same namespace.
type Owner struct {
	Kind schema.GroupKind
	Name string
	UID  types.UID
}

// Job is one version of a job of any kind, on the manager or on a worker. It is shared, and never modified.
type Job struct {
	metav1.ObjectMeta
	// Kind is the job's own kind, and RunsAs is as in Traits.
	Kind, RunsAs schema.GroupKind

	// Controller is the job's controlling owner, if it has one. ParentUID is that owner's UID, if the owner is a
	// parent (see Traits).
	Controller Owner
	ParentUID  types.UID
	// StandsFor is set if this Job was made from a Workload, and is the UID of the job that the Workload stands in
	// for. The name and the kind are then that job's too.
	StandsFor types.UID

	ManagedBy ManagedBy
	// Origin is the MultiKueue manager that sent this copy. PrebuiltWorkload or OriginUID ties the copy to its original.
	Origin, PrebuiltWorkload string
	OriginUID                types.UID

	Queue string
	// Submitter is the user whom its annotation names. Without the admission policy, anybody can write that.
	Submitter string
	// PodSets are what its own templates ask for, if its adapter reads them.
	PodSets     []v1alpha1.PodSet
	Diagnostics v1alpha1.Diagnostics
	// PodSetCount is how many pod sets it has, as far as its adapter can tell.
	PodSetCount int
	// CheckpointInterval and Notify are the values of their annotations, unchecked.
	CheckpointInterval, Notify string
	// RepairPolicy is the value of the spoke's RepairAnnotation.
	RepairPolicy string

	// Terminating is true once it has been deleted, while finalizers keep it.
	Terminating bool
	Progress
}

// Key returns the key under which it is known.
func (j *Job) Key() Key { return Key{j.RunsAs, j.Namespace, j.Name} }

// JobUID returns the job's UID or, for a Workload that stands in for a job, that job's UID.
func (j *Job) JobUID() types.UID { return cmp.Or(j.StandsFor, j.UID) }

// IsParent reports whether the job runs through a child of another kind, which is then the attempt.
func (j *Job) IsParent() bool { return j.Kind != j.RunsAs }

// GetObjectKind implements runtime.Object.
func (*Job) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object, without which client-go's mutation detector passes over it.
func (j *Job) DeepCopyObject() runtime.Object { return clone.Clone(j) }

// Progress is what one version of a job shows of its pods.
type Progress struct {
	// WrittenAt is when the API server stored this version.
	WrittenAt time.Time
	// Suspended is what its spec asks for, and Suspension the controller's latest reaction to that.
	Suspended  bool
	Suspension spoke.SuspendChange

	// These count whatever the kind's status counts: Jobs, pods or groups. Unready ones are needed
	// now and are not ready. Done ones have succeeded or failed.
	Active, Ready, Unready, Done int32
	Restarts                     int32
	// ReadinessUnknown is true if nothing reports whether its pods are ready.
	ReadinessUnknown bool
	// Pods is how many pods each pod set needs now, and FirstPods how many it needed at the start. Once all pods
	// are done, Pods keeps the last counts. A pod set that is not listed needs all the pods that it was given.
	Pods, FirstPods []v1alpha1.PodCount

	// Result is its terminal condition, and FinishedAt the time of that. Both are zero before then.
	Result     v1alpha1.Result
	FinishedAt time.Time
	// ReplacedAt is when Kueue finished a Workload that stands in for a job, in order to make another.
	ReplacedAt time.Time
}

// Finished reports whether the job is terminal.
func (p *Progress) Finished() bool { return p.Result.Phase != "" }

// AllReady reports whether all the pods that it needs now are ready.
func (p *Progress) AllReady() bool { return p.Ready > 0 && p.Unready == 0 }

// Finishing reports whether its pods have ended, so that a terminal condition or a restart is a moment away.
func (p *Progress) Finishing() bool { return p.Active == 0 && p.Done > 0 && p.Unready == 0 }

// ShowsStart reports whether the status proves that pods were made. Counts go back to zero on a restart or a
// suspension, so a Life remembers the start.
func (p *Progress) ShowsStart() bool { return p.Active+p.Ready+p.Done+p.Restarts > 0 || p.Finished() }
