package providers

import (
	"crypto/sha256"
	"time"

	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

// Kubeconfig is one context of a kubeconfig.
type Kubeconfig struct {
	Config  *rest.Config
	Context string
	// Identity is parsed from the name of the context's cluster entry. It is zero unless that name has gcloud's form.
	Identity Identity
	// Digest changes whenever the server, its TLS trust settings or the credentials change.
	Digest [sha256.Size]byte
	Expiry Expiry
}

// Expiry is when credentials stop working. It is zero if they state no expiry, or renew themselves.
type Expiry struct {
	At time.Time
	// Place names the file or the Secret that holds them.
	Place string
}

// LoadKubeconfig loads a context. An empty path means $KUBECONFIG, else ~/.kube/config, else the
// pod's ServiceAccount; an empty context means the current one.
//
// It contacts nothing, and no error quotes a credential.
func LoadKubeconfig(path, context string) (Kubeconfig, error) {
	access, err := kubeconfig.FromFileOrPod(path, context)
	return Kubeconfig{
		Config: access.Config, Context: access.Context, Identity: parseClusterEntry(access.ClusterEntry),
		Digest: access.Digest, Expiry: Expiry{access.Expiry.At, access.Expiry.File},
	}, err
}
