package spoke

import (
	"context"
	"fmt"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/spoke/api/v1alpha1"
)

// preflight names what is missing on the cluster, where an informer would only retry for ever.
func preflight(ctx context.Context, config *rest.Config, namespace string) error {
	config = rest.CopyConfig(config)
	config.Timeout = 15 * time.Second
	cluster, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	install := "run `runhub install worker --namespace " + namespace + "`"
	reports := schema.GroupVersionResource{Group: v1alpha1.Group, Version: v1alpha1.Version, Resource: "jobsetreports"}
	for _, required := range []struct {
		resource schema.GroupVersionResource
		fix      string
	}{{reports, install}, {jobset.GroupVersion.WithResource("jobsets"), "install JobSet"}} {
		if served, err := discovery.IsResourceEnabled(cluster.Discovery(), required.resource); err != nil {
			return fmt.Errorf("cannot use the cluster (%w); check the kubeconfig, and that the cluster is up", err)
		} else if !served {
			return fmt.Errorf("the cluster does not serve %s; %s", required.resource.GroupResource(), required.fix)
		}
	}
	for _, need := range []authorizationv1.ResourceAttributes{
		{Verb: "watch", Resource: "pods"},
		{Verb: "patch", Resource: "pods"},
		{Verb: "watch", Resource: "nodes"},
		{Verb: "watch", Group: "batch", Resource: "jobs"},
		{Verb: "watch", Group: jobset.GroupVersion.Group, Resource: "jobsets"},
		{Verb: "create", Group: reports.Group, Resource: reports.Resource},
		{Verb: "create", Group: reports.Group, Resource: "spokestatuses", Namespace: namespace},
	} {
		review, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx,
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &need}}, metav1.CreateOptions{})
		if err != nil {
			return fmt.Errorf("checking the spoke's permissions: %w", err)
		} else if !review.Status.Allowed {
			return fmt.Errorf("the spoke may not %s %s; %s, and use the credentials of its ServiceAccount %s", need.Verb, need.Resource, install, name)
		}
	}
	return nil
}
