package observe

import (
	clone "github.com/huandu/go-clone/generic"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// What a cache holds has to be a runtime.Object, or client-go's mutation detector passes over it.

// GetObjectKind implements runtime.Object.
func (*JobSet) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (j *JobSet) DeepCopyObject() runtime.Object { return clone.Clone(j) }

// GetObjectKind implements runtime.Object.
func (*Workload) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (w *Workload) DeepCopyObject() runtime.Object { return clone.Clone(w) }

// GetObjectKind implements runtime.Object.
func (*Report) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (r *Report) DeepCopyObject() runtime.Object { return clone.Clone(r) }

// GetObjectKind implements runtime.Object.
func (*SpokeStatus) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (s *SpokeStatus) DeepCopyObject() runtime.Object { return clone.Clone(s) }

// GetObjectKind implements runtime.Object.
func (*Member) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (m *Member) DeepCopyObject() runtime.Object { return clone.Clone(m) }
