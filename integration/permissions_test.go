package integration

import (
	"fmt"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/tools/sandbox"
)

// permissions asks the API servers what the shipped roles allow.
func permissions(t *testing.T, r *rig) {
	const hub, tenant = "system:serviceaccount:runhub-system:runhub-hub", "tenant"
	const spoke = "system:serviceaccount:runhub-system:runhub-spoke"
	for _, c := range r.Clusters() {
		r.kubectl(t, c, "create", "rolebinding", tenant, "--clusterrole=admin", "--user", tenant, "-n", "default")
	}
	type question struct {
		cluster                     *sandbox.Cluster
		user, verb, resource, where string
		want                        bool
	}
	questions := []question{
		{r.Manager, tenant, "list", "runhub.dev/mlruns", "default", true},
		{r.Manager, tenant, "list", "runhub.dev/mlruns", "kube-system", false},
		{r.Manager, tenant, "create", "runhub.dev/mlruns", "default", false},
		{r.Manager, tenant, "delete", "runhub.dev/mlruns", "default", false},
		{r.Manager, tenant, "patch", "runhub.dev/mlruns/status", "default", false},
		{r.Manager, hub, "patch", "runhub.dev/mlruns/status", "default", true},
		{r.Manager, hub, "patch", "jobset.x-k8s.io/jobsets", "default", false},
		{r.Manager, hub, "update", "kueue.x-k8s.io/workloads", "default", false},
		{r.Manager, hub, "get", "/secrets", sandbox.KueueNamespace, false},
		{r.Manager, hub, "get", "/secrets", sandbox.HubNamespace, false}, // It may read only that of its sessions, by name.
		{r.a, spoke, "delete", "/pods", "default", true},
		{r.a, spoke, "patch", "batch/jobs", "default", false},
		{r.a, spoke, "get", "/secrets", "default", false},
		{r.a, hub, "create", "runhub.dev/jobsetreports", "default", false},
		{r.a, tenant, "list", "runhub.dev/jobsetreports", "default", true},
		{r.a, tenant, "create", "runhub.dev/jobsetreports", "default", false},
		{r.a, hub, "watch", "jobset.x-k8s.io/jobsets", "", true},
		{r.a, hub, "delete", "jobset.x-k8s.io/jobsets", "default", false},
		{r.a, hub, "get", "/pods/log", "default", true},
		{r.a, hub, "delete", "/pods", "default", false},
		{r.a, hub, "create", "/pods/exec", "default", false},
	}
	for _, kind := range kinds.All() {
		resource := kind.Group + "/" + kind.Resource().Resource
		questions = append(questions,
			question{r.Manager, hub, "watch", resource, "", true}, question{r.a, hub, "watch", resource, "", true}, question{r.a, spoke, "watch", resource, "", !kind.Parent})
	}
	for _, tc := range questions {
		parts := strings.Split(tc.resource+"/", "/")
		eventually(t, func() error {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User: tc.user,
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: tc.where, Verb: tc.verb, Group: parts[0], Resource: parts[1], Subresource: parts[2],
				},
			}}
			must(t, tc.cluster.Client.Create(t.Context(), review))
			return equal(fmt.Sprintf("%s may %s %s on %s", tc.user, tc.verb, tc.resource, tc.cluster.Name), review.Status.Allowed, tc.want)
		})
	}
}
