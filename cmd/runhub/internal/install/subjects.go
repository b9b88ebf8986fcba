package install

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
)

const (
	// SubjectsLabel marks the bindings that Options.Subjects adds.
	SubjectsLabel = "runhub.dev/subjects"
	// subjectsSuffix ends the names of those bindings. They are separate objects, so that an upgrade without
	// --subject does not lock the hub out.
	subjectsSuffix = "-subjects"
)

// withSubjects adds, for each binding of the hub's ServiceAccount, one that gives its role to users.
func withSubjects(objects Manifests, users []string) Manifests {
	if len(users) == 0 {
		return objects
	}
	var subjects []any
	for _, user := range slices.Compact(slices.Sorted(slices.Values(users))) {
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
	return slices.Concat(objects, added)
}

func bindsHub(object *unstructured.Unstructured) bool {
	subjects, _ := object.Object["subjects"].([]any)
	return slices.ContainsFunc(subjects, func(subject any) bool {
		fields, _ := subject.(map[string]any)
		return fields["kind"] == rbacv1.ServiceAccountKind && fields["name"] == serviceAccount
	})
}

func checkSubjects(flag string, users []string) error {
	for _, user := range users {
		if problem := subjectProblem(user); problem != "" {
			return fmt.Errorf("%s: %q %s", flag, user, problem)
		}
	}
	return nil
}

// subjectProblem catches names that RBAC would accept, but that match nobody or far too many.
func subjectProblem(user string) string {
	const example = "give one user, such as hub@PROJECT.iam.gserviceaccount.com with your project's ID"
	prefix, rest, _ := strings.Cut(user, ":")
	switch {
	case user == "" || strings.ContainsFunc(user, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == '*' }):
		return "is not a user's name; " + example
	case slices.Contains([]string{"USER", "ACCOUNT", "NAME"}, user) || strings.Contains(user, "@PROJECT."):
		return "has a placeholder from a message or the docs; " + example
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
