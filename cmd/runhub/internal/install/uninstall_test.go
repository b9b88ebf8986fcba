package install

import (
	"context"
	"io"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// purged is a cluster that serves LogTails, and notes the requests that a purge makes.
type purged struct {
	client.Client
	requests []string
}

func (*purged) RESTMapper() meta.RESTMapper {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(schema.FromAPIVersionAndKind(v1alpha1.APIVersion, "LogTail"), meta.RESTScopeRoot)
	return mapper
}

func (p *purged) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	if new(client.ListOptions).ApplyOptions(options).LabelSelector != nil {
		p.requests = append(p.requests, "select "+list.GetObjectKind().GroupVersionKind().Kind)
	}
	return nil
}

func (p *purged) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	p.requests = append(p.requests, "delete "+object.GetName())
	return nil
}

func (*purged) Get(_ context.Context, key client.ObjectKey, _ client.Object, _ ...client.GetOption) error {
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func TestAPurgeWaitsForEachKindsStorage(t *testing.T) {
	served, neverServed, cluster := &stored{}, &stored{}, &purged{}
	served.Name, neverServed.Name = "logtails.runhub.dev", "spokestatuses.runhub.dev"
	if err := (&uninstaller{client: cluster, out: io.Discard}).purge(t.Context(), []*stored{served, neverServed}); err != nil {
		t.Fatal(err)
	}
	if want := []string{"select LogTailList", "delete " + served.Name, "delete " + neverServed.Name}; !slices.Equal(cluster.requests, want) {
		t.Errorf("got %q, want %q", cluster.requests, want)
	}
}
