package kinds

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	kueueconstants "sigs.k8s.io/kueue/pkg/controller/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// object is a job with the fields that its adapter declares.
type object[Spec, Status any] struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status"`
}

// reading is what an adapter finds in a spec and a status. The metadata is read alike for all kinds.
type reading struct {
	model.Progress
	ManagedBy string
	// Conditions are searched for the Suspended condition, which tells when the job was suspended or resumed.
	Conditions []metav1.Condition
	// PodSets and Envs are optional. PodSets gives the size of a job that has no Workload. Envs has each
	// container's list of variables, which is searched for XManager Cloud's settings.
	PodSets []v1alpha1.PodSet
	Envs    []jsontext.Value

	metadata *metav1.ObjectMeta
}

// adapt completes a kind with the function that reads its objects.
func adapt[Spec, Status any](kind Kind, read func(*object[Spec, Status]) reading) Kind {
	kind.RunsAs, kind.ReadyReason = cmp.Or(kind.RunsAs, kind.GroupKind()), cmp.Or(kind.ReadyReason, v1alpha1.ReasonPodsReady)
	kind.read = func(raw jsontext.Value) reading {
		full := watch.Decode[object[Spec, Status]](raw)
		found := read(full)
		found.metadata = &full.ObjectMeta
		return found
	}
	return kind
}

// Copies is the watch of a worker's jobs of this kind.
func (k Kind) Copies() watch.Kind {
	return k.watched(k.Reduce)
}

// Sources is like Copies, and also keeps what the submitter wrote on a job: its labels, queue and settings.
func (k Kind) Sources() watch.Kind {
	return k.watched(func(raw jsontext.Value) *model.Job {
		found := k.read(raw)
		job := k.reduce(found)
		job.Queue, job.Diagnostics = found.metadata.Labels[kueueconstants.QueueLabel], diagnostics(found.metadata.Annotations, found.Envs)
		job.CheckpointInterval = model.Clip(strings.TrimSpace(found.metadata.Annotations[v1alpha1.CheckpointIntervalAnnotation]), model.MaxLabelValue)
		job.Notify = model.Clip(found.metadata.Annotations[v1alpha1.NotifyAnnotation], model.MaxRemark)
		job.Labels, job.Submitter = found.metadata.Labels, model.Clip(found.metadata.Annotations[v1alpha1.SubmitterAnnotation], model.MaxName)
		return job
	})
}

func (k Kind) watched(reduce func(jsontext.Value) *model.Job) watch.Kind {
	shapes := model.NewShapes()
	return watch.Kind{Name: k.Kind, Resource: k.Resource(), Selector: k.Selector, Decode: func(raw jsontext.Value) watch.Object {
		job := reduce(raw)
		job.PodSets, job.Labels = shapes.PodSets(job.PodSets), shapes.Labels(job.Labels)
		return job
	}}
}

// Reduce reads one object of a kind that has an adapter.
func (k Kind) Reduce(raw jsontext.Value) *model.Job { return k.reduce(k.read(raw)) }

func (k Kind) reduce(found reading) *model.Job {
	m := found.metadata
	job := &model.Job{
		ObjectMeta: model.Identity(m), Kind: k.GroupKind(), RunsAs: k.RunsAs, Controller: ownerOf(metav1.GetControllerOfNoCopy(m)),
		OriginUID: types.UID(m.Annotations[kueue.MultiKueueOriginUIDAnnotation]), RepairPolicy: m.Annotations[spoke.RepairAnnotation],
		PodSets: found.PodSets, Terminating: m.DeletionTimestamp != nil, Progress: found.Progress,
	}
	job.Origin, job.PrebuiltWorkload = OriginOf(m)
	if owner := For(job.Controller.Kind); job.Controller.Name == m.Name && owner.Parent && owner.RunsAs == job.Kind {
		job.ParentUID = job.Controller.UID
	}
	switch found.ManagedBy {
	case "", k.Controller:
	case kueue.MultiKueueControllerName:
		job.ManagedBy = model.ManagedByMultiKueue
	default:
		job.ManagedBy = model.ManagedByOther
	}
	job.WrittenAt, job.Suspension = model.WrittenAt(m), k.suspension(found)
	job.PodSetCount = len(job.FirstPods)
	job.Pods, job.FirstPods = firstCounts(job.Pods), firstCounts(job.FirstPods)
	if slices.Equal(job.Pods, job.FirstPods) {
		job.Pods = job.FirstPods // The two are usually equal, and sharing one slice saves memory in the cache.
	}
	if job.Finished() && job.FinishedAt.IsZero() {
		job.FinishedAt = job.WrittenAt
	}
	return job
}

func firstCounts(pods []v1alpha1.PodCount) []v1alpha1.PodCount {
	return pods[:min(len(pods), model.MaxEntries)]
}

// OriginOf returns the MultiKueue manager that sent an object, and the Workload that it was sent for. The
// Workload's name is in a label up to Kueue v0.17, and in an annotation from v0.18.
func OriginOf(m *metav1.ObjectMeta) (origin, prebuiltWorkload string) {
	const prebuilt = kueueconstants.PrebuiltWorkloadLabel
	return m.Labels[kueue.MultiKueueOriginLabel], model.Clip(cmp.Or(m.Annotations[prebuilt], m.Labels[prebuilt]), model.MaxName)
}

func ownerOf(reference *metav1.OwnerReference) model.Owner {
	if reference == nil {
		return model.Owner{}
	}
	return model.Owner{Kind: schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind(), Name: reference.Name, UID: reference.UID}
}
