package v1alpha1

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Activity is what a run, or one of its attempts, was doing.
type Activity string

// The activities that an attempt's intervals store. Its pauses, and its time as a stray, lie over them.
const (
	// ActivityStarting means that not all the pods which it needs now are ready yet.
	ActivityStarting Activity = "Starting"
	// ActivityRunning means that all of those are ready.
	ActivityRunning Activity = "Running"
	// ActivityRecovering lasts from an interruption until it is running again.
	ActivityRecovering Activity = "Recovering"
)

// Interval is a part of an attempt's time with one activity and one number of pods. It lasts until
// the next one begins, or the attempt ends.
type Interval struct {
	// from is when it began.
	From metav1.Time `json:"from"`

	// activity is Starting, Running or Recovering.
	// +kubebuilder:validation:MaxLength=63
	Activity Activity `json:"activity"`

	// pods is how many pods of each pod set the copy needed. A stage that has not begun, or has
	// finished, needs none. A pod set that is not listed needed all that it was given.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Pods []PodCount `json:"pods,omitempty"`

	// restarts is how often the copy had restarted by then.
	// +optional
	Restarts int32 `json:"restarts,omitempty"`

	// observedVersion is the copy's resourceVersion, by which two watchers' intervals are put in order.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	ObservedVersion string `json:"observedVersion,omitempty"`

	// startUnseen is true if the changes that led to it may have been missed. from is then only an
	// upper bound.
	// +optional
	StartUnseen bool `json:"startUnseen,omitempty"`

	// lastSeenAt is the lower bound of a start that was unseen, if there is one.
	// +optional
	LastSeenAt *metav1.Time `json:"lastSeenAt,omitempty"`
}

// PodCount is a number of pods of one pod set.
type PodCount struct {
	// name is the pod set's.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// count is how many there are.
	Count int64 `json:"count"`
}

// Allocation is what a cluster gave to a copy, once or several times.
type Allocation struct {
	// podSets are what each of the admissions gave.
	// +kubebuilder:validation:MaxItems=18
	// +listType=atomic
	// +optional
	PodSets []PodSet `json:"podSets,omitempty"`

	// admissions say when. If there are none, no Workload is known, and podSets are what the job asked for.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Admissions []Admission `json:"admissions,omitempty"`
}

// Admission is one admission of a Workload, on the cluster where the copy runs.
type Admission struct {
	// group is the replica that the Workload was for, if the job has one Workload for each, as a
	// LeaderWorkerSet has. A later admission replaces an earlier one of its group, and groups add up.
	// +kubebuilder:validation:MaxLength=63
	// +optional
	Group string `json:"group,omitempty"`

	// from is when the Workload was admitted.
	From metav1.Time `json:"from"`

	// until is when it lost the admission. It is kept only for kinds that Kueue does not suspend.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// PodSet is a number of pods that are alike.
type PodSet struct {
	// name is Kueue's name for it, such as that of a JobSet's replicated job.
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// pods is how many of its pods run at once, over all replicas.
	Pods int64 `json:"pods"`

	// accelerator is each pod's accelerator, if it has any.
	// +optional
	Accelerator Accelerator `json:"accelerator,omitzero"`

	// moreAccelerators are the rest, for a pod that has several kinds.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	MoreAccelerators []Accelerator `json:"moreAccelerators,omitempty"`

	// requests are all the resources of each pod. A DRA claim whose devices Kueue has not counted
	// appears as resourceclaim/NAME.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// flavors are the ResourceFlavors that it was given, its accelerator's first.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	Flavors []string `json:"flavors,omitempty"`

	// nodeLabels are those that its template and its flavors demand. Only a spoke's report has them,
	// and the hub turns them into the accelerator's type.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	NodeLabels map[string]string `json:"nodeLabels,omitempty"`

	// claimed are those of its requests that Kueue counted from DRA claims. Only a spoke's report has them.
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

	// type is the model that the pod's node labels name, such as nvidia-h100-80gb. For a slice, a
	// slash and the slice's size follow.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Type string `json:"type,omitempty"`

	// slice is true if each is only a part of a device, or a share of its time.
	// +optional
	Slice bool `json:"slice,omitempty"`

	// perPod is how many each pod has.
	PerPod int64 `json:"perPod"`
}

// Model names the accelerator by its type, or else by its resource.
func (a Accelerator) Model() string { return cmp.Or(a.Type, a.Resource) }

// DeviceClass says how a device is counted.
type DeviceClass string

const (
	// DeviceAccelerator is a whole accelerator.
	DeviceAccelerator DeviceClass = "Accelerator"
	// DeviceSlice is a part or a share of one, which never adds up with whole ones.
	DeviceSlice DeviceClass = "Slice"
	// DeviceUnknown is an extended resource, or a DRA claim, that runhub does not know.
	DeviceUnknown DeviceClass = "Unknown"
)

// DeviceTime is for how long devices of one kind were held, summed over the devices.
type DeviceTime struct {
	// name is the model, or the resource.
	// +kubebuilder:validation:MaxLength=317
	Name string `json:"name"`

	// class is Accelerator, Slice or Unknown.
	// +kubebuilder:validation:MaxLength=63
	Class DeviceClass `json:"class"`

	// seconds is the sum.
	Seconds int64 `json:"seconds"`
}
