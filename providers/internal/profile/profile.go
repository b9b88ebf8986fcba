// Package profile turns a ClusterProfile into client settings.
//
// Someone other than the operator writes the profile. So a profile cannot choose the command that
// makes a token, and cannot send that token to a host that the operator has not allowed.
package profile

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/cluster-inventory-api/pkg/access"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

// The annotations by which GKE's fleet ties a profile to its cluster.
const (
	MembershipAnnotation  = "fleet.gke.io/membershipName"
	ClusterNameAnnotation = "fleet.gke.io/clusterName"
)

// ErrNoProvider means that the profile offers none of the operator's access providers.
var ErrNoProvider = errors.New("it offers none of the configured access providers")

// Provider is the operator's command for one of a profile's access providers.
type Provider struct {
	Name string
	Exec clientcmdapi.ExecConfig
	// AllowedHosts are names, or *SUFFIX patterns, to which the command's tokens may be sent.
	AllowedHosts []string
}

// Offers returns a profile's access providers, from both status.accessProviders and its older name, credentialProviders.
func Offers(profile *inventory.ClusterProfile) []inventory.AccessProvider {
	// Cluster managers still write CredentialProviders.
	return slices.Concat(profile.Status.AccessProviders, profile.Status.CredentialProviders)
}

// Access returns client settings from the first of providers that the profile offers.
func Access(profile *inventory.ClusterProfile, providers []Provider) (kubeconfig.Access, error) {
	offers := Offers(profile)
	for _, provider := range providers {
		if i := slices.IndexFunc(offers, func(offer inventory.AccessProvider) bool { return offer.Name == provider.Name }); i >= 0 {
			return provider.access(offers[i])
		}
	}
	return kubeconfig.Access{}, ErrNoProvider
}

func (p Provider) access(offer inventory.AccessProvider) (kubeconfig.Access, error) {
	if err := p.check(&offer.Cluster); err != nil {
		return kubeconfig.Access{}, err
	}
	// With no policy set, the library takes neither arguments nor variables from the profile.
	config, err := access.New([]access.Provider{{Name: p.Name, ExecConfig: p.Exec.DeepCopy()}}).BuildConfigFromCP(&inventory.ClusterProfile{
		Status: inventory.ClusterProfileStatus{AccessProviders: []inventory.AccessProvider{offer}},
	})
	if err != nil {
		return kubeconfig.Access{}, err
	}
	config.Proxy = nil // Use the environment's proxy, as every other route does.
	content, err := json.Marshal(offer)
	return kubeconfig.Access{Config: config, Digest: sha256.Sum256(content)}, err
}

func (p Provider) check(cluster *clientcmdv1.Cluster) error {
	server, err := url.Parse(cluster.Server)
	switch {
	case err != nil, server.Scheme != "https", server.Hostname() == "", server.User != nil:
		return errors.New("its server is not a plain https URL")
	case cluster.ProxyURL != "":
		return errors.New("it has a proxy-url")
	case cluster.InsecureSkipTLSVerify:
		return errors.New("it has insecure-skip-tls-verify")
	case cluster.CertificateAuthority != "":
		return errors.New("it has a file path")
	case !slices.ContainsFunc(p.AllowedHosts, func(pattern string) bool { return matches(pattern, server.Hostname()) }):
		return fmt.Errorf("its host %.253q is not among the allowedHosts of access provider %q", server.Hostname(), p.Name)
	}
	return nil
}

func matches(pattern, host string) bool {
	pattern, host = strings.ToLower(pattern), strings.ToLower(host)
	suffix, wild := strings.CutPrefix(pattern, "*")
	return host == pattern || wild && strings.HasSuffix(host, suffix)
}
