package install

import (
	"context"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// applied is a cluster that has these objects, and answers only Get.
type applied struct {
	client.Reader
	objects Manifests
}

func (a applied) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := "Role"
	switch into.(type) {
	case *rbacv1.ClusterRole:
		kind = "ClusterRole"
	case *rbacv1.ClusterRoleBinding:
		kind = "ClusterRoleBinding"
	}
	for _, object := range a.objects {
		if object.GetKind() == kind && client.ObjectKeyFromObject(object) == key {
			return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, into)
		}
	}
	return apierrors.NewNotFound(rbacv1.Resource(kind), key.Name)
}

func TestAWorkersChoicesAreReadBack(t *testing.T) {
	users := []string{"a", "b"}
	for name, tc := range map[string]struct {
		options Options
		deleted []string
		want    Earlier
	}{
		"the default":               {Options{}, nil, Earlier{Namespace: "ops", Repair: RepairSafe}},
		"report, with users":        {Options{Repair: RepairReport, Subjects: users}, nil, Earlier{Namespace: "ops", Repair: RepairReport, Subjects: users}},
		"report, the hub unbound":   {Options{Repair: RepairReport}, []string{"ClusterRoleBinding/" + workerRole}, Earlier{Namespace: "ops", Repair: RepairReport}},
		"report, its role deleted":  {Options{Repair: RepairReport}, []string{"ClusterRole/" + spokeRole}, Earlier{Namespace: "ops", WithoutSpoke: true}},
		"no spoke":                  {Options{WithoutSpoke: true}, nil, Earlier{Namespace: "ops", WithoutSpoke: true}},
		"no spoke, the hub unbound": {Options{WithoutSpoke: true}, []string{"ClusterRoleBinding/" + workerRole}, Earlier{WithoutSpoke: true}},
		"nothing is left":           {Options{WithoutSpoke: true}, []string{"ClusterRoleBinding/" + workerRole, "ClusterRole/" + workerRole}, Earlier{}},
	} {
		t.Run(name, func(t *testing.T) {
			tc.options.Namespace = "ops"
			objects := slices.DeleteFunc(mustBuild(t, Worker, tc.options), func(o *unstructured.Unstructured) bool {
				return slices.Contains(tc.deleted, o.GetKind()+"/"+o.GetName())
			})
			got, err := earlierWorker(t.Context(), applied{objects: objects})
			if diff := cmp.Diff(tc.want, got); err != nil || diff != "" {
				t.Errorf("error %v, and (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestAnInterruptedInstallationStillGetsItsSpoke(t *testing.T) {
	objects := mustBuild(t, Worker, Options{Namespace: "ops"})
	for count := range objects {
		if got, err := earlierWorker(t.Context(), applied{objects: objects[:count]}); err != nil || got.WithoutSpoke {
			t.Errorf("after %d objects: got %+v, %v", count, got, err)
		}
	}
}

func TestAManagersChoicesAreReadBack(t *testing.T) {
	options := Options{Namespace: "ops", KueueNamespace: "kueue", Subjects: []string{"a", "b"}, KueueSecrets: []string{"c", "d"}}
	got, err := earlierManager(t.Context(), applied{objects: mustBuild(t, Manager, options)}, Request{Options: options})
	if diff := cmp.Diff(Earlier{Namespace: "ops", Subjects: options.Subjects, KueueSecrets: options.KueueSecrets}, got); err != nil || diff != "" {
		t.Errorf("error %v, and (-want +got):\n%s", err, diff)
	}
}
