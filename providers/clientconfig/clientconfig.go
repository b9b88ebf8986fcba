// Package clientconfig loads a kubeconfig as package providers does, for a program that needs no
// provider, and so should not link Google's clients.
package clientconfig

import (
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

// Load is providers.LoadKubeconfig without the identity.
func Load(path, context string) (*rest.Config, error) {
	access, err := kubeconfig.FromFileOrPod(path, context)
	return access.Config, err
}
