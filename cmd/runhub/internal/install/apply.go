package install

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	fieldOwner     = "runhub-install"
	requestTimeout = 30 * time.Second
	// establishTimeout allows for a cluster with several API servers, which delays new CRDs by 5 s.
	establishTimeout = time.Minute
)

// Apply creates or updates the objects by server-side apply, prints a line for each, and waits
// until the CRDs among them are served. It is safe to repeat.
func (m Manifests) Apply(ctx context.Context, config *rest.Config, out io.Writer) error {
	c, err := newClient(config)
	if err != nil {
		return err
	}
	var plurals []string
	for _, object := range m {
		name := strings.ToLower(object.GetKind()) + "/" + object.GetName()
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object.DeepCopy()), client.FieldOwner(fieldOwner), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s: %w; %s", name, err, advice(err))
		}
		fmt.Fprintln(out, name, "applied")
		if plural, found, _ := unstructured.NestedString(object.Object, "spec", "names", "plural"); found {
			plurals = append(plurals, plural)
		}
	}
	return awaitServed(ctx, withTimeout(config), plurals)
}

func newClient(config *rest.Config) (client.Client, error) {
	return client.New(withTimeout(config), client.Options{})
}

func withTimeout(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Timeout = requestTimeout
	return config
}

func advice(err error) string {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
		return "use a cluster administrator's credentials, or ask one to run this"
	case apierrors.IsNotFound(err):
		return "check that the namespace exists, and run this again"
	}
	return "check the kubeconfig and the cluster, and run this again"
}

func awaitServed(ctx context.Context, config *rest.Config, plurals []string) error {
	apis, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	for _, plural := range plurals {
		resource := schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: plural}
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, establishTimeout, true, func(context.Context) (bool, error) {
			return discovery.IsResourceEnabled(apis, resource)
		}); err != nil {
			return fmt.Errorf("waiting for %s to be served: %w; look at the status of its CRD", resource.GroupResource(), err)
		}
	}
	return nil
}
