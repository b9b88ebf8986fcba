package kubeconfig

import (
	"errors"
	"fmt"
	"net/url"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// FromUntrusted loads the current context of a kubeconfig that someone else may have written.
//
// Its author must not be able to make this process run a command, read a local file, or talk over a
// connection that can be intercepted. No error quotes more than the name of an entry.
func FromUntrusted(content []byte) (Access, error) {
	config, err := clientcmd.Load(content)
	if err != nil {
		return Access{}, errors.New("it is not a valid kubeconfig")
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return Access{}, errors.New("its current-context does not lead to a cluster and a user")
	}
	context := config.Contexts[config.CurrentContext]
	cluster, user := config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo]
	if cluster == nil || user == nil {
		return Access{}, errors.New("its current-context does not lead to a cluster and a user")
	}
	if feature := unsafeFeature(cluster, user); feature != "" {
		return whereTo(config), fmt.Errorf("it uses %s, which is not accepted from a Secret", feature)
	}
	return fromMinified(config)
}

func unsafeFeature(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) string {
	server, err := url.Parse(cluster.Server)
	switch {
	case user.Exec != nil:
		return "an exec plugin"
	case user.AuthProvider != nil:
		return "an auth-provider"
	case user.TokenFile != "", user.ClientCertificate != "", user.ClientKey != "", cluster.CertificateAuthority != "":
		return "a file path"
	case cluster.ProxyURL != "":
		return "a proxy-url"
	case cluster.InsecureSkipTLSVerify:
		return "insecure-skip-tls-verify"
	case err != nil, server.Scheme != "https", server.Hostname() == "":
		return "a server that is not an https URL"
	case user.Username != "", user.Password != "", server.User != nil:
		return "a password"
	}
	return ""
}
