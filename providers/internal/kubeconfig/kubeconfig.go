// Package kubeconfig turns kubeconfigs into client settings: the operator's own files as they are,
// and those in Secrets only if they are harmless.
package kubeconfig

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Access is one context of a kubeconfig.
type Access struct {
	Config *rest.Config
	// Context is the name of the context, and is empty for a pod's ServiceAccount.
	Context string
	// ClusterEntry is the name that the kubeconfig gives the cluster.
	ClusterEntry string
	// Server and CA identify the cluster. They are set even if the kubeconfig is refused as unsafe.
	Server string
	CA     []byte
	// Digest changes whenever the server, its TLS trust settings or the credentials change.
	Digest [sha256.Size]byte
	Expiry Expiry
}

// FromFile loads a context. An empty path means $KUBECONFIG or ~/.kube/config, and an empty context
// the current one.
func FromFile(path, context string) (Access, error) {
	config, err := loadingRules(path).Load()
	if err != nil {
		return Access{}, withoutContent(err)
	}
	if err := narrow(config, context); err != nil {
		return Access{}, err
	}
	expiry := expiryOf(config) // This comes first, since flattening forgets which file a certificate is in.
	if err := clientcmdapi.FlattenConfig(config); err != nil {
		return Access{}, err
	}
	access, err := fromMinified(config)
	access.Expiry = expiry
	return access, err
}

// FromFileOrPod is like FromFile, but falls back on the pod's ServiceAccount if path and context are empty and no kubeconfig
// is found. Certificate files are not inlined, so client-go reloads them, and Digest does not cover their content.
func FromFileOrPod(path, context string) (Access, error) {
	config, err := loadingRules(path).Load()
	if err != nil {
		return Access{}, withoutContent(err)
	}
	if path == "" && clientcmdapi.IsConfigEmpty(config) {
		return fromPod(context)
	}
	if err := narrow(config, context); err != nil {
		return Access{}, err
	}
	return fromMinified(config)
}

func fromPod(context string) (Access, error) {
	const none = "found no kubeconfig; pass --kubeconfig, or set KUBECONFIG"
	if context != "" {
		return Access{}, fmt.Errorf("cannot locate context %s: %s", context, none)
	}
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) || errors.Is(err, os.ErrNotExist) {
		return Access{}, errors.New(none)
	}
	return Access{Config: config}, err
}

// narrow drops all but one context.
func narrow(config *clientcmdapi.Config, context string) error {
	config.CurrentContext = cmp.Or(context, config.CurrentContext)
	if config.CurrentContext == "" {
		return errors.New("the kubeconfig has no current-context, and no context is named")
	}
	return clientcmdapi.MinifyConfig(config)
}

// Stamp is a cheap stand-in for the content of the files that FromFile would read.
func Stamp(path string) string {
	var stamp strings.Builder
	for _, file := range loadingRules(path).GetLoadingPrecedence() {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(&stamp, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp.String()
}

func loadingRules(path string) *clientcmd.ClientConfigLoadingRules {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = path, nil, false
	return rules
}

// withoutContent drops a parser's account of an error, which may quote a credential.
func withoutContent(err error) error {
	_, after, found := strings.Cut(err.Error(), `error loading config file "`)
	if !found {
		return err
	}
	// The loader keeps only the text of the cause, so a file that cannot be read looks the same.
	file, _, _ := strings.Cut(after, `": `)
	if _, err := os.ReadFile(file); err != nil {
		return err
	}
	return fmt.Errorf("%s is not a valid kubeconfig", file)
}

func fromMinified(config *clientcmdapi.Config) (Access, error) {
	restConfig, err := clientcmd.NewNonInteractiveClientConfig(*config, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	// The library's errors about these two URLs quote them, with any password.
	if err != nil && strings.Contains(err.Error(), "'proxy-url'") {
		return Access{}, errors.New("its proxy-url is not an http, https or socks5 URL")
	} else if err != nil {
		return Access{}, err
	}
	if _, _, err := rest.DefaultServerUrlFor(restConfig); err != nil {
		return Access{}, errors.New("its server is not a URL")
	}
	content, err := clientcmd.Write(*config)
	if err != nil {
		return Access{}, err
	}
	access := whereTo(config)
	access.Config, access.Digest, access.Expiry = restConfig, sha256.Sum256(content), expiryOf(config)
	return access, nil
}

// whereTo describes the cluster of a minified kubeconfig. The result has no Config, and so no credentials.
func whereTo(config *clientcmdapi.Config) Access {
	access := Access{Context: config.CurrentContext, ClusterEntry: config.Contexts[config.CurrentContext].Cluster}
	if cluster := config.Clusters[access.ClusterEntry]; cluster != nil {
		access.Server, access.CA = cluster.Server, cluster.CertificateAuthorityData
	}
	return access
}
