package simulation

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// The types here embed nil interfaces, so a call that the simulation does not model is a panic.

var errUnreachable = errors.New("connection refused")

// managerClient is one process's way to the MLRuns.
type managerClient struct {
	cluster.Cluster
	process *process
}

func (m managerClient) GetClient() client.Client { return apiClient{process: m.process} }

func (m managerClient) GetAPIReader() client.Reader { return apiClient{process: m.process} }

func (managerClient) GetEventRecorder(string) events.EventRecorder { return &events.FakeRecorder{} }

type apiClient struct {
	client.Client
	process *process
}

func (a apiClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	run, isRun := into.(*v1alpha1.MLRun)
	if !isRun {
		panic(fmt.Sprintf("the hub gets a %T", into))
	}
	if !a.process.reaches(a.process.h.manager) {
		return errUnreachable
	}
	return a.process.h.runs.get(key.Name, run)
}

// List ignores its options, since all jobs have one namespace and name.
func (a apiClient) List(_ context.Context, into client.ObjectList, _ ...client.ListOption) error {
	list, ofRuns := into.(*v1alpha1.MLRunList)
	if !ofRuns {
		panic(fmt.Sprintf("the hub lists a %T", into))
	}
	if !a.process.reaches(a.process.h.manager) {
		return errUnreachable
	}
	for _, name := range slices.Sorted(maps.Keys(a.process.h.runs.byName)) {
		list.Items = append(list.Items, *a.process.h.runs.byName[name].DeepCopy())
	}
	return nil
}

func (a apiClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	p := a.process
	return a.write(object, func(run *v1alpha1.MLRun) error { return p.h.runs.create(p, run) })
}

func (a apiClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	p := a.process
	data, err := patch.Data(object)
	must(err)
	return a.write(object, func(run *v1alpha1.MLRun) error { return p.h.runs.patch(p, run, data) })
}

func (a apiClient) Delete(_ context.Context, object client.Object, _ ...client.DeleteOption) error {
	p := a.process
	return a.write(object, func(run *v1alpha1.MLRun) error {
		stored := p.h.runs.byName[run.Name]
		if stored == nil {
			return apierrors.NewNotFound(mlRuns(), run.Name)
		}
		p.h.require(p.h.retention < defaultRetention, "I1", "MLRun %s is deleted within its retention", run.Name)
		p.h.require(p.database.outages == 0 && p.database.has(stored), "I8", "MLRun %s is deleted before the history has it", run.Name)
		p.h.note(p.name, "deletes %s", summary{stored})
		p.h.runs.remove(stored)
		return nil
	})
}

func (a apiClient) Status() client.SubResourceWriter { return statusClient{client: a} }

func (a apiClient) write(object client.Object, apply func(*v1alpha1.MLRun) error) error {
	p := a.process
	run, isRun := object.(*v1alpha1.MLRun)
	if !isRun {
		panic(fmt.Sprintf("the hub writes a %T", object))
	}
	if !p.reaches(p.h.manager) {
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
	answer, _ := object.(*metav1.PartialObjectMetadata)
	run := &v1alpha1.MLRun{ObjectMeta: answer.ObjectMeta}
	err := s.client.Patch(ctx, run, patch)
	answer.ObjectMeta = run.ObjectMeta
	return err
}
