package install

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func mustBuild(t *testing.T, build func(Options) (Manifests, error), options Options) Manifests {
	t.Helper()
	manifests, err := build(options)
	if err != nil {
		t.Fatal(err)
	}
	return manifests
}

// rbac has the fields of every kind of role and binding.
type rbac struct {
	rbacv1.ClusterRole
	Subjects []rbacv1.Subject `json:"subjects"`
	RoleRef  rbacv1.RoleRef   `json:"roleRef"`
}

func asRBAC(t *testing.T, object *unstructured.Unstructured) (result rbac) {
	t.Helper()
	content, err := object.MarshalJSON()
	if err == nil {
		err = json.Unmarshal(content, &result)
	}
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// grants returns a line for each resource of each rule that has more than reading, or concerns the
// core group, where Secrets are. It fails on any rule that is open-ended.
func grants(t *testing.T, manifests Manifests) (lines []string) {
	t.Helper()
	for _, object := range manifests {
		role := asRBAC(t, object)
		if role.AggregationRule != nil {
			t.Errorf("%s aggregates other roles", role.Name)
		}
		for _, rule := range role.Rules {
			if strings.Contains(strings.Join(slices.Concat(rule.APIGroups, rule.Resources, rule.Verbs), ""), "*") || len(rule.NonResourceURLs) > 0 {
				t.Errorf("%s has the open-ended rule %+v", role.Name, rule)
			}
			for _, group := range rule.APIGroups {
				verbs := slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool {
					return group != "" && (verb == "get" || verb == "list" || verb == "watch")
				})
				for _, resource := range rule.Resources {
					if len(verbs) > 0 {
						lines = append(lines, fmt.Sprintf("%s/%s: %v %s/%s %v", role.Namespace, role.Name, verbs, group, resource, rule.ResourceNames))
					}
				}
			}
		}
	}
	return lines
}

func TestRolesGrantLittleBeyondReading(t *testing.T) {
	// The tenants' roles are absent from these lists.
	hub := []string{
		"/runhub-hub: [get list watch] /namespaces []", // For export's namespace selector.
		"/runhub-hub: [create delete] runhub.dev/mlruns []",
		"/runhub-hub: [create delete] runhub.dev/workerclusters []",
		"/runhub-hub: [patch] runhub.dev/mlruns []", // For export's finalizer.
		"/runhub-hub: [patch] runhub.dev/mlruns/status []",
		"/runhub-hub: [patch] runhub.dev/workerclusters/status []",
		"/runhub-hub: [create patch] events.k8s.io/events []",
		// The manager says who a caller of the hub's API is, and what that caller may read.
		"/runhub-hub: [create] authentication.k8s.io/tokenreviews []",
		"/runhub-hub: [create] authorization.k8s.io/subjectaccessreviews []",
		"/runhub-hub: [get] /configmaps [extension-apiserver-authentication]",
		"ml/runhub-hub-lease: [create] coordination.k8s.io/leases []",
		"ml/runhub-hub-lease: [update] coordination.k8s.io/leases [runhub-hub]",
		"ml/runhub-hub-lease: [get update] /configmaps [runhub-hubs runhub-notifications]",
		"ml/runhub-hub-lease: [get update] /secrets [runhub-sessions]",
		"ml/runhub-hub-lease: [create patch] /events []",
		"ml/runhub-lease-viewer: [get] /configmaps [runhub-hubs]",
	}
	const reader = "/runhub-hub-reader: [get] /namespaces [kube-system]" // The hub knows a cluster by its UID.
	// Nothing here changes a JobSet or a Job, or reads a Secret.
	reporter := []string{
		"/runhub-spoke: [get list watch] /nodes []",
		"/runhub-spoke: [get list watch] /pods []",
		"/runhub-spoke: [list] /events []", // For why a controller makes no pods.
		"/runhub-spoke: [create patch delete] runhub.dev/jobsetreports []",
		"/runhub-spoke: [create patch] events.k8s.io/events []",
		"ml/runhub-spoke: [create] coordination.k8s.io/leases []",
		"ml/runhub-spoke: [update] coordination.k8s.io/leases [runhub-spoke]",
		"ml/runhub-spoke: [create patch] runhub.dev/spokestatuses []",
		"ml/runhub-spoke: [create patch] /events []",
		reader,
	}
	relay := []string{"/runhub-hub-reader: [get list] /pods []", "/runhub-hub-reader: [get] /pods/log []"}
	tails := []string{"/runhub-spoke: [get] /pods/log []", "/runhub-spoke: [create delete] runhub.dev/logtails []"}
	repair := []string{"/runhub-spoke: [patch delete] /pods []", "/runhub-spoke: [patch] /pods/status []"}
	spoke := slices.Concat(reporter, repair, relay, tails)
	without := func(access LogAccess) func(Options) (Manifests, error) {
		return func(options Options) (Manifests, error) {
			options.Logs = access
			return Worker(options)
		}
	}
	onlyReporting := func(options Options) (Manifests, error) {
		options.Repair = RepairReport
		return Worker(options)
	}
	withoutSpoke := func(options Options) (Manifests, error) {
		options.WithoutSpoke = true
		return Worker(options)
	}
	for name, tc := range map[string]struct {
		build   func(Options) (Manifests, error)
		secrets []string
		want    []string
	}{
		"a manager":                         {Manager, nil, hub},
		"a manager with an empty list":      {Manager, []string{}, hub},
		"a manager with Secrets":            {Manager, []string{"b", "a", "b"}, slices.Concat(hub, []string{"kueue/runhub-hub-kubeconfigs: [get] /secrets [a b]"})},
		"a worker":                          {Worker, nil, spoke},
		"a worker whose spoke only reports": {onlyReporting, nil, slices.Concat(reporter, relay, tails)},
		"a worker without the relay":        {without(LogAccess{NoRelay: true}), nil, slices.Concat(reporter, repair, tails)},
		"a worker without tails":            {without(LogAccess{NoTails: true}), nil, slices.Concat(reporter, repair, relay)},
		"a worker without a spoke":          {withoutSpoke, nil, append(relay, reader)},
		"a worker never gets those Secrets": {Worker, []string{"a"}, spoke},
	} {
		t.Run(name, func(t *testing.T) {
			manifests := mustBuild(t, tc.build, Options{Namespace: "ml", KueueNamespace: "kueue", KueueSecrets: tc.secrets})
			if diff := cmp.Diff(slices.Sorted(slices.Values(tc.want)), slices.Sorted(slices.Values(grants(t, manifests)))); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestManifestsUseTheGivenNamespace(t *testing.T) {
	for role, build := range map[string]func(Options) (Manifests, error){"manager": Manager, "worker": Worker} {
		// YAML would take the last two for a number and a boolean.
		for _, namespace := range []string{"ml", "123", "no"} {
			t.Run(role+" in "+namespace, func(t *testing.T) {
				earlier := map[string]bool{"Namespace//kueue": true}
				requireEarlier := func(kind, namespace, name string) {
					if id := kind + "/" + namespace + "/" + name; !earlier[id] {
						t.Errorf("%s is used before it is applied", id)
					}
				}
				for _, object := range mustBuild(t, build, Options{Namespace: namespace, KueueNamespace: "kueue", KueueSecrets: []string{"a"}}) {
					if strings.Contains(fmt.Sprint(object.Object), DefaultNamespace) {
						t.Errorf("%s %s names the default namespace", object.GetKind(), object.GetName())
					}
					if object.GetNamespace() != "" {
						requireEarlier("Namespace", "", object.GetNamespace())
					}
					if binding := asRBAC(t, object); strings.HasSuffix(binding.Kind, "Binding") {
						requireEarlier(binding.RoleRef.Kind, binding.Namespace, binding.RoleRef.Name)
						account := "runhub-hub"
						if binding.RoleRef.Name == "runhub-spoke" {
							account = "runhub-spoke"
						}
						requireEarlier("ServiceAccount", namespace, account)
						want := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: namespace, Name: account}}
						if binding.RoleRef.Name == "runhub-lease-viewer" {
							want = []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: "Group", Name: "system:authenticated"}}
						}
						if !slices.Equal(binding.Subjects, want) {
							t.Errorf("%s binds %+v, want %+v", binding.Name, binding.Subjects, want)
						}
					}
					earlier[object.GetKind()+"/"+object.GetNamespace()+"/"+object.GetName()] = true
				}
			})
		}
	}
}

