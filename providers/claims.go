package providers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Names and addresses are only what a kubeconfig says. A cluster is known by the UID of its
// kube-system namespace, which is made with the cluster and cannot be deleted.

// claims records which cluster belongs to which worker, so that no two workers lead to the same cluster.
type claims struct {
	manager types.UID

	mu sync.Mutex
	// Both maps go from a worker's name to its cluster's UID. remembered has the UIDs that were given to
	// Remember, and accepted has the UIDs that this process has read from the clusters.
	remembered, accepted map[string]types.UID
}

func newClaims(manager types.UID) *claims {
	return &claims{manager: manager, remembered: map[string]types.UID{}, accepted: map[string]types.UID{}}
}

// Remember tells the provider which cluster a worker was last known to be. No other worker may lead to that
// cluster, even while this worker is out of reach. An empty UID makes the provider forget the worker's cluster.
func (p *Provider) Remember(name string, cluster types.UID) {
	p.claims.mu.Lock()
	defer p.claims.mu.Unlock()
	set(p.claims.remembered, name, cluster)
}

func (c *claims) release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.accepted, name)
}

func set(clusters map[string]types.UID, name string, cluster types.UID) {
	if clusters[name] = cluster; cluster == "" {
		delete(clusters, name)
	}
}

// claim records that a cluster belongs to a member, or says why it cannot. Any unclaimed cluster is
// accepted, since a worker can be recreated or replaced.
func (c *claims) claim(member Member, cluster types.UID) *problem {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.accepted, member.Name)
	switch {
	case cluster == "":
		return nil
	case cluster == c.manager:
		return &problem{WrongCluster, "It leads to the manager itself, which MultiKueue cannot use as a worker. Correct this worker's kubeconfig or address."}
	case member.Removed: // Its MultiKueueCluster may have been made again under another name.
		return nil
	}
	owners := slices.Concat(holders(c.accepted, cluster, member.Name), holders(c.remembered, cluster, member.Name))
	// Two hubs can each have stored the cluster under a different worker's name. The worker that connects first then gets it.
	if c.remembered[member.Name] == cluster {
		owners = holders(c.accepted, cluster, member.Name)
	}
	if len(owners) > 0 {
		return &problem{WrongCluster, fmt.Sprintf("It leads to the same cluster as %[1]s. Correct the kubeconfig or address of whichever is wrong. "+
			"If %[1]s was that cluster only by mistake, and is corrected already, delete its WorkerCluster to make the hub forget.", owners[0])}
	}
	c.accepted[member.Name] = cluster
	return nil
}

func holders(clusters map[string]types.UID, cluster types.UID, except string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(clusters)), func(name string) bool { return name == except || clusters[name] != cluster })
}

// recognize finds out which cluster the connection leads to, whenever that may have changed. If the cluster is a
// different one, recognize stops the watches, so that the copies which that cluster lacks are not taken to be deleted.
func (s *supervisor) recognize(ctx context.Context, member Member) *problem {
	// A new list can be the first sign that the same address has another cluster behind it.
	listedAt := s.listedAt()
	retry := s.status.ClusterUID == "" && s.checks%checksPerRetry == 0 // The permission may have been granted since.
	if s.recognized && listedAt.Equal(s.recognizedList) && !retry && !member.Removed {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.path.quota.AwaitProbe(ctx), s.options.ProbeTimeout)
	defer cancel()
	cluster, failure := s.connection.ClusterUID(ctx)
	if failure != nil {
		return s.explain(failure, "its UID")
	}
	if was := s.status.ClusterUID; was != "" && cluster != was {
		s.log.Info("Worker leads to another cluster than before", "was", was, "is", cluster)
		s.disengage()
	}
	if trouble := s.claims.claim(member, cluster); trouble != nil {
		s.disengage()
		s.recognized, s.status.ClusterUID, s.status.Identification = false, "", declaredIdentity(member)
		return trouble
	}
	s.recognized, s.recognizedList, s.status.ClusterUID = true, listedAt, cluster
	return nil
}
