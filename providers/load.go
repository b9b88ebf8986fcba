package providers

import (
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

// LoadKubeconfig returns the client settings of a context, and the identity that the name of its
// cluster entry gives, if any. An empty path means $KUBECONFIG, else ~/.kube/config, else the pod's
// ServiceAccount; an empty context means the current one.
//
// It contacts nothing, and no error quotes a credential.
func LoadKubeconfig(path, context string) (*rest.Config, Identity, error) {
	access, err := kubeconfig.FromFileOrPod(path, context)
	if err != nil {
		return nil, Identity{}, err
	}
	return access.Config, parseClusterEntry(access.ClusterEntry), nil
}
