package query

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// namespaceWatch detects the deletion of a namespace. It has to poll: the view role lets a tenant get
// their own namespace, but a watch needs the right to all namespaces.
type namespaceWatch struct {
	name string
	uid  types.UID
	// existed tells a namespace that is gone from one that has yet to be made.
	existed bool
	deleted bool
	// hidden means that the user was refused access to the namespace, and has never read it.
	hidden bool
}

// look reads the namespace once. It ignores an outage, which the next read of MLRuns reports.
func (n *namespaceWatch) look(ctx context.Context, c *Client) {
	namespace := &metav1.PartialObjectMetadata{}
	namespace.SetGroupVersionKind(namespaceKind())
	switch err := c.get(ctx, client.ObjectKey{Name: n.name}, namespace); {
	case err == nil:
		n.deleted = namespace.DeletionTimestamp != nil || n.uid != "" && n.uid != namespace.UID
		n.uid, n.existed, n.hidden = namespace.UID, true, false
	case apierrors.IsNotFound(err):
		n.deleted = n.existed
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		n.hidden = n.uid == ""
	}
}
