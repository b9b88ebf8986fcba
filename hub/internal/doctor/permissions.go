package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"

	shipped "runhub.dev/runhub/config"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/kubectl"
)

// shippedPermissions lists what the roles of an embedded manifest grant, so that the checks cannot
// drift from them. Those of a namespaced role are placed in namespace.
func shippedPermissions(file, namespace string) (permissions []daemon.Permission, err error) {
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

func expand(rule rbacv1.PolicyRule, namespace string) (permissions []daemon.Permission) {
	names := rule.ResourceNames
	if names == nil {
		names = []string{""}
	}
	for _, group := range rule.APIGroups {
		for _, resource := range rule.Resources {
			resource, subresource, _ := strings.Cut(resource, "/")
			for _, verb := range rule.Verbs {
				for _, name := range names {
					permissions = append(permissions, daemon.Permission{Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name})
				}
			}
		}
	}
	return permissions
}

// asker tells whether a cluster allows something.
type asker func(context.Context, daemon.Permission) (bool, error)

func denied(ctx context.Context, permissions []daemon.Permission, allowed asker) (missing []daemon.Permission, err error) {
	for _, p := range permissions {
		if yes, err := allowed(ctx, p); err != nil {
			return nil, err
		} else if !yes {
			missing = append(missing, p)
		}
	}
	return missing, nil
}

func (d *Doctor) allowedOnManager(ctx context.Context, p daemon.Permission) (bool, error) {
	return daemon.Allowed(ctx, d.Manager, p)
}

// allowedOnWorker tests a permission by trying the read, since an access review is a POST and the hub sends workers
// none. The API server authorizes a request before it looks up the version or the object, so neither has to exist.
func allowedOnWorker(worker rest.Interface) asker {
	const nonesuch = "runhub-doctor"
	return func(ctx context.Context, p daemon.Permission) (bool, error) {
		request := worker.Get().AbsPath("/apis", p.Group, "v1", p.Resource).Param("limit", "1")
		switch {
		case p.Name != "":
			request = worker.Get().AbsPath("/api/v1", p.Resource, p.Name) // The only object that the role names is a namespace.
		case p.Verb == "get":
			request = worker.Get().AbsPath("/apis", p.Group, "v1", "namespaces", nonesuch, p.Resource, nonesuch)
		case p.Verb == "watch":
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

func lacking(missing []daemon.Permission) string {
	var names []string
	for _, p := range missing {
		names = append(names, p.String())
	}
	return fmt.Sprintf("The hub may not: %s.", strings.Join(slices.Compact(names), ", "))
}

// asAdministrator words an install command as a fix.
func asAdministrator(cluster, install string) string {
	return fmt.Sprintf("As an administrator of the %s, run: %s", cluster, install)
}

// managerInstallCommand returns the command that installs runhub on the manager. The command also binds the roles to
// user, unless user is the hub's ServiceAccount, which has them anyway.
func managerInstallCommand(namespace, user string) string {
	command := "runhub install manager --context MANAGER"
	if namespace != "runhub-system" {
		command += " --namespace " + namespace
	}
	if user != "" && user != "system:serviceaccount:"+namespace+":runhub-hub" {
		command += " --add-subject " + kubectl.ShellWord(user)
	}
	return command
}
