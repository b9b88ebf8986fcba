package roster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/watch"
)

func TestTheFleetsUnwatchedKindsAreEachNamedOnce(t *testing.T) {
	type list = []v1alpha1.UnwatchedKind
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, &v1alpha1.WorkerCluster{}, 0, nil)
	for name, unwatched := range map[string]list{
		"a": {{Kind: "RayJob", Reason: v1alpha1.UnwatchedUnsupported}, {Kind: "Job", Reason: v1alpha1.UnwatchedForbidden}},
		"b": {{Kind: "Job", Reason: v1alpha1.UnwatchedForbidden}, {Kind: "RayJob", Reason: v1alpha1.UnwatchedFailing}},
		"c": nil,
	} {
		worker := &v1alpha1.WorkerCluster{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: v1alpha1.WorkerClusterStatus{UnwatchedKinds: unwatched}}
		if err := informer.GetStore().Add(worker); err != nil {
			t.Fatal(err)
		}
	}
	want := list{
		{Kind: "Job", Reason: v1alpha1.UnwatchedForbidden, OnWorker: true},
		{Kind: "RayJob", Reason: v1alpha1.UnwatchedFailing, OnWorker: true},
		{Kind: "RayJob", Reason: v1alpha1.UnwatchedUnsupported, OnWorker: true},
	}
	r := &Roster{published: watch.NewFeed[*v1alpha1.WorkerCluster](informer)}
	if diff := cmp.Diff(want, r.UnwatchedKinds()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
