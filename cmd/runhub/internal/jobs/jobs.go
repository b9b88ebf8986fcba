// Package jobs reads jobs of any kind from one cluster, and understands them as the hub does.
package jobs

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// Reader reads one kind in one namespace. For a kind that has no adapter, it reads Workloads.
type Reader struct {
	Client    dynamic.Interface
	Kind      kinds.Kind
	Namespace string
}

// ObjectName returns the name of the object that a Reader reads for a run.
func ObjectName(run *v1alpha1.MLRun) string {
	if kinds.Of(run).FromWorkloads {
		return cmp.Or(run.Status.WorkloadName, run.Spec.Source.Name)
	}
	return run.Spec.Source.Name
}

// Get reads one object.
func (r Reader) Get(ctx context.Context, name string) (*model.Job, error) {
	object, err := inAnyVersion(r, func(objects dynamic.ResourceInterface) (*unstructured.Unstructured, error) {
		return objects.Get(ctx, name, metav1.GetOptions{})
	})
	if err != nil {
		return nil, err
	}
	return r.Reduce(object), nil
}

// List returns the matching jobs, and the resource version from which to watch them.
func (r Reader) List(ctx context.Context, options metav1.ListOptions) (found []*model.Job, version string, err error) {
	list, err := inAnyVersion(r, func(objects dynamic.ResourceInterface) (*unstructured.UnstructuredList, error) {
		return objects.List(ctx, options)
	})
	if err != nil {
		return nil, "", err
	}
	for i := range list.Items {
		found = append(found, r.Reduce(&list.Items[i]))
	}
	return found, list.GetResourceVersion(), nil
}

// Watch starts a watch of the raw objects, which Reduce turns into jobs.
func (r Reader) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return inAnyVersion(r, func(objects dynamic.ResourceInterface) (watch.Interface, error) { return objects.Watch(ctx, options) })
}

// inAnyVersion falls back on the version of Workloads that an older Kueue serves.
func inAnyVersion[T any](r Reader, call func(dynamic.ResourceInterface) (T, error)) (result T, err error) {
	if !r.Kind.FromWorkloads {
		return call(r.Client.Resource(r.Kind.Resource()).Namespace(r.Namespace))
	}
	for _, version := range kinds.InKueueVersions(kinds.Workloads()) {
		if result, err = call(r.Client.Resource(version.Resource).Namespace(r.Namespace)); !apierrors.IsNotFound(err) {
			break
		}
	}
	return result, err
}

// Reduce converts an object to a model.Job. For a Workload, it returns the job that the Workload stands for.
func (r Reader) Reduce(object *unstructured.Unstructured) *model.Job {
	raw, _ := object.MarshalJSON() // This cannot fail, since the object was decoded from JSON.
	if !r.Kind.FromWorkloads {
		job, _ := r.Kind.Sources().Decode(raw).(*model.Job)
		return job
	}
	wl, _ := kinds.Workloads().Decode(raw).(*model.Workload)
	job := kinds.AsJob(wl, wl.Owner)
	// AsJob gives a result only on the cluster where the job ran, but the manager's Workload repeats it.
	if end := wl.Finish; wl.HasResult() {
		job.Result = v1alpha1.Result{Phase: v1alpha1.Phase(end.Reason), Reason: end.Reason, Message: end.Message}
	}
	job.Terminating = object.GetDeletionTimestamp() != nil
	return job
}
