package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	shipped "runhub.dev/runhub/config"
)

type permission authorizationv1.ResourceAttributes

func (p permission) String() string {
	return p.Verb + " " + path.Join(schema.GroupResource{Group: p.Group, Resource: p.Resource}.String(), p.Subresource)
}

// shippedPermissions lists what the roles of an embedded manifest grant, so that the checks cannot
// drift from them. Those of a namespaced role are placed in namespace.
func shippedPermissions(file, namespace string) (permissions []permission, err error) {
	content, err := shipped.FS.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for documents := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var role rbacv1.Role // A ClusterRole reads alike, and a binding has no rules.
		if err := documents.Decode(&role); errors.Is(err, io.EOF) {
			return permissions, nil
		} else if err != nil {
			return nil, err
		}
		if role.Namespace != "" {
			role.Namespace = namespace
		}
		for _, rule := range role.Rules {
			permissions = append(permissions, expand(rule, role.Namespace)...)
		}
	}
}

func expand(rule rbacv1.PolicyRule, namespace string) (permissions []permission) {
	names := rule.ResourceNames
	if names == nil {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			resource, subresource, _ := strings.Cut(resource, "/")
			for _, verb := range rule.Verbs {
				for _, name := range names {
					permissions = append(permissions, permission{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name})
				}
			}
		}
	}
	return permissions
}

// asker tells whether a cluster allows something.
type asker func(context.Context, permission) (bool, error)

func denied(ctx context.Context, permissions []permission, allowed asker) (missing []permission, err error) {
	for _, p := range permissions {
		if yes, err := allowed(ctx, p); err != nil {
			return nil, err
		} else if !yes {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

func (d *Doctor) allowedOnManager(ctx context.Context, p permission) (bool, error) {
	review, err := d.Manager.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: new(authorizationv1.ResourceAttributes(p))},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// allowedOnWorker tries each read out, since an access review is a POST, which workers are not sent.
// Authorization comes before the search for a version or an object, so neither has to exist.
func allowedOnWorker(worker rest.Interface) asker {
	const nonesuch = "runhub-doctor"
	return func(ctx context.Context, p permission) (bool, error) {
		request := worker.Get().AbsPath("/apis", p.Group, "v1", p.Resource).Param("limit", "1")
		switch p.Verb {
		case "get":
			request = worker.Get().AbsPath("/apis", p.Group, "v1", "namespaces", nonesuch, p.Resource, nonesuch)
		case "watch":
			request = request.Param("watch", "true")
		}
		body, err := request.Stream(ctx)
		switch {
		case err == nil:
			return true, body.Close()
		case apierrors.IsNotFound(err):
			return true, nil
		case apierrors.IsForbidden(err):
			return false, nil
		}
		return false, err
	}
}

func lacking(missing []permission) string {
	var names []string
	for _, p := range missing {
		names = append(names, p.String())
	}
	return fmt.Sprintf("The hub may not: %s.", strings.Join(slices.Compact(names), ", "))
}

// asAdministrator words an install command as a fix. Followed blindly, one with a subject could lock another hub out.
func asAdministrator(cluster, install string) string {
	fix := fmt.Sprintf("As an administrator of the %s, run: %s", cluster, install)
	if strings.Contains(install, "--subject") {
		return "--subject replaces the earlier list, so repeat it for any other user. " + fix
	}
	return fix
}

// installCommand binds the roles to a user too, unless that is the ServiceAccount which has them anyway.
func installCommand(role, namespace, user string) string {
	command := "runhub install " + role
	if namespace != "runhub-system" {
		command += " --namespace " + namespace
	}
	if user != "" && user != "system:serviceaccount:"+namespace+":runhub-hub" {
		command += " --subject " + shellWord(user)
	}
	return command
}

func shellWord(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@._:/-") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
