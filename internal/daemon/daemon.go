// Package daemon has what the hub and the spoke both do as long-running programs.
package daemon

import (
	"context"
	"path"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
)

// Run calls run and returns its error. Once ctx has ended, it waits at most stopTimeout more, and returns nil. All
// state is in the API server, so nothing is lost by leaving behind an informer that is backing off.
func Run(ctx context.Context, stopTimeout time.Duration, run func() error) error {
	result := make(chan error, 1)
	go func() { result <- run() }()
	select {
	case err := <-result:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-result:
		case <-time.After(stopTimeout):
		}
	}
	return nil
}

// Permission is something that a role may allow.
type Permission authorizationv1.ResourceAttributes

func (p Permission) String() string {
	return p.Verb + " " + path.Join(schema.GroupResource{Group: p.Group, Resource: p.Resource}.String(), p.Subresource)
}

// Allowed asks a cluster whether the caller has a permission.
func Allowed(ctx context.Context, cluster kubernetes.Interface, p Permission) (bool, error) {
	review, err := cluster.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: new(authorizationv1.ResourceAttributes(p))},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}
