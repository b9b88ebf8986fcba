package query

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// namespaceWatch learns that a namespace is deleted. It has to poll: the role view lets a tenant get
// their own namespace, but a watch needs the right to all.
type namespaceWatch struct {
	name string
	uid  types.UID
	// existed tells a namespace that is gone from one that has yet to be made.
	existed bool
	deleted bool
	// hidden means that the user has been refused, and has never read it.
	hidden bool
}

// look learns nothing in an outage, which the next read of MLRuns reports.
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
