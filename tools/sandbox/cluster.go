package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/internal/process"
)

// Cluster is one API server of a sandbox.
type Cluster struct {
	// Name is the cluster's name in the sandbox and, for a worker, that of its MultiKueueCluster.
	Name string
	// Identity is the GKE cluster that it stands for.
	Identity v1alpha1.ClusterIdentity
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Client is an administrator's, and knows the kinds of Kubernetes, Kueue, JobSet and runhub.
	Client client.WithWatch

	sandbox    *Sandbox
	address    string
	adminToken string
	server     apiServer
	// kubeletPort is where the API server asks for logs, unless a node names another.
	kubeletPort int
	kueue       controller
}

// StartCluster starts an API server with no CRDs and no controllers, for tests that script the objects.
func (s *Sandbox) StartCluster(ctx context.Context, name string, identity v1alpha1.ClusterIdentity) (*Cluster, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ports, err := s.ports.Reserve(2)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		Name: name, Identity: identity, Kubeconfig: s.path(name + ".kubeconfig"),
		sandbox: s, address: process.Loopback(ports[0]), adminToken: rand.Text(), kubeletPort: ports[1],
	}
	kubeconfig, err := c.kubeconfig(c.address, c.adminToken)
	if err != nil {
		return nil, err
	}
	tokens := s.path(name, "tokens.csv")
	if err := errors.Join(
		writeFile(c.Kubeconfig, kubeconfig),
		writeFile(tokens, []byte(c.adminToken+",admin,admin,system:masters\n")),
	); err != nil {
		return nil, err
	}
	cert, key := s.path("pki", "tls.crt"), s.path("pki", "tls.key")
	c.server.args = []string{
		"--etcd-servers=" + s.etcdURL, "--etcd-prefix=/" + name,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + strconv.Itoa(ports[0]),
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.96.0.0/16",
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key,
		"--authorization-mode=RBAC", "--token-auth-file=" + tokens,
		"--service-account-issuer=https://" + name + ".invalid",
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		// No controller here makes default ServiceAccounts, or lifts a new node's taint.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--client-ca-file=" + s.path("pki", "ca.crt"),
		"--kubelet-port=" + strconv.Itoa(c.kubeletPort), "--kubelet-preferred-address-types=InternalIP,Hostname",
	}
	if name == managerName { // The policy that stamps a job's submitter is beta in this release.
		c.server.args = append(c.server.args, "--feature-gates=MutatingAdmissionPolicy=true", "--runtime-config=admissionregistration.k8s.io/v1beta1=true")
	}
	if s.benchmark != nil {
		c.server.args = append(c.server.args, "--feature-gates=DetectCacheInconsistency=false", "--etcd-compaction-interval=0")
	}
	return c, c.connect(ctx)
}

func (c *Cluster) connect(ctx context.Context) error {
	config := &rest.Config{
		Host: "https://" + c.address, BearerToken: c.adminToken, QPS: -1, WarningHandler: rest.NoWarnings{},
		TLSClientConfig: rest.TLSClientConfig{CAData: c.sandbox.pki.CACert},
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	c.server.client = httpClient
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		jobset.AddToScheme, kueue.AddToScheme, kueuev1beta1.AddToScheme, v1alpha1.AddToScheme, spokeapi.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return err
	}
	c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme, HTTPClient: httpClient})
	return err
}

func (c *Cluster) run(name, binary string, args ...string) (*Process, error) {
	return c.sandbox.Run(c.Name+"-"+name, c.sandbox.Command(binary, args...))
}

func (c *Cluster) runKubernetes(name string, args ...string) (*Process, error) {
	return c.sandbox.Run(c.Name+"-"+name, c.sandbox.benchmark.tune(c.Name, c.sandbox.Command(filepath.Join(c.sandbox.tools.kubernetes, name), args...)))
}

func (c *Cluster) create(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Client.Create(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating %T %s on %s: %w", object, object.GetName(), c.Name, err)
		}
	}
	return nil
}
