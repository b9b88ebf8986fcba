// Package logs prints an attempt's logs: live from its worker, through one of the user's own contexts or
// through the hub, or from the tails that the hub has kept.
package logs

import (
	"context"
	"errors"
	"io"

	corev1 "k8s.io/api/core/v1"
)

var errNotThere = errors.New("the copy is not there")

// route is a way to the pods of one copy.
type route interface {
	// finished reports whether the copy has a result. It fails with errNotThere once the copy is gone.
	finished(context.Context) (bool, error)
	// pods returns the copy's pods, sorted by name.
	pods(context.Context) ([]corev1.Pod, error)
	pod(ctx context.Context, name string) (*corev1.Pod, error)
	log(ctx context.Context, pod string, options *corev1.PodLogOptions) (io.ReadCloser, error)
}

// Copy is an attempt's job, which the user can reach.
type Copy struct {
	// Context is the kubeconfig context that reaches the copy. It is empty if the hub relays the logs.
	Context string
	route   route
}
