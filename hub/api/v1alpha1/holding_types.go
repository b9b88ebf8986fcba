package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Activity is what a run, or one of its attempts, was doing.
type Activity string

// The activities that an attempt's intervals store. Pauses and time as a stray are stored separately,
// and override the activity of the intervals that they overlap.
const (
	// ActivityStarting means that some of the pods that the copy needs now are not ready yet.
	ActivityStarting Activity = "Starting"
	// ActivityRunning means that all the pods that the copy needs now are ready.
	ActivityRunning Activity = "Running"
	// ActivityRecovering lasts from an interruption until the copy is running again.
	ActivityRecovering Activity = "Recovering"
)

// Interval is a part of an attempt's time with one activity and one number of pods. It lasts until
// the next one begins, or the attempt ends.
type Interval struct {
	// from is when the interval began.
	From metav1.Time `json:"from"`

	// activity is Starting, Running or Recovering.
	// +kubebuilder:validation:MaxLength=63
	Activity Activity `json:"activity"`

	// pods is how many pods of each pod set the copy needed in this interval. A stage of the job that has
	// not begun, or has finished, needs none. For a pod set that is not listed, the copy needed all the pods
	// that it was granted.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Pods []PodCount `json:"pods,omitempty"`

	// restarts is how often the copy had restarted when the interval began.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// observedVersion is the copy's resourceVersion when the interval was observed. It is used to put in
	// order the intervals that different observers recorded, such as the hub and a spoke.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ObservedVersion string `json:"observedVersion,omitempty"`

	// startUnseen is true if the change that began this interval may have been missed. The interval may then
	// have begun earlier than its from field says.
	// +optional
	StartUnseen bool `json:"startUnseen,omitempty"`

	// lastSeenAt is the earliest time at which the interval can have begun. It is set only if startUnseen is
	// true, and such a time is known.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`
}

// PodCount is a number of pods of one pod set.
type PodCount struct {
	// name is the pod set's name.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// count is the number of pods.
	Count int64 `json:"count"`
}

// Allocation is a set of pods and resources that a cluster granted to a copy. Admissions that granted
// the same share one Allocation.
type Allocation struct {
	// podSets are the pods and resources that each of the admissions granted.
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	PodSets []PodSet `json:"podSets,omitempty"`

	// admissions say when the cluster granted podSets. If the list is empty, no Workload is known, and
	// podSets are what the job asked for.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Admissions []Admission `json:"admissions,omitempty"`
}

// Admission is one admission of a Workload, on the cluster where the copy runs.
type Admission struct {
	// group names the replica that the Workload was for, if the job has one Workload for each replica, as a
	// LeaderWorkerSet does. A later admission replaces an earlier one of the same group. Admissions of
	// different groups add up.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Group string `json:"group,omitempty"`

	// from is when the Workload was admitted.
	From metav1.Time `json:"from"`

	// until is when the Workload lost the admission. It is set only for kinds of job that Kueue does not
	// suspend.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// PodSet is a number of pods that are alike.
type PodSet struct {
	// name is Kueue's name for the pod set, such as the name of a JobSet's replicated job.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// pods is how many of its pods run at once, over all replicas.
	Pods int64 `json:"pods"`

	// accelerator is each pod's accelerator, if it has any.
	// +optional
	Accelerator Accelerator `json:"accelerator,omitzero"`

	// moreAccelerators are each pod's other accelerators, if it has several kinds.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	MoreAccelerators []Accelerator `json:"moreAccelerators,omitempty"`

	// requests are all the resources that each pod requests. A Dynamic Resource Allocation (DRA) claim whose
	// devices Kueue has not counted appears as resourceclaim/NAME.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// flavors are the ResourceFlavors that Kueue assigned to the pod set. The accelerator's flavor comes
	// first.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Flavors []string `json:"flavors,omitempty"`

	// nodeLabels are the node labels that the pod template and the flavors require. They are set only in a
	// JobSetReport. The hub derives the accelerator's type from them.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// claimed names the resources in requests that Kueue counted from DRA claims. It is set only in a
	// JobSetReport.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Claimed []corev1.ResourceName `json:"claimed,omitempty"`
}

// Accelerators returns all the accelerators of one pod.
func (s *PodSet) Accelerators() []Accelerator {
	if s.Accelerator.PerPod == 0 {
		return nil
	}
	return append([]Accelerator{s.Accelerator}, s.MoreAccelerators...)
}

// Accelerator is one pod's GPUs, TPU chips or other accelerators of one resource.
type Accelerator struct {
	// resource is the resource's name, such as google.com/tpu.
	// +kubebuilder:validation:MaxLength=317
	Resource string `json:"resource"`

	// type is the accelerator's model according to the node labels that the pod requires, such as
	// nvidia-h100-80gb. For a slice, it also names the part or share, usually after a slash.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Type string `json:"type,omitempty"`

	// slice is true if each of these accelerators is only a part of a device, or a share of a device's time.
	// +optional
	Slice bool `json:"slice,omitempty"`

	// perPod is how many of these accelerators each pod has.
	PerPod int64 `json:"perPod"`
}

// Model names the accelerator by its type, or else by its resource.
func (a Accelerator) Model() string { return cmp.Or(a.Type, a.Resource) }

// DeviceClass says how a device is counted.
type DeviceClass string

const (
	// DeviceAccelerator is a whole accelerator.
	DeviceAccelerator DeviceClass = "Accelerator"
	// DeviceSlice is a part or a share of an accelerator. Slices are counted separately from whole
	// accelerators.
	DeviceSlice DeviceClass = "Slice"
	// DeviceUnknown is an extended resource, or a DRA claim, that runhub does not know.
	DeviceUnknown DeviceClass = "Unknown"
)

// DeviceTime is the total time for which devices of one kind were held.
type DeviceTime struct {
	// name is the devices' model, or the name of their resource if the model is unknown.
	// +kubebuilder:validation:MaxLength=317
	Name string `json:"name"`

	// class is Accelerator, Slice or Unknown.
	// +kubebuilder:validation:MaxLength=63
	Class DeviceClass `json:"class"`

	// seconds is the time for which the devices were held, summed over all of them.
	Seconds int64 `json:"seconds"`
}
