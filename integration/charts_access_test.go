package integration

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// accountClient returns a client with a ServiceAccount's token.
func accountClient(t *testing.T, cluster *sandbox.Cluster, namespace, name string) client.Client {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(accountKubeconfig(t, cluster, namespace, name))
	must(t, err)
	config.QPS = -1
	c, err := client.New(config, client.Options{Scheme: cluster.Client.Scheme(), Mapper: cluster.Client.RESTMapper()})
	must(t, err)
	return c
}

// cannotWrite sends every request that could change an object.
func cannotWrite(t *testing.T, c client.Client, object client.Object) {
	t.Helper()
	nothing := client.RawPatch(types.MergePatchType, []byte("{}"))
	for verb, err := range map[string]error{
		"create":        c.Create(t.Context(), object),
		"update":        c.Update(t.Context(), object),
		"patch":         c.Patch(t.Context(), object, nothing),
		"update status": c.Status().Update(t.Context(), object),
		"patch status":  c.Status().Patch(t.Context(), object, nothing),
		"delete":        c.Delete(t.Context(), object),
		"delete all":    c.DeleteAllOf(t.Context(), object, client.InNamespace(object.GetNamespace())),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s %T: got %v, want it forbidden", verb, object, err)
		}
	}
}

func (p *packaging) forbiddenRequests(t *testing.T) {
	namespace := p.finished.Namespace
	for _, c := range []*sandbox.Cluster{p.Manager, p.a} {
		hub := accountClient(t, c, addOnNamespace, "runhub-hub")
		js := sandbox.NewJobSet(namespace, "untouched", "")
		must(t, c.Client.Create(t.Context(), js))
		must(t, hub.Get(t.Context(), client.ObjectKeyFromObject(js), js))
		cannotWrite(t, hub, js)
		for _, where := range []string{addOnNamespace, sandbox.KueueNamespace, namespace} {
			must(t, equal("reading Secrets in "+where+" is forbidden", []bool{
				apierrors.IsForbidden(hub.Get(t.Context(), client.ObjectKey{Namespace: where, Name: "workers"}, &corev1.Secret{})),
				apierrors.IsForbidden(hub.List(t.Context(), &corev1.SecretList{}, client.InNamespace(where))),
			}, []bool{true, true}))
		}
	}

	tenant := p.tenant(t, p.Manager, namespace)
	eventually(t, func() error {
		return tenant.Get(t.Context(), client.ObjectKeyFromObject(p.finished), &v1alpha1.MLRun{})
	})
	cannotWrite(t, tenant, p.finished.DeepCopy())

	var reports spokeapi.JobSetReportList
	tenant = p.tenant(t, p.a, namespace)
	eventually(t, func() error { return tenant.List(t.Context(), &reports, client.InNamespace(namespace)) })
	cannotWrite(t, tenant, &reports.Items[0])
}

// tenant returns the client of a namespace's admin. No controller here aggregates roles, so it is
// bound to each of those that admin would have.
func (p *packaging) tenant(t *testing.T, cluster *sandbox.Cluster, namespace string) client.Client {
	t.Helper()
	must(t, cluster.Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tenant"}}))
	var roles rbacv1.ClusterRoleList
	must(t, cluster.Client.List(t.Context(), &roles))
	for _, role := range roles.Items {
		if slices.ContainsFunc([]string{"view", "edit", "admin"}, func(to string) bool { return role.Labels["rbac.authorization.k8s.io/aggregate-to-"+to] == "true" }) {
			must(t, cluster.Client.Create(t.Context(), &rbacv1.RoleBinding{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tenant-" + role.Name},
				RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
				Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "tenant"}},
			}))
		}
	}
	return accountClient(t, cluster, namespace, "tenant")
}

func (p *packaging) subjects(t *testing.T) {
	const first, second = "first@p.iam.gserviceaccount.com", "second@p.iam.gserviceaccount.com"
	const lease, secret = "update lease/runhub-hub -n runhub-system", "get secret/worker-a -n default"
	install := func(flags ...string) {
		must(t, p.Manager.Install(runhub, append([]string{"manager", "--kueue-namespace=default"}, flags...)...))
	}

	must(t, p.a.Install(runhub, "worker", "--subject", first))
	p.may(t, true, p.a, first, "list jobsets -A")
	p.may(t, false, p.a, first, "delete pods -A")

	install("--subject", first)
	p.may(t, false, p.Manager, first, secret)
	install("--kueue-secret", "worker-a")
	for _, request := range []string{secret, lease, "list mlruns -A"} {
		p.may(t, true, p.Manager, first, request)
	}
	install("--subject", second)
	install()
	for _, request := range []string{secret, lease, "list mlruns -A"} {
		p.may(t, false, p.Manager, first, request)
		p.may(t, true, p.Manager, second, request)
	}

	install("--add-subject", first)
	install("--add-kueue-secret", "worker-b")
	must(t, p.a.Install(runhub, "worker", "--add-subject", second))
	for _, user := range []string{first, second} {
		for _, request := range []string{secret, "get secret/worker-b -n default", lease, "list mlruns -A"} {
			p.may(t, true, p.Manager, user, request)
		}
		p.may(t, true, p.a, user, "list jobsets -A")
	}
	p.kubectl(t, p.a, "delete", "clusterrolebindings,rolebindings", "-A", "-l", "runhub.dev/subjects")
	p.may(t, false, p.a, first, "list jobsets -A")
}
