package report

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/spoke/internal/inventory"
)

// withParentsOrigin completes a JobSet that was made by what MultiKueue sent, such as a TrainJob. The
// spoke's role decides which kinds count. One read for each JobSet needs no watch on a CRD that may
// come and go.
func (r *reconciler) withParentsOrigin(ctx context.Context, js *inventory.JobSet) (*inventory.JobSet, error) {
	if js.Origin != "" || js.Parent.UID == "" {
		return js, nil
	}
	parent := &metav1.PartialObjectMetadata{TypeMeta: js.Parent.TypeMeta}
	switch err := r.live.Get(ctx, client.ObjectKey{Namespace: js.Namespace, Name: js.Parent.Name}, parent); {
	case apierrors.IsNotFound(err), apierrors.IsForbidden(err), meta.IsNoMatchError(err):
		return js, nil
	case err != nil:
		return nil, fmt.Errorf("reading its %s: %w", js.Parent.Kind, err)
	case parent.UID != js.Parent.UID:
		return js, nil
	}
	completed := *js
	completed.Origin, completed.PrebuiltWorkload = inventory.OriginOf(&parent.ObjectMeta)
	return &completed, nil
}
