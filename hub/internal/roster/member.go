package roster

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/providers"
)

// Member joins a MultiKueueCluster with its entry in the hub's configuration, if it has one.
func Member(cluster *observe.Member, entries []config.Worker, kueueNamespace string) providers.Member {
	member := providers.Member{
		Name: cluster.Name, Labels: cluster.Labels,
		Secret:  types.NamespacedName{Namespace: kueueNamespace, Name: cluster.Secret},
		Profile: types.NamespacedName{Namespace: kueueNamespace, Name: cluster.Profile},
	}
	if i := slices.IndexFunc(entries, func(w config.Worker) bool { return w.Name == cluster.Name }); i >= 0 {
		member.Identity, member.Kubeconfig, member.Context = providers.Identity(entries[i].Identity), entries[i].Kubeconfig, entries[i].Context
	}
	return member
}
