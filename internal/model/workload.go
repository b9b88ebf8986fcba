package model

import (
	"slices"
	"time"

	clone "github.com/huandu/go-clone/generic"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Workload is one version of a Kueue Workload, of either API version. It is shared, and never modified.
type Workload struct {
	metav1.ObjectMeta

	// Owner is the job that the Workload is for. It is zero if that cannot be told, as on a worker that has no copy
	// of the job yet. On a worker, the UID is the copy's, and may be empty.
	Owner Owner
	// Group is the replica that it is for, if its job has one Workload for each.
	Group string
	// Origin is the MultiKueue manager that sent it.
	Origin string
	// Adopted is true if any object owns it.
	Adopted bool

	Queue string
	// PodSets are what it asks for, and Assigned what it was given, while it is admitted.
	PodSets, Assigned []v1alpha1.PodSet
	// Pods is how many pods the Workload still needs, for each pod set that has given some back.
	Pods []v1alpha1.PodCount

	WrittenAt   time.Time
	Deactivated bool
	ClusterName string
	Nominated   []string
	// ReservedAt and AdmittedAt are zero unless it holds quota, or is admitted, now. ReleasedAt is
	// when it last lost an admission.
	ReservedAt, AdmittedAt, ReleasedAt time.Time
	// CheckedAt is when an admission check last turned ready. MultiKueue's does so when it names the worker, before the admission.
	CheckedAt time.Time
	// Obstacle is Kueue's account of why it has no quota, or of the admission check that it waits for.
	Obstacle string
	// Inadmissible is true if the Obstacle is not a lack of quota, but something like a queue that does not exist.
	Inadmissible bool
	// HasChecks is true if the Workload has admission checks. It sits beside the other bool, which keeps the struct a size smaller.
	HasChecks bool
	// Objection is the message of an admission check that has rejected it, or asks to try again.
	Objection string
	// DeactivatedFor is Kueue's reason, if Kueue itself has deactivated it.
	DeactivatedFor v1alpha1.Reason
	// PodsReady is empty unless Kueue's waitForPodsReady is on.
	PodsReady metav1.ConditionStatus
	// Eviction and Finish are set while those conditions are true.
	Eviction, Finish *Condition
	// PastEviction is what Kueue keeps of the last eviction once the Workload has quota again: the eviction's
	// message, and the time at which the Workload regained quota.
	PastEviction *Condition
	Evictions    int32
}

// Condition is a status condition, cut to size.
type Condition struct {
	Reason  v1alpha1.Reason
	Message string
	At      time.Time
}

// Clusters returns the workers that it names.
func (w *Workload) Clusters() []string {
	if w.ClusterName != "" {
		return []string{w.ClusterName}
	}
	return w.Nominated
}

// HasResult reports whether Kueue has finished it because its job succeeded or failed.
func (w *Workload) HasResult() bool {
	return w.Finish != nil && (w.Finish.Reason == v1alpha1.Reason(v1alpha1.PhaseSucceeded) || w.Finish.Reason == v1alpha1.Reason(v1alpha1.PhaseFailed))
}

// GetObjectKind implements runtime.Object.
func (*Workload) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (w *Workload) DeepCopyObject() runtime.Object { return clone.Clone(w) }

// Flavor is a ResourceFlavor. Its labels are the flavor's nodeLabels.
type Flavor = metav1.PartialObjectMetadata

// Grant is one admission of a Workload, with what it gave.
type Grant struct {
	v1alpha1.Admission
	PodSets []v1alpha1.PodSet
}

// WorkloadLife is a Workload's latest version, with what its earlier ones proved.
type WorkloadLife struct {
	*Workload
	// Grants are the Workload's admissions, oldest first. They are kept here because Kueue clears an admission when
	// it evicts. The slice is shared, and never modified.
	Grants []Grant
	// Evicted are its latest evictions, oldest first. The slice is shared, and never modified.
	Evicted []Eviction
	// Gone is true once it is deleted, or has lost its owner.
	Gone bool
	// Stale is true if its watcher only found it gone, and so missed its last states.
	Stale bool
	// EndSeenAt is when it was first seen to be finished or gone.
	EndSeenAt time.Time
}

// After returns the life after an event about a version of the Workload.
func (l WorkloadLife) After(wl *Workload, heard Heard) WorkloadLife {
	l.Evicted = evictionsAfter(l, wl)
	l.Workload, l.Gone, l.Stale = wl, heard.Gone, heard.Gone && heard.Listed
	if wl.Finish == nil && !l.Gone {
		l.EndSeenAt = time.Time{}
	} else if l.EndSeenAt.IsZero() {
		l.EndSeenAt = heard.At
	}
	if last := len(l.Grants) - 1; !wl.AdmittedAt.IsZero() && (last < 0 || wl.AdmittedAt.After(l.Grants[last].From.Time) || !samePodSets(wl.Assigned, l.Grants[last].PodSets)) {
		from := wl.AdmittedAt
		if last >= 0 && !from.After(l.Grants[last].From.Time) {
			from = Later(l.Grants[last].From.Time, wl.WrittenAt) // It was resized in place, which changes no earlier hour.
		}
		l.Grants = append(slices.Clip(l.Grants[max(0, last+2-maxAllocations):]), Grant{v1alpha1.Admission{Group: wl.Group, From: *Stamp(from)}, wl.Assigned})
	}
	var endedAt time.Time
	switch {
	case wl.AdmittedAt.IsZero():
		endedAt = wl.ReleasedAt
	case wl.Finish != nil:
		endedAt = wl.Finish.At
	case l.Gone && heard.prompt():
		endedAt = heard.At
	}
	if last := len(l.Grants) - 1; last >= 0 && l.Grants[last].Until == nil && !endedAt.IsZero() {
		l.Grants = slices.Clone(l.Grants)
		l.Grants[last].Until = Stamp(endedAt)
	}
	return l
}

// Serves reports whether a copy runs under this Workload. all lists the job's Workloads on that cluster. The
// Workload's name cannot decide, since it is the same for each copy. The owner usually does, since Kueue makes a
// job the owner before it lets the job start. But a replica's Workload may be owned by its pods, and is then
// matched by time: it is created before the copy asks for the replica.
func (l WorkloadLife) Serves(copied *Job, life Life, all []WorkloadLife) bool {
	if l.Owner.UID != "" || l.UID == copied.UID {
		return l.UID == copied.UID || l.Owner.UID == copied.UID || l.Owner.UID == copied.ParentUID
	}
	cameBefore := l.WrittenAt.Before(copied.CreationTimestamp.Time)
	cameAfter := l.CreationTimestamp.After(copied.WrittenAt) || !life.DeletedAt.IsZero() && !l.CreationTimestamp.Time.Before(life.DeletedAt.Truncate(time.Second))
	return l.Group != "" && l.Origin != "" && l.Adopted && copied.OriginUID != "" && !cameBefore && !cameAfter && !l.mayServeNext(copied, life, all)
}

// mayServeNext reports whether this Workload may belong to the next copy, while the event of this copy's deletion
// is on its way. That is so if it is a replica's second Workload, and was created in the second of the copy's last
// write, although the copy did not ask for more replicas then.
func (l WorkloadLife) mayServeNext(copied *Job, life Life, all []WorkloadLife) bool {
	if !l.CreationTimestamp.Time.Equal(copied.WrittenAt) || !copied.CreationTimestamp.Before(&l.CreationTimestamp) {
		return false
	}
	for i := 1; i < len(life.Intervals); i++ {
		if interval := life.Intervals[i]; !interval.From.Before(&l.CreationTimestamp) && (interval.StartUnseen || grew(life.Intervals[i-1], interval)) {
			return false
		}
	}
	return slices.ContainsFunc(all, func(other WorkloadLife) bool {
		return other.Group == l.Group && !other.Stale && other.CreationTimestamp.Before(&l.CreationTimestamp) && !other.WrittenAt.Before(copied.CreationTimestamp.Time)
	})
}
