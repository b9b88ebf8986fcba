package observe

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// JobSetKind is the kind that runs every source, and that a run ID names.
const JobSetKind = "JobSet"

// Parent is a kind that users submit in place of a JobSet. It owns the Workload, MultiKueue copies
// it, and its controller makes a JobSet of the same name wherever it runs.
//
// To add one, write a file like trainjob.go, list it in Parents, and grant it in config/rbac.
type Parent struct {
	Kind     schema.GroupVersionKind
	resource string
	// asJobSet says of an object what a JobSet in its place would. The reductions of JobSets do the rest.
	asJobSet func(*unstructured.Unstructured) *jobset.JobSet
}

// Parents returns the parent kinds that get an MLRun.
func Parents() []Parent { return []Parent{trainJobs()} }

// Sources is the manager's objects of this kind.
func (p Parent) Sources(teamLabels ...string) Kind {
	return p.reducedBy(func(js *jobset.JobSet) *JobSet {
		reduced := Source(js, teamLabels...)
		reduced.PodSets = nil // They come from a template elsewhere, so only its Workload or its JobSet knows.
		return reduced
	})
}

// Copies is a worker's.
func (p Parent) Copies() Kind { return p.reducedBy(Copy) }

// The objects are unstructured, so that a field which changes its type between releases of their
// controller, and which the hub does not read, cannot fail a whole list.
func (p Parent) reducedBy(reduce func(*jobset.JobSet) *JobSet) Kind {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(p.Kind)
	return kind(object, p.Kind.GroupVersion().WithResource(p.resource), func(full *unstructured.Unstructured) *JobSet {
		js := p.asJobSet(full)
		js.ObjectMeta = metav1.ObjectMeta{
			Namespace: full.GetNamespace(), Name: full.GetName(), UID: full.GetUID(), ResourceVersion: full.GetResourceVersion(),
			CreationTimestamp: full.GetCreationTimestamp(), Labels: full.GetLabels(), Annotations: full.GetAnnotations(),
		}
		reduced := reduce(js)
		reduced.ParentKind = p.Kind.GroupKind()
		return reduced
	})
}

// fieldsOf decodes the fields that T names. The API server has checked them against the kind's
// schema; any that still do not fit stay zero.
func fieldsOf[T any](object *unstructured.Unstructured) (fields T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &fields)
	return fields
}

// SourceKind returns the kind in which a run's source is served. It is empty for a kind that this
// release does not know.
func SourceKind(source v1alpha1.Source) schema.GroupVersionKind {
	return sourceKind(schema.GroupKind{Group: source.APIGroup, Kind: source.Kind})
}

func sourceKind(kind schema.GroupKind) schema.GroupVersionKind {
	if own := jobset.GroupVersion.WithKind(JobSetKind); kind == own.GroupKind() {
		return own
	}
	parents := Parents()
	if i := slices.IndexFunc(parents, func(p Parent) bool { return p.Kind.GroupKind() == kind }); i >= 0 {
		return parents[i].Kind
	}
	return schema.GroupVersionKind{}
}

// controllingSource returns the reference to the JobSet or parent that controls an object, or nil.
func controllingSource(m *metav1.ObjectMeta) *metav1.OwnerReference {
	owner := metav1.GetControllerOfNoCopy(m)
	if owner == nil || sourceKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()).Empty() {
		return nil
	}
	return owner
}
