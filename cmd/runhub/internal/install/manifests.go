// Package install applies the embedded CRDs and RBAC to a cluster, and removes them.
package install

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/config"
)

const (
	// DefaultNamespace is the one that the embedded manifests name.
	DefaultNamespace = "runhub-system"
	serviceAccount   = "runhub-hub"
	secretsRole      = "runhub-hub-kubeconfigs"
	partOfLabel      = "app.kubernetes.io/part-of"
)

// Options adapt the manifests. They come from a Request that has passed its Check.
type Options struct {
	// Namespace holds the hub's ServiceAccount and Lease.
	Namespace string
	// KueueSecrets, in KueueNamespace, are the only Secrets that the hub may read.
	KueueSecrets   []string
	KueueNamespace string
	// Subjects are users that get the hub's roles too, and never the spoke's.
	Subjects []string
	// WithoutSpoke leaves out the spoke's CRDs and its role.
	WithoutSpoke bool
	// Repair says whether the spoke's role may change pods. Empty means RepairSafe.
	Repair RepairMode
	Logs   LogAccess
}

// Manifests are objects in the order in which they are applied.
type Manifests []*unstructured.Unstructured

// Manager returns what a manager cluster needs.
func Manager(options Options) (Manifests, error) {
	objects, err := load(options, "crd/runhub.dev_mlruns.yaml", "crd/runhub.dev_workerclusters.yaml", "rbac/account.yaml", "rbac/manager.yaml", "rbac/tenant.yaml")
	if err != nil {
		return nil, err
	}
	if len(options.KueueSecrets) > 0 {
		access, err := secretAccess(options)
		if err != nil {
			return nil, err
		}
		objects = append(objects, access...)
	}
	return withSubjects(objects, options.Subjects), nil
}

// Worker returns what a worker cluster needs, for the hub and for a spoke.
func Worker(options Options) (Manifests, error) {
	files := []string{"rbac/account.yaml"}
	if !options.WithoutSpoke {
		files = append(files, "crd/runhub.dev_jobsetreports.yaml", "crd/runhub.dev_spokestatuses.yaml", "crd/runhub.dev_logtails.yaml", "rbac/spoke.yaml")
	}
	// The hub's role comes last, or an interrupted installation would pass for one without a spoke.
	objects, err := load(options, append(files, "rbac/worker.yaml")...)
	if err == nil && options.Repair != RepairReport {
		err = objects.addRules(spokeRole, repairRulesFile)
	}
	if err == nil {
		err = objects.allowLogs(options.Logs)
	}
	if err != nil {
		return nil, err
	}
	return withSubjects(objects, options.Subjects), nil
}

func checkNamespace(flag, name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%s: %q is not a namespace's name; use lower-case letters, digits and dashes", flag, name)
	}
	return nil
}

func checkSecrets(flag string, names []string) error {
	for _, name := range names {
		if len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%s: %q is not a Secret's name; give each name in full, without its namespace", flag, name)
		}
	}
	return nil
}

func load(options Options, files ...string) (objects Manifests, err error) {
	for _, file := range files {
		content, err := config.FS.ReadFile(file)
		if err != nil {
			return nil, err
		}
		content = bytes.ReplaceAll(content, []byte(": "+DefaultNamespace), fmt.Appendf(nil, ": %q", options.Namespace))
		for documents := yamlstream.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
			object := &unstructured.Unstructured{}
			if err := documents.Decode(object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("reading %s: %w", file, err)
			}
			objects = append(objects, labelled(object))
		}
	}
	return objects, nil
}

func secretAccess(options Options) (objects Manifests, err error) {
	named := metav1.ObjectMeta{Namespace: options.KueueNamespace, Name: secretsRole}
	kind := func(name string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: name}
	}
	for _, typed := range []runtime.Object{
		&rbacv1.Role{TypeMeta: kind("Role"), ObjectMeta: named, Rules: []rbacv1.PolicyRule{{
			APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"get"},
			ResourceNames: slices.Compact(slices.Sorted(slices.Values(options.KueueSecrets))),
		}}},
		&rbacv1.RoleBinding{
			TypeMeta:   kind("RoleBinding"),
			ObjectMeta: named,
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: secretsRole},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: options.Namespace, Name: serviceAccount}},
		},
	} {
		object := &unstructured.Unstructured{}
		if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed); err != nil {
			return nil, err
		}
		objects = append(objects, labelled(object))
	}
	return objects, nil
}

// labelled marks an object as runhub's. A namespace may be shared with others, so it is left as it is.
func labelled(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object.GetKind() != "Namespace" {
		object.SetLabels(labels.Merge(object.GetLabels(), labels.Set{partOfLabel: "runhub"}))
	}
	return object
}

// Print writes the manifests as YAML that kubectl can apply.
func (m Manifests) Print(to io.Writer) error {
	for _, object := range m {
		manifest, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(to, "---\n%s", manifest); err != nil {
			return err
		}
	}
	return nil
}
