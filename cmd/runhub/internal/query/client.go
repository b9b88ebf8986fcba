// Package query reads MLRuns, the hub's history and its health, with a user's own credentials.
package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// requestTimeout bounds every request but a watch.
const requestTimeout = 30 * time.Second

// Client reads runs from the manager and the hub, and never changes them. It is safe for concurrent use.
type Client struct {
	// Clock may be replaced before the first call.
	Clock clock.WithTicker

	manager      client.WithWatch
	sources      dynamic.Interface
	config       *rest.Config
	server       string
	hubNamespace string
}

// New returns a client for a manager whose hub keeps its Lease in hubNamespace. It contacts nothing.
func New(config *rest.Config, hubNamespace string) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	// A fixed mapper saves each command the round trips of discovery.
	mapper := meta.NewDefaultRESTMapper(nil)
	own := schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	mapper.Add(own.WithKind("MLRun"), meta.RESTScopeNamespace)
	mapper.Add(own.WithKind("WorkerCluster"), meta.RESTScopeRoot)
	mapper.Add(coordinationv1.SchemeGroupVersion.WithKind("Lease"), meta.RESTScopeNamespace)
	mapper.Add(corev1.SchemeGroupVersion.WithKind("ConfigMap"), meta.RESTScopeNamespace)
	mapper.Add(namespaceKind(), meta.RESTScopeRoot)
	manager, err := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, err
	}
	sources, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	c := &Client{Clock: clock.RealClock{}, manager: manager, sources: sources, config: config, server: config.Host, hubNamespace: hubNamespace}
	if parsed, err := url.Parse(config.Host); err == nil {
		c.server = parsed.Redacted()
	}
	return c, nil
}

func namespaceKind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Version: "v1", Kind: "Namespace"}
}

func (c *Client) get(ctx context.Context, key client.ObjectKey, into client.Object) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.manager.Get(ctx, key, into)
}

func (c *Client) list(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.manager.List(ctx, into, options...)
}

// Error is a failure to read, worded with what to do next.
type Error struct {
	message string
	// Passing is true if the same request may work later.
	Passing bool
	// refused is true if the manager does not accept the user's credentials, or their rights.
	refused bool
}

func (e *Error) Error() string { return e.message }

// IsPassing reports whether it is worth trying again.
func IsPassing(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Passing
}

func isRefusal(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.refused
}

// explain words the failure to list or watch MLRuns in a namespace, or in all.
func (c *Client) explain(err error, namespace string) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case apierrors.IsForbidden(err) && namespace == "":
		return &Error{refused: true, message: "you may not read MLRuns in all namespaces; name your own with -n, or ask for the ClusterRole runhub-viewer"}
	case apierrors.IsForbidden(err):
		return &Error{refused: true, message: fmt.Sprintf("you may not read MLRuns in namespace %[1]s; choose another with -n, or ask an administrator to run: "+
			"kubectl --context MANAGER create rolebinding NAME -n %[1]s --clusterrole runhub-viewer --user YOU", namespace)}
	}
	return c.explainServer(err)
}

func (c *Client) explainServer(err error) error {
	var status apierrors.APIStatus
	switch {
	case apierrors.IsNotFound(err):
		return &Error{message: fmt.Sprintf("the manager's CRDs are not installed at %s; if that is a worker, choose the MultiKueue manager with --context, or else run `runhub install manager --context MANAGER`", c.server)}
	case apierrors.IsUnauthorized(err):
		return &Error{refused: true, message: fmt.Sprintf("%s rejects your credentials; log in again, or check --context", c.server)}
	case errors.As(err, &status):
		code := int(status.Status().Code)
		passing := code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusGone
		return &Error{message: fmt.Sprintf("%s answers: %v; try again", c.server, err), Passing: passing}
	}
	if request, failed := errors.AsType[*url.Error](err); failed {
		err = request.Err
	}
	return &Error{Passing: true, message: fmt.Sprintf("cannot reach the manager at %s (%v); check --context, and that the cluster is up", c.server, err)}
}
