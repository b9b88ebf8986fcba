package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// SubjectsLabel marks the bindings that Options.Subjects adds.
	SubjectsLabel = "runhub.dev/subjects"
	// subjectsSuffix ends their names. They are objects of their own, so that an upgrade which
	// forgets the flag does not lock the hub out.
	subjectsSuffix = "-subjects"
)

// withSubjects adds, for each binding of the hub's ServiceAccount, one that gives its role to users.
func withSubjects(objects Manifests, users []string) (Manifests, error) {
	if len(users) == 0 {
		return objects, nil
	}
	var subjects []any
	for _, user := range slices.Compact(slices.Sorted(slices.Values(users))) {
		if problem := subjectProblem(user); problem != "" {
			return nil, fmt.Errorf("--subject: %q %s", user, problem)
		}
		subjects = append(subjects, map[string]any{"apiGroup": rbacv1.GroupName, "kind": rbacv1.UserKind, "name": user})
	}
	var added Manifests
	for _, object := range objects {
		if !bindsHub(object) {
			continue
		}
		binding := object.DeepCopy()
		binding.SetName(object.GetName() + subjectsSuffix)
		binding.SetLabels(labels.Merge(object.GetLabels(), labels.Set{SubjectsLabel: "true"}))
		binding.Object["subjects"] = subjects
		added = append(added, binding)
	}
	return slices.Concat(objects, added), nil
}

func bindsHub(object *unstructured.Unstructured) bool {
	subjects, _ := object.Object["subjects"].([]any)
	return slices.ContainsFunc(subjects, func(subject any) bool {
		fields, _ := subject.(map[string]any)
		return fields["kind"] == rbacv1.ServiceAccountKind && fields["name"] == serviceAccount
	})
}

// subjectProblem catches names that RBAC would accept, but that match nobody or far too many.
func subjectProblem(user string) string {
	const example = "give one user, such as hub@PROJECT.iam.gserviceaccount.com"
	prefix, rest, _ := strings.Cut(user, ":")
	switch {
	case user == "" || strings.ContainsFunc(user, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == '*' }):
		return "is not a user's name; " + example
	case strings.Contains(user, ","):
		return "is a list; repeat the flag for each user"
	case (prefix == "serviceAccount" || prefix == "user") && strings.Contains(rest, "@"):
		return fmt.Sprintf("is an IAM member, and Kubernetes knows it without the prefix; give %q", rest)
	case slices.Contains([]string{"group", "domain", "principalSet", "allUsers", "allAuthenticatedUsers"}, prefix):
		return "is a group; " + example
	case prefix == "system" && !strings.HasPrefix(rest, "serviceaccount:"):
		return "is one of Kubernetes' own users or groups; " + example
	}
	return ""
}

// KeepEarlier fills in the Subjects or the KueueSecrets of an earlier installation on a manager, if
// only the other is given. One binding joins the two, and it must not keep a replaced user.
func (o *Options) KeepEarlier(ctx context.Context, config *rest.Config) error {
	if (len(o.Subjects) == 0) == (len(o.KueueSecrets) == 0) {
		return nil
	}
	c, err := newClient(config)
	if err != nil {
		return err
	}
	if len(o.Subjects) == 0 {
		var binding rbacv1.ClusterRoleBinding
		err = c.Get(ctx, client.ObjectKey{Name: serviceAccount + subjectsSuffix}, &binding)
		for _, subject := range binding.Subjects {
			if subject.Kind == rbacv1.UserKind {
				o.Subjects = append(o.Subjects, subject.Name)
			}
		}
	} else {
		var role rbacv1.Role
		err = c.Get(ctx, client.ObjectKey{Namespace: o.KueueNamespace, Name: secretsRole}, &role)
		for _, rule := range role.Rules {
			o.KueueSecrets = append(o.KueueSecrets, rule.ResourceNames...)
		}
	}
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("reading the earlier installation: %w; %s", err, advice(err))
	}
	return nil
}
