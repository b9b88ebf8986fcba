package simulation

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// The types here embed nil interfaces, so a call that the simulation does not model is a panic.

var errUnreachable = errors.New("connection refused")

// connection is one process's caches of a cluster, and its client.
type connection struct {
	cluster.Cluster
	process *process
	site    *site
	// Only the manager has all but reports, and only a worker with a spoke has those.
	jobSets, workloads, reports, runs *informer
	informers                         []*informer
}

func (p *process) connect(to *site) *connection {
	c := &connection{process: p, site: to}
	watch := func(s *stream) *informer {
		c.informers = append(c.informers, p.watch(s))
		return c.informers[len(c.informers)-1]
	}
	if c.jobSets = watch(to.jobSets); to.spoke {
		c.reports = watch(to.reports)
	} else if to == p.h.manager {
		c.workloads, c.runs = watch(to.workloads), watch(p.h.runs.stream)
	}
	return c
}

func (c *connection) GetCache() cache.Cache { return caches{connection: c} }

func (c *connection) GetClient() client.Client { return apiClient{connection: c} }

func (c *connection) GetAPIReader() client.Reader { return apiClient{connection: c} }

func (c *connection) GetRESTMapper() meta.RESTMapper { return mapper{site: c.site} }

func (*connection) GetEventRecorder(string) events.EventRecorder { return &events.FakeRecorder{} }

type caches struct {
	cache.Cache
	connection *connection
}

func (c caches) GetInformer(_ context.Context, object client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	switch object.(type) {
	case *jobset.JobSet:
		return c.connection.jobSets, nil
	case *kueue.Workload:
		return c.connection.workloads, nil
	case *spoke.JobSetReport:
		return c.connection.reports, nil
	case *v1alpha1.MLRun:
		return c.connection.runs, nil
	}
	return nil, fmt.Errorf("no cache has a %T", object)
}

// mapper knows a worker's optional kinds.
type mapper struct {
	meta.RESTMapper
	site *site
}

func (m mapper) KindFor(resource schema.GroupVersionResource) (schema.GroupVersionKind, error) {
	if m.site.spoke && resource.Resource == "jobsetreports" {
		return resource.GroupVersion().WithKind("JobSetReport"), nil
	}
	return schema.GroupVersionKind{}, &meta.NoResourceMatchError{PartialResource: resource}
}

type apiClient struct {
	client.Client
	connection *connection
}

func (a apiClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	p, site := a.connection.process, a.connection.site
	p.h.require(site == p.h.manager || p.inBackground, "I5", "a reconcile waits for %s", site)
	if !p.reaches(site) {
		return errUnreachable
	}
	if run, isRun := into.(*v1alpha1.MLRun); isRun {
		return p.h.runs.get(key.Name, run)
	}
	if site.holder == nil {
		return apierrors.NewNotFound(schema.GroupResource{Group: jobset.GroupVersion.Group, Resource: "jobsets"}, key.Name)
	}
	into.SetUID(site.holder.uid)
	return nil
}

func (a apiClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	p := a.connection.process
	return a.write(object, func(run *v1alpha1.MLRun) error { return p.h.runs.create(p, run) })
}

func (a apiClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	p := a.connection.process
	data, err := patch.Data(object)
	must(err)
	return a.write(object, func(run *v1alpha1.MLRun) error { return p.h.runs.patch(p, run, data) })
}

func (a apiClient) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	a.connection.process.h.require(false, "I1", "MLRun %s is deleted within its retention", object.GetName())
	return nil
}

func (a apiClient) Status() client.SubResourceWriter { return statusClient{client: a} }

func (a apiClient) write(object client.Object, apply func(*v1alpha1.MLRun) error) error {
	p := a.connection.process
	run, isRun := object.(*v1alpha1.MLRun)
	if !isRun {
		panic(fmt.Sprintf("the hub writes a %T", object))
	}
	if !p.reaches(a.connection.site) {
		return errUnreachable
	}
	if err := apply(run); err != nil {
		return err
	}
	return p.wrote()
}

type statusClient struct {
	client.SubResourceWriter
	client apiClient
}

func (s statusClient) Patch(ctx context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.client.Patch(ctx, object, patch)
}
