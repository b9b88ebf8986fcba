package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// ErrNoRun is in the error of a name that has no run, or none yet.
var ErrNoRun = errors.New("no run")

// Find returns the MLRun of that name, or else the latest run of the JobSet of that name. The name
// may start with a kind and a slash, as kubectl prints it.
func (c *Client) Find(ctx context.Context, namespace, name string) (*v1alpha1.MLRun, error) {
	name = name[strings.Index(name, "/")+1:]
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, fmt.Errorf("%q cannot name an MLRun or a JobSet; `runhub runs` lists the names", name)
	}
	for run, err := range c.Runs(ctx, Filter{Namespace: namespace, Name: name}) {
		return run, err
	}

	// Read first, so that a JobSet which was just submitted again is not taken for its predecessor.
	submitted, err := c.submitted(ctx, namespace, name)
	if err != nil {
		return nil, err
	}
	var runs []*v1alpha1.MLRun
	label := strings.TrimRight(name[:min(len(name), validation.LabelValueMaxLength)], "-.")
	for run, err := range c.Runs(ctx, Filter{Namespace: namespace, sourceLabel: label}) {
		if err != nil {
			return nil, err
		}
		if run.Spec.Source.Name == name && (submitted == nil || slices.ContainsFunc(submitted, func(source *metav1.PartialObjectMetadata) bool {
			return source.UID == run.Spec.Source.UID
		})) {
			runs = append(runs, run)
		}
	}
	switch {
	case runs != nil:
		return slices.MaxFunc(runs, byAge), nil
	case submitted != nil:
		return nil, fmt.Errorf("%s %s has %w yet; if that lasts, check that a hub is running, and that this is its manager", submitted[0].Kind, name, ErrNoRun)
	}
	return nil, fmt.Errorf("%w or JobSet is named %s in namespace %s; see `runhub runs`, or choose another namespace with -n", ErrNoRun, name, namespace)
}

// submitted returns the sources of that name that the user may see. A parent and its JobSet share
// one, and either can have the run.
func (c *Client) submitted(ctx context.Context, namespace, name string) (found []*metav1.PartialObjectMetadata, err error) {
	for _, kind := range sourceKinds() {
		source := &metav1.PartialObjectMetadata{}
		source.SetGroupVersionKind(kind)
		if err := c.get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, source); err == nil {
			source.SetGroupVersionKind(kind)
			found = append(found, source)
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return nil, c.explainServer(err)
		}
	}
	return found, nil
}

// byAge puts the latest run last. Times are in whole seconds, so the order of writing breaks a tie.
func byAge(a, b *v1alpha1.MLRun) int {
	live := func(run *v1alpha1.MLRun) int {
		if run.Status.Phase.Final() {
			return 0
		}
		return 1
	}
	return cmp.Or(a.Spec.Source.CreatedAt.Compare(b.Spec.Source.CreatedAt.Time), live(a)-live(b), a.CreationTimestamp.Compare(b.CreationTimestamp.Time))
}
