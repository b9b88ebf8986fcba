package store

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/pack"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// Cached is an MLRun as the hub holds it. Most MLRuns are over and only wait for their retention to end, so those
// are packed into a tenth of the memory. A Cached is shared, and never modified.
type Cached struct {
	// ObjectMeta has only its identity.
	metav1.ObjectMeta
	Key   model.Key
	Phase v1alpha1.Phase

	// awaited are the workers on which it has an attempt that is open, or lacks the worker's identity.
	awaited []string
	// One of whole and packed is set.
	whole   *v1alpha1.MLRun
	packed  []byte
	packer  *pack.Packer
	endedAt int64
}

// Hold wraps a run in a Cached without packing it.
func Hold(run *v1alpha1.MLRun) *Cached {
	cached := &Cached{
		ObjectMeta: metav1.ObjectMeta{Namespace: run.Namespace, Name: run.Name, UID: run.UID, ResourceVersion: run.ResourceVersion},
		Key:        kinds.KeyOf(run), Phase: run.Status.Phase, whole: run, endedAt: model.Extent(run).To.Unix(),
	}
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; a.Cluster != "" && (a.Open() || !a.Identity.Known()) {
			cached.awaited = append(cached.awaited, a.Cluster)
		}
	}
	return cached
}

// Resource is that of MLRuns.
func Resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: "mlruns"}
}

// Kind is the watch of the manager's MLRuns.
func Kind() watch.Kind {
	shapes, packer := model.NewShapes(), pack.New()
	kind := watch.Reducing("MLRun", Resource(), func(run *v1alpha1.MLRun) *Cached {
		run.TypeMeta, run.ManagedFields = metav1.TypeMeta{}, nil
		cached := Hold(run)
		if atRest(run) {
			if text, err := pack.Marshal(run); err == nil {
				// Cloning drops the buffer's spare capacity.
				cached.whole, cached.packed, cached.packer = nil, slices.Clone(packer.Compress(text)), &packer
				return cached
			}
		}
		run.Status.PodSets, run.Status.Labels = shapes.PodSets(run.Status.PodSets), shapes.Labels(run.Status.Labels)
		for i := range run.Status.Attempts {
			for j := range run.Status.Attempts[i].Allocations {
				allocation := &run.Status.Attempts[i].Allocations[j]
				allocation.PodSets = shapes.PodSets(allocation.PodSets)
			}
		}
		return cached
	})
	kind.Required = true
	return kind
}

// atRest reports whether a run is over, and nothing waits to add to it.
func atRest(run *v1alpha1.MLRun) bool {
	return run.Status.Settled() && run.Status.OutcomeKnown() && len(run.Finalizers) == 0 && run.DeletionTimestamp == nil
}

// Run returns the MLRun, which must not be modified. It takes some 30 µs if that is packed.
func (c *Cached) Run() *v1alpha1.MLRun {
	if c.whole != nil {
		return c.whole
	}
	run, err := c.packer.Unpack(c.packed)
	if err != nil {
		panic(err) // This process packed the run itself, so a failure is a bug.
	}
	return run
}

// Active returns the MLRun, or nil if it is packed. A packed one is settled, and has a known outcome and no finalizer.
func (c *Cached) Active() *v1alpha1.MLRun { return c.whole }

// LastedUntil reports whether any of the run went on at a time, or later.
func (c *Cached) LastedUntil(t time.Time) bool { return c.endedAt >= t.Unix() }

// GetObjectKind implements runtime.Object.
func (*Cached) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object, without which client-go's mutation detector passes over it.
func (c *Cached) DeepCopyObject() runtime.Object {
	copied := *c
	copied.whole = c.whole.DeepCopy()
	return &copied
}
