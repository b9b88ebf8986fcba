package placement

import (
	clone "github.com/huandu/go-clone/generic"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// What a cache holds has to be a runtime.Object, or client-go's mutation detector passes over it.

// GetObjectKind implements runtime.Object.
func (*Pod) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (p *Pod) DeepCopyObject() runtime.Object { return clone.Clone(p) }

// GetObjectKind implements runtime.Object.
func (*Job) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (j *Job) DeepCopyObject() runtime.Object { return clone.Clone(j) }
