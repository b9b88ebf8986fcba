package sandbox

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/tools/internal/link"
)

// The clients whose links the sandbox sets up itself.
const (
	HubClient   = "hub"
	KueueClient = "kueue"
)

// tokenSeconds outlasts any sandbox, so that nothing has to refresh a token.
const tokenSeconds = 30 * 24 * 60 * 60

// Link returns the named client's own link to the cluster, and makes it on first use.
func (c *Cluster) Link(client string) (*Link, error) {
	s, ends := c.sandbox, linkEnds{client, c.Name}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.links[ends] == nil {
		l, err := link.New(c.address)
		if err != nil {
			return nil, err
		}
		s.links[ends] = l
	}
	return s.links[ends], nil
}

// ServiceAccountKubeconfig returns a kubeconfig with a new token of an existing ServiceAccount.
// It reaches the cluster over the named client's link.
func (c *Cluster) ServiceAccountKubeconfig(ctx context.Context, client, namespace, name string) ([]byte, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(tokenSeconds))}}
	if err := c.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return nil, fmt.Errorf("requesting a token for %s/%s on %s: %w", namespace, name, c.Name, err)
	}
	return c.kubeconfigOverLink(client, request.Status.Token)
}

func (c *Cluster) kubeconfigOverLink(client, token string) ([]byte, error) {
	l, err := c.Link(client)
	if err != nil {
		return nil, err
	}
	return c.kubeconfig(l.Addr(), token)
}

// CertificateKubeconfig returns a kubeconfig with a new client certificate for a user and its groups.
func (c *Cluster) CertificateKubeconfig(user string, groups ...string) ([]byte, error) {
	cert, key, err := c.sandbox.pki.ClientCertificate(user, groups...)
	if err != nil {
		return nil, err
	}
	return c.kubeconfigFor(c.address, &clientcmdapi.AuthInfo{ClientCertificateData: cert, ClientKeyData: key})
}

func (c *Cluster) kubeconfig(address, token string) ([]byte, error) {
	return c.kubeconfigFor(address, &clientcmdapi.AuthInfo{Token: token})
}

func (c *Cluster) kubeconfigFor(address string, user *clientcmdapi.AuthInfo) ([]byte, error) {
	name := c.Name
	return clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.sandbox.pki.CACert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: user},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
}
