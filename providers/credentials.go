package providers

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/providers/internal/kubeconfig"
	"runhub.dev/runhub/providers/internal/profile"
)

const configAdvice = "give the worker a kubeconfig under `workers` in the hub's configuration"

// credentials finds the way to one worker that does not depend on Google's APIs.
type credentials struct {
	manager   client.Reader
	providers []profile.Provider
	// profile is the worker's ClusterProfile as last read, if it has one.
	profile *inventory.ClusterProfile

	// A kubeconfig shared by a large fleet is too costly to parse for every worker at every check.
	file       fileVersion
	fileAccess kubeconfig.Access
}

type fileVersion struct{ path, context, stamp string }

func routeOf(member Member) Route {
	switch {
	case member.Kubeconfig != "" || member.Context != "":
		return RouteConfig
	case member.Profile.Name != "":
		return RouteClusterProfile
	case member.Secret.Name != "":
		return RouteKueueSecret
	}
	return ""
}

func (c *credentials) find(ctx context.Context, member Member) (kubeconfig.Access, *problem) {
	profileTrouble := c.readProfile(ctx, member.Profile) // The profile can identify the worker, whatever the route.
	switch routeOf(member) {
	case RouteConfig:
		return c.fromFile(member)
	case RouteClusterProfile:
		if profileTrouble != nil {
			return kubeconfig.Access{}, profileTrouble
		}
		return c.fromProfile()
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

// readProfile refreshes c.profile. After a failure that may be temporary, it keeps the profile that was last read.
func (c *credentials) readProfile(ctx context.Context, name types.NamespacedName) *problem {
	if name.Name == "" {
		c.profile = nil
		return nil
	}
	switch read, err := profile.Read(ctx, c.manager, name, c.profile); {
	case err == nil:
		c.profile = read
		return nil
	case errors.Is(err, profile.ErrNotServed):
		c.profile = nil
		return &problem{NoCredentials, fmt.Sprintf(
			"Cannot read ClusterProfile %s: %v. Install its CRD with one of these versions, or %s.", name, err, configAdvice)}
	case apierrors.IsNotFound(err):
		c.profile = nil
		return &problem{NoCredentials, fmt.Sprintf(
			"ClusterProfile %s does not exist. Create it, or correct `kueue.namespace` in the hub's configuration.", name)}
	case apierrors.IsForbidden(err):
		return &problem{NoCredentials, fmt.Sprintf("The hub may not read ClusterProfile %s. Run `runhub install manager --context MANAGER`.", name)}
	}
	return &problem{NoCredentials, fmt.Sprintf("The manager did not return ClusterProfile %s. The hub keeps trying.", name)}
}

func (c *credentials) fromProfile() (kubeconfig.Access, *problem) {
	name := client.ObjectKeyFromObject(c.profile)
	access, err := profile.Access(c.profile, c.providers)
	if errors.Is(err, profile.ErrNoProvider) {
		var offered []string
		for _, offer := range profile.Offers(c.profile) {
			offered = append(offered, offer.Name)
		}
		return access, &problem{NoCredentials, fmt.Sprintf(
			"ClusterProfile %s offers the access providers %.64q, and none is configured. Add one to `clusterProfiles.accessProviders`, or %s.",
			name, offered, configAdvice)}
	} else if err != nil {
		return access, &problem{InvalidCredentials, fmt.Sprintf("ClusterProfile %s is refused: %v. Correct that, or %s.", name, err, configAdvice)}
	}
	return access, nil
}

func (c *credentials) fromSecret(ctx context.Context, name types.NamespacedName) (kubeconfig.Access, *problem) {
	var secret corev1.Secret
	switch err := c.manager.Get(ctx, name, &secret); {
	case apierrors.IsForbidden(err):
		return kubeconfig.Access{}, &problem{NoCredentials, fmt.Sprintf(
			"The hub may not read Secret %s. Either %s, or allow it: `runhub install manager --context MANAGER --kueue-namespace %s --add-kueue-secret %s`.",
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
