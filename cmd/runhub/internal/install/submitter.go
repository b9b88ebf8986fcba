package install

import (
	"context"
	"errors"
	"fmt"
	"io"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// policyKinds returns the kinds of the admission policy that stamps the submitter on jobs. The binding,
// which puts the policy in force, comes first.
func policyKinds() []schema.GroupKind {
	return []schema.GroupKind{
		{Group: admissionregistrationv1.GroupName, Kind: "MutatingAdmissionPolicyBinding"}, {Group: admissionregistrationv1.GroupName, Kind: "MutatingAdmissionPolicy"},
	}
}

// policyVersion returns the version in which a cluster serves the policy, or none.
func policyVersion(mapper meta.RESTMapper) (string, error) {
	mapping, err := mapper.RESTMapping(policyKinds()[0], "v1", "v1beta1")
	if meta.IsNoMatchError(err) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return mapping.GroupVersionKind.Version, nil
}

// installedPolicy returns the submitter policy and its binding, as far as they exist on the cluster.
func installedPolicy(ctx context.Context, c client.Client) (objects []*stored, err error) {
	version, err := policyVersion(c.RESTMapper())
	if err != nil || version == "" {
		return nil, err
	}
	for _, kind := range policyKinds() {
		object := &stored{}
		object.SetGroupVersionKind(kind.WithVersion(version))
		if err := c.Get(ctx, client.ObjectKey{Name: v1alpha1.SubmitterPolicy}, object); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil {
			object.SetGroupVersionKind(kind.WithVersion(version))
			objects = append(objects, object)
		}
	}
	return objects, nil
}

// SubmitterPolicy returns the policy's manifests, in the version that the manager serves. If wanted is nil,
// it returns them only if they are installed, so that they are upgraded.
func SubmitterPolicy(ctx context.Context, config *rest.Config, wanted *bool) (Manifests, error) {
	c, err := newClient(config)
	if err != nil {
		return nil, err
	}
	if wanted == nil {
		installed, err := installedPolicy(ctx, c)
		if err != nil || installed == nil {
			return nil, explain(err)
		}
	} else if !*wanted {
		return nil, nil
	}
	version, err := policyVersion(c.RESTMapper())
	if err != nil {
		return nil, explain(err)
	} else if version == "" {
		return nil, errors.New("nothing was changed, because --record-submitter needs MutatingAdmissionPolicies, which the manager does not serve; use Kubernetes 1.36, " +
			"or from 1.34 start its API server with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true")
	}
	objects, err := load(Options{}, "admission/submitter.yaml")
	for _, object := range objects {
		object.SetAPIVersion(admissionregistrationv1.GroupName + "/" + version)
	}
	return objects, err
}

// RemoveSubmitterPolicy deletes the submitter policy and its binding, and prints a line for each.
func RemoveSubmitterPolicy(ctx context.Context, config *rest.Config, out io.Writer) error {
	c, err := newClient(config)
	if err != nil {
		return err
	}
	installed, err := installedPolicy(ctx, c)
	if err != nil {
		return fmt.Errorf("looking for the admission policy: %w", explain(err))
	}
	return explain((&uninstaller{client: c, out: out}).deleteAll(ctx, installed))
}
