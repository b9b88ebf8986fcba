package cli

import (
	"cmp"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/providers/clientconfig"
)

// clusterFlags select a cluster and a user as kubectl's do. cli-runtime has these flags too, but it
// links kustomize for them, which makes the program a third larger.
type clusterFlags struct {
	kubeconfig, context string
	// token and as are set only by the commands that read runs.
	token string
	as    rest.ImpersonationConfig
}

func (f *clusterFlags) restConfig() (*rest.Config, error) { return f.configOf(f.context) }

// configOf loads a context as the hub would. With --token or --as, it refuses any context but the manager's:
// another cluster must not see the token, and silently acting as a different user would mislead.
func (f *clusterFlags) configOf(context string) (*rest.Config, error) {
	token, as := f.token, f.as
	if as.UserName == "" && len(as.Groups) > 0 {
		return nil, errors.New("--as-group needs --as")
	} else if (token != "" || as.UserName != "") && context != f.context && context != f.currentContext() {
		return nil, errors.New("--token and --as are for the manager only, so leave them out to read a worker")
	}
	config, err := clientconfig.Load(f.kubeconfig, context)
	if err != nil {
		return nil, err
	}
	if as.UserName == "" {
		as = config.Impersonate
	}
	if token != "" {
		config = rest.AnonymousClientConfig(config) // The server would prefer a client certificate to the token.
		config.BearerToken = token
	}
	config.Impersonate, config.QPS, config.WarningHandler = as, -1, rest.NoWarnings{}
	return config, nil
}

func (f *clusterFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = f.kubeconfig, nil, false
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

// rawConfig is empty if the kubeconfig is unusable, which restConfig reports.
func (f *clusterFlags) rawConfig() *clientcmdapi.Config {
	config, _ := f.loader().RawConfig()
	return &config
}

func (f *clusterFlags) currentContext() string {
	return cmp.Or(f.context, f.rawConfig().CurrentContext)
}

// defaultNamespace returns the context's namespace or, inside a pod, the pod's namespace.
func (f *clusterFlags) defaultNamespace() string {
	namespace, _, _ := f.loader().Namespace()
	return cmp.Or(namespace, metav1.NamespaceDefault)
}
