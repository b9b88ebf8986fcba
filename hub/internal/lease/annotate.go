package lease

import (
	"context"
	"encoding/json"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Annotating makes each write of the lock also annotate the Lease with the kinds that the hub does not watch. The Lease
// is renewed anyway, so the annotation costs no request. The lock may be nil.
func Annotating(lock resourcelock.Interface, unwatched func() []v1alpha1.UnwatchedKind) resourcelock.Interface {
	if held, ok := lock.(*resourcelock.LeaseLock); ok {
		held.Client = annotatingClient{held.Client, unwatched}
	}
	return lock
}

type annotatingClient struct {
	coordinationclient.LeasesGetter
	unwatched func() []v1alpha1.UnwatchedKind
}

func (c annotatingClient) Leases(namespace string) coordinationclient.LeaseInterface {
	return annotatingLeases{c.LeasesGetter.Leases(namespace), c.unwatched}
}

type annotatingLeases struct {
	coordinationclient.LeaseInterface
	unwatched func() []v1alpha1.UnwatchedKind
}

func (l annotatingLeases) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Create(ctx, l.annotated(lease), options)
}

func (l annotatingLeases) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return l.LeaseInterface.Update(ctx, l.annotated(lease), options)
}

func (l annotatingLeases) annotated(lease *coordinationv1.Lease) *coordinationv1.Lease {
	delete(lease.Annotations, v1alpha1.UnwatchedKindsAnnotation)
	if unwatched := l.unwatched(); len(unwatched) > 0 {
		text, _ := json.Marshal(unwatched) // It holds only strings and booleans.
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, v1alpha1.UnwatchedKindsAnnotation, string(text))
	}
	return lease
}
