package record

import (
	"context"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/trigger"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// fakeSource is a cluster whose watches all have one state, and whose live reads all have one answer.
type fakeSource struct {
	watch.Source
	state watch.State
	found watch.Object
	err   error
	// reads has the resource and the name of each.
	reads []string
}

func (s *fakeSource) State(schema.GroupResource) watch.State { return s.state }

func (*fakeSource) Informer(schema.GroupResource) watch.Informer { return nil }

func (s *fakeSource) Read(_ context.Context, resource schema.GroupResource, _, name string) (watch.Object, error) {
	s.reads = append(s.reads, resource.Resource+"/"+name)
	return s.found, s.err
}

// watching returns the watches of one cluster, whose live reads run at once.
func watching(t *testing.T, name string, source *fakeSource) *clusterWatch {
	w := &watches{
		Options: Options{
			Manager: source, Clock: clocktesting.NewFakeClock(time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)), ReadTimeout: time.Minute,
			Lag: func(string, string) time.Duration { return 0 },
		},
		seen: ledger.New(100), queue: &trigger.Source[model.Key]{}, background: func(read func()) { read() },
	}
	w.clusters = map[string]*clusterWatch{name: w.newClusterWatch(t.Context(), name, source)}
	return w.clusters[name]
}

func named(name string, uid types.UID) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "team", Name: name, UID: uid}
}
