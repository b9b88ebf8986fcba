package store

import (
	"strconv"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/watch"
)

func TestSourcesThatShareABucketKeepTheirOwnRuns(t *testing.T) {
	informer := toolscache.NewSharedIndexInformer(nil, &Cached{}, 0, indexers())
	s, taken := &Store{Feed: watch.NewFeed[*Cached](informer)}, map[string]bool{}
	for i := 0; ; i++ {
		run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "train-" + strconv.Itoa(i)}}
		run.Spec.Source = v1alpha1.Source{APIGroup: "batch", Kind: "Job", Name: run.Name}
		cached := Hold(run)
		if err := informer.GetIndexer().Add(cached); err != nil {
			t.Fatal(err)
		}
		if got, err := s.OfSource(t.Context(), cached.Key); err != nil || len(got) != 1 || got[0] != run {
			t.Fatalf("%s has %d runs: %v", cached.Key, len(got), err)
		}
		if taken[bucketOf(cached.Key)] {
			return
		}
		taken[bucketOf(cached.Key)] = true
	}
}
