package lease

import (
	"context"
	"testing"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// leases keeps the Lease that was last written. Somebody else annotates it as it is created.
type leases struct {
	coordinationclient.LeaseInterface
	stored *coordinationv1.Lease
}

func (l *leases) Leases(string) coordinationclient.LeaseInterface { return l }

func (l *leases) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, "owner", "ops")
	return l.Update(ctx, lease, metav1.UpdateOptions{})
}

func (l *leases) Update(_ context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	l.stored = lease.DeepCopy()
	return lease, nil
}

func TestEachWriteSaysWhichKindsAreNotWatched(t *testing.T) {
	var unwatched []v1alpha1.UnwatchedKind
	server := &leases{}
	lock := Annotating(&resourcelock.LeaseLock{Client: server}, func() []v1alpha1.UnwatchedKind { return unwatched })
	for i, step := range []struct {
		write     func(context.Context, resourcelock.LeaderElectionRecord) error
		unwatched []v1alpha1.UnwatchedKind
		want      string
	}{
		{lock.Create, []v1alpha1.UnwatchedKind{{Kind: "RayJob", Reason: v1alpha1.UnwatchedExcluded}}, `[{"kind":"RayJob","reason":"Excluded"}]`},
		{lock.Update, []v1alpha1.UnwatchedKind{{Kind: "Job", Reason: v1alpha1.UnwatchedForbidden, OnWorker: true}}, `[{"kind":"Job","reason":"Forbidden","onWorker":true}]`},
		{lock.Update, nil, ""},
	} {
		unwatched = step.unwatched
		if err := step.write(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "hub"}); err != nil {
			t.Fatal(err)
		}
		want := map[string]string{"owner": "ops"}
		if step.want != "" {
			want["runhub.dev/unwatched-kinds"] = step.want
		}
		if diff := cmp.Diff(want, server.stored.Annotations); diff != "" {
			t.Errorf("write %d (-want +got):\n%s", i, diff)
		}
	}
}

func TestAnnotatingLeavesAHubWithoutALockSo(t *testing.T) {
	if lock := Annotating(nil, nil); lock != nil {
		t.Errorf("got the lock %v", lock)
	}
}
