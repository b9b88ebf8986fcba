package record

import (
	"context"
	"maps"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// This file says who owns a run: whether it belongs to the present namespace or to an earlier one with the same
// name, and whether the name of its submitter can be trusted.

// policyLag is how long an API server takes to enforce a policy. It looks for new ones each second.
const policyLag = 3 * time.Second

type metadata = metav1.PartialObjectMetadata

// Namespaces is the watch of the manager's namespaces.
func Namespaces() watch.Kind {
	kind := watch.Reducing("Namespace", corev1.SchemeGroupVersion.WithResource("namespaces"), func(full *metadata) *metadata {
		reduced := &metadata{ObjectMeta: model.Identity(&full.ObjectMeta)}
		reduced.Labels, reduced.DeletionTimestamp = full.Labels, full.DeletionTimestamp
		return reduced
	})
	kind.Required = true
	return kind
}

func namespaceResource() schema.GroupResource { return corev1.Resource("namespaces") }

// isIn reports whether a run belongs to this namespace, which has the right name or is nil. A namespace that is
// newer than the run has reused the name, and is another tenant's.
func isIn(run *v1alpha1.MLRun, namespace *metadata) bool {
	return namespace != nil && !namespace.CreationTimestamp.After(model.Later(run.CreationTimestamp.Time, run.Spec.Source.CreatedAt.Add(model.ClockSkew)))
}

func (w *watches) cachedNamespace(name string) *metadata {
	namespace, _ := watch.NewFeed[*metadata](w.Manager.Informer(namespaceResource())).Get("", name)
	return namespace
}

// namespaceOf returns nil if the run's namespace is gone, or is not in the cache yet.
func (w *watches) namespaceOf(run *v1alpha1.MLRun) *metadata {
	if namespace := w.cachedNamespace(run.Namespace); isIn(run, namespace) {
		return namespace
	}
	return nil
}

// hasRoomFor reports whether a run's namespace can take its MLRun. If the job is gone, the cached namespace is
// confirmed with a live read, since a stale cache could put the run into the namespace of the next tenant with that
// name.
func (w *watches) hasRoomFor(ctx context.Context, run *v1alpha1.MLRun, jobExists bool) (bool, error) {
	namespace := w.cachedNamespace(run.Namespace)
	if namespace == nil || !jobExists && isIn(run, namespace) && namespace.DeletionTimestamp == nil || jobExists && !isIn(run, namespace) {
		found, err := w.Manager.Read(ctx, namespaceResource(), "", run.Namespace)
		if err != nil {
			return false, err
		}
		namespace, _ = found.(*metadata)
	}
	return (isIn(run, namespace) || jobExists && namespace != nil) && namespace.DeletionTimestamp == nil, nil
}

// ManagerCreatedAt returns when the manager's kube-system namespace was created, or zero while that is unknown.
func (c *Controller) ManagerCreatedAt() time.Time {
	if system := c.watches.cachedNamespace(metav1.NamespaceSystem); system != nil {
		return system.CreationTimestamp.Time
	}
	return time.Time{}
}

func (w *watches) namespaceChanged(change watch.Change[*metadata]) {
	is, was := change.Object, change.Previous
	if was != nil && maps.Equal(is.Labels, was.Labels) && is.DeletionTimestamp.Equal(was.DeletionTimestamp) {
		return
	} else if was == nil && !change.Witnessed && !w.listed.Load() {
		return // All keys are queued after the first lists.
	}
	for _, known := range w.memory.where(func(known remembered) bool { return known.Namespace == is.Name }) {
		if was == nil && !change.Gone {
			// The run may have been filed before the cache had its namespace.
			w.History.File(w.entryOf(known.Run(), known.listed()))
		}
		if known.LastedUntil(model.Never()) {
			w.queue.Add(known.Key)
		}
	}
	if change.Gone || is.DeletionTimestamp != nil { // A standby may have left a job in this namespace for the leader to record.
		for _, key := range w.seen.Keys() {
			if key.Namespace == is.Name {
				w.queue.AddLast(key)
			}
		}
	}
}

func policyResources() []schema.GroupResource {
	return []schema.GroupResource{
		admissionregistrationv1.Resource("mutatingadmissionpolicies"), admissionregistrationv1.Resource("mutatingadmissionpolicybindings"),
	}
}

// PolicyKinds are the watches of runhub's admission policy and its binding. The creation time of each cached object
// is replaced by the time of its last change.
func PolicyKinds() (watched []watch.Kind) {
	for _, resource := range policyResources() {
		for _, version := range []string{"v1", "v1beta1"} {
			kind := watch.Reducing(resource.Resource, resource.WithVersion(version), func(full *metadata) *metadata {
				reduced := &metadata{ObjectMeta: model.Identity(&full.ObjectMeta)}
				reduced.CreationTimestamp.Time = model.WrittenAt(&full.ObjectMeta)
				return reduced
			})
			kind.Selector = "app.kubernetes.io/part-of=runhub"
			watched = append(watched, kind)
		}
	}
	return watched
}

// stampedSince returns since when the policy has been in force, or zero if it is not known to be.
func (w *watches) stampedSince() (since time.Time) {
	for _, resource := range policyResources() {
		object, found := watch.NewFeed[*metadata](w.Manager.Informer(resource)).Get("", v1alpha1.SubmitterPolicy)
		if !found || w.Manager.State(resource).Availability != watch.Watching {
			return time.Time{}
		}
		since = model.Later(since, object.CreationTimestamp.Add(policyLag))
	}
	return since
}
