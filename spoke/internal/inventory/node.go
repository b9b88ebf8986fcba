package inventory

import (
	clone "github.com/huandu/go-clone/generic"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/spoke/internal/cause"
)

// Node is what the spoke keeps of a node: its name, its labels and what is wrong with it.
type Node struct {
	metav1.ObjectMeta
	Signals []cause.Signal
}

func reduceNode(node *corev1.Node) *Node {
	reduced := &Node{ObjectMeta: model.Identity(&node.ObjectMeta), Signals: cause.SignalsOf(node)}
	reduced.Labels = node.Labels
	return reduced
}

// GetObjectKind implements runtime.Object.
func (*Node) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }

// DeepCopyObject implements runtime.Object.
func (n *Node) DeepCopyObject() runtime.Object { return clone.Clone(n) }
