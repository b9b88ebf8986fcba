package providers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

const configAdvice = "give the worker a kubeconfig under `workers` in the hub's configuration"

// credentials finds one worker's kubeconfig.
type credentials struct {
	secrets client.Reader

	// A kubeconfig shared by a large fleet is too costly to parse for every worker at every check.
	file       fileVersion
	fileAccess kubeconfig.Access
}

type fileVersion struct{ path, context, stamp string }

func routeOf(member Member) Route {
	switch {
	case member.Kubeconfig != "" || member.Context != "":
		return RouteConfig
	case member.Secret.Name != "":
		return RouteKueueSecret
	}
	return ""
}

func (c *credentials) find(ctx context.Context, member Member) (kubeconfig.Access, *problem) {
	switch routeOf(member) {
	case RouteConfig:
		return c.fromFile(member)
	case RouteKueueSecret:
		return c.fromSecret(ctx, member.Secret)
	}
	return kubeconfig.Access{}, &problem{NoCredentials, "The MultiKueueCluster names no kubeconfig Secret, so " + configAdvice + "."}
}

// distrust makes the next find read everything again, including files that a kubeconfig refers to.
func (c *credentials) distrust() { c.file = fileVersion{} }

func (c *credentials) fromFile(member Member) (kubeconfig.Access, *problem) {
	version := fileVersion{member.Kubeconfig, member.Context, kubeconfig.Stamp(member.Kubeconfig)}
	if version == c.file {
		return c.fileAccess, nil
	}
	access, err := kubeconfig.FromFile(member.Kubeconfig, member.Context)
	if err != nil {
		state := InvalidCredentials
		if version.stamp == "" {
			state = NoCredentials
		}
		return access, &problem{state, fmt.Sprintf("Cannot load the configured kubeconfig (%v). Correct it, or its entry under `workers`.", err)}
	}
	c.file, c.fileAccess = version, access
	return access, nil
}

func (c *credentials) fromSecret(ctx context.Context, name types.NamespacedName) (kubeconfig.Access, *problem) {
	var secret corev1.Secret
	switch err := c.secrets.Get(ctx, name, &secret); {
	case apierrors.IsForbidden(err):
		return kubeconfig.Access{}, &problem{NoCredentials, fmt.Sprintf(
			"The hub may not read Secret %s. Either %s, or allow it: `runhub install manager --kueue-namespace %s --kueue-secret %s`, "+
				"naming every other Secret that it needs too, since the list is replaced.",
			name, configAdvice, name.Namespace, name.Name)}
	case apierrors.IsNotFound(err):
		return kubeconfig.Access{}, &problem{NoCredentials, fmt.Sprintf(
			"Secret %s does not exist. Create it, or correct `kueue.namespace` in the hub's configuration.", name)}
	case err != nil:
		return kubeconfig.Access{}, &problem{NoCredentials, fmt.Sprintf("The manager did not return Secret %s. The hub keeps trying.", name)}
	}
	content, found := secret.Data[kueue.MultiKueueConfigSecretKey]
	if !found {
		return kubeconfig.Access{}, &problem{InvalidCredentials, fmt.Sprintf("Secret %s has no key %q. Add it.", name, kueue.MultiKueueConfigSecretKey)}
	}
	access, err := kubeconfig.FromUntrusted(content)
	if err != nil {
		return access, &problem{InvalidCredentials, fmt.Sprintf(
			"The kubeconfig in Secret %s is refused: %v. Use inline credentials over verified TLS, or %s.", name, err, configAdvice)}
	}
	return access, nil
}
