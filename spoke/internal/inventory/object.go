package inventory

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
