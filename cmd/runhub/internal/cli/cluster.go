package cli

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/providers"
)

// clusterFlags select a cluster as kubectl's do.
type clusterFlags struct {
	kubeconfig, context string
}

func (f *clusterFlags) restConfig() (*rest.Config, error) { return f.configOf(f.context) }

func (f *clusterFlags) configOf(context string) (*rest.Config, error) {
	config, _, err := providers.LoadKubeconfig(f.kubeconfig, context)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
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

// defaultNamespace is the context's or, in a pod, the pod's.
func (f *clusterFlags) defaultNamespace() string {
	namespace, _, _ := f.loader().Namespace()
	return cmp.Or(namespace, metav1.NamespaceDefault)
}
