package daemon

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

func TestRun(t *testing.T) {
	const stopAt, stopTimeout = time.Minute, 5 * time.Second
	failure := errors.New("failed")
	for name, tc := range map[string]struct {
		returnsAt, wantAt time.Duration
		want              error
	}{
		"it fails by itself":        {time.Second, time.Second, failure},
		"it fails as it stops":      {stopAt + time.Second, stopAt + time.Second, nil},
		"it takes too long to stop": {time.Hour, stopAt + stopTimeout, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), stopAt)
				defer cancel()
				start := time.Now()
				err := Run(ctx, stopTimeout, func() error {
					select {
					case <-time.After(tc.returnsAt):
					case <-t.Context().Done():
					}
					return failure
				})
				if took := time.Since(start); !errors.Is(err, tc.want) || took != tc.wantAt {
					t.Errorf("got %v after %v, want %v after %v", err, took, tc.want, tc.wantAt)
				}
			})
		})
	}
}

func TestAllowed(t *testing.T) {
	cluster, failure := &fake.Clientset{}, errors.New("unreachable")
	cluster.AddReactor("create", "selfsubjectaccessreviews", func(action clienttesting.Action) (bool, runtime.Object, error) {
		create, _ := action.(clienttesting.CreateAction)
		review, _ := create.GetObject().(*authorizationv1.SelfSubjectAccessReview)
		if review.Spec.ResourceAttributes.Verb == "watch" {
			return true, nil, failure
		}
		review.Status.Allowed = review.Spec.ResourceAttributes.Verb == "get"
		return true, review, nil
	})
	for name, tc := range map[string]struct {
		permission Permission
		want       bool
		err        error
	}{
		"get pods/log":     {Permission{Verb: "get", Resource: "pods", Subresource: "log"}, true, nil},
		"list jobs.batch":  {Permission{Verb: "list", Group: "batch", Resource: "jobs"}, false, nil},
		"watch jobs.batch": {Permission{Verb: "watch", Group: "batch", Resource: "jobs"}, false, failure},
	} {
		if got, err := Allowed(t.Context(), cluster, tc.permission); got != tc.want || !errors.Is(err, tc.err) || tc.permission.String() != name {
			t.Errorf("%s: got %t, %v for %s", name, got, err, tc.permission)
		}
	}
}
