package report

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	hub "runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// withParentsOrigin fills in a job's origin, queue and labels from its parent, if MultiKueue sent the parent rather than
// the job, as with a TrainJob and its JobSet. Reading the parent once for each job costs less than watching all parents.
func (r *reconciler) withParentsOrigin(ctx context.Context, job *model.Job) (*model.Job, error) {
	if job.Origin != "" || job.ParentUID == "" {
		return job, nil
	}
	var parent metav1.PartialObjectMetadata
	parent.SetGroupVersionKind(kinds.For(job.Controller.Kind).GroupVersionKind)
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: job.Controller.Name}, &parent); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), meta.IsNoMatchError(err):
		return job, nil
	case err != nil:
		return nil, fmt.Errorf("reading its %s: %w", job.Controller.Kind.Kind, err)
	case parent.UID != job.ParentUID:
		return job, nil
	}
	completed := *job
	completed.Origin, completed.PrebuiltWorkload = kinds.OriginOf(&parent.ObjectMeta)
	completed.CheckpointInterval = model.Clip(parent.Annotations[hub.CheckpointIntervalAnnotation], model.MaxLabelValue)
	completed.Labels, completed.Queue = parent.Labels, parent.Labels[constants.QueueLabel]
	return &completed, nil
}