func TestEachClusterGetsItsOwnCRDs(t *testing.T) {
	for name, tc := range map[string]struct {
		build        func(Options) (Manifests, error)
		withoutSpoke bool
		want         []string
	}{
		"a manager":                {Manager, false, []string{"mlruns.runhub.dev", "workerclusters.runhub.dev"}},
		"a worker":                 {Worker, false, []string{"jobsetreports.runhub.dev", "spokestatuses.runhub.dev", "logtails.runhub.dev"}},
		"a worker without a spoke": {Worker, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, object := range mustBuild(t, tc.build, Options{Namespace: "ml", WithoutSpoke: tc.withoutSpoke}) {
				if object.GetKind() == "CustomResourceDefinition" {
					got = append(got, object.GetName())
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestLabels(t *testing.T) {
	for _, object := range mustBuild(t, Manager, Options{Namespace: "ml", KueueNamespace: "kueue", KueueSecrets: []string{"a"}}) {
		want := map[string]string{"app.kubernetes.io/part-of": "runhub"}
		switch {
		case object.GetKind() == "Namespace":
			want = nil
		case object.GetName() == "runhub-viewer": // The only role that tenants get unasked.
			want["rbac.authorization.k8s.io/aggregate-to-view"] = "true"
		}
		if diff := cmp.Diff(want, object.GetLabels()); diff != "" {
			t.Errorf("%s %s (-want +got):\n%s", object.GetKind(), object.GetName(), diff)
		}
	}
}

func TestPrintedManifestsReadBack(t *testing.T) {
	want := mustBuild(t, Manager, Options{Namespace: "123", KueueNamespace: "kueue", KueueSecrets: []string{"a"}})
	var printed strings.Builder
	if err := want.Print(&printed); err != nil {
		t.Fatal(err)
	}
	var got Manifests
	for _, document := range strings.Split("\n"+printed.String(), "\n---\n")[1:] {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			t.Fatal(err)
		}
		got = append(got, object)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
