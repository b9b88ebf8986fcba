package server

import (
	"context"
	"net/http"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authentication/user"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
)

func listingRuns() authorizationv1.ResourceAttributes {
	return authorizationv1.ResourceAttributes{Verb: "list", Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: runsResource().Resource}
}

// scope returns the query for the runs that a reader may list in a namespace, or in all namespaces if it is empty. With
// a name, the query is for that one run, which the reader has to be allowed to get.
func (a *access) scope(ctx context.Context, who user.Info, namespace, name string) (history.Query, error) {
	action := listingRuns()
	if name != "" {
		action.Verb, action.Name = "get", name
	}
	forbidden := refusal(http.StatusForbidden, "%s may not %s MLRuns in namespace %s; choose another, or ask for the role runhub-viewer in it", who.GetName(), action.Verb, namespace)
	if namespace == "" {
		forbidden = refusal(http.StatusForbidden, "%s may not list MLRuns in all namespaces; name a namespace, or ask for the ClusterRole runhub-viewer", who.GetName())
	}
	return a.within(ctx, who, action, history.Query{Namespace: namespace, Name: name}, forbidden)
}

// logScope returns the query for a run whose logs a reader may read.
func (a *access) logScope(ctx context.Context, who user.Info, namespace, name string) (history.Query, error) {
	return a.within(ctx, who, authorizationv1.ResourceAttributes{Verb: "get", Version: "v1", Resource: "pods", Subresource: "log"}, history.Query{Namespace: namespace, Name: name},
		refusal(http.StatusForbidden, "%s may not get pods/log in namespace %s on the manager; ask for a role that has it, such as view", who.GetName(), namespace))
}

// within narrows a query to where a reader may do something, or fails with forbidden.
func (a *access) within(ctx context.Context, who user.Info, action authorizationv1.ResourceAttributes, scope history.Query, forbidden error) (history.Query, error) {
	if everywhere, err := a.allows(ctx, who, action); everywhere || err != nil {
		return scope, err
	} else if scope.Namespace == "" {
		return scope, forbidden
	}
	// A right in a namespace does not extend to an earlier or later namespace of the same name. So the namespace's UID
	// is read afresh, and is part of the key under which the manager's answer is cached.
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	current, err := a.manager.CoreV1().Namespaces().Get(ctx, scope.Namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return scope, forbidden
	} else if err != nil {
		return scope, managerFailure(err)
	}
	scope.NamespaceUID, action.Namespace = current.UID, scope.Namespace
	if allowed, err := a.allowsIn(ctx, who, action, current.UID); err != nil || allowed {
		return scope, err
	}
	return scope, forbidden
}
