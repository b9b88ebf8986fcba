package providers

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"runhub.dev/runhub/internal/watch"
)

// Options configure a Provider.
type Options struct {
	// Kinds are watched on the workers that serve and allow them. A worker is connected while at least one
	// of them is watched.
	Kinds []watch.Kind
	// Auxiliary kinds are watched like Kinds, but watching only these does not make a worker count as connected.
	Auxiliary []watch.Kind
	// Manager reads Kueue's kubeconfig Secrets, and ClusterProfiles. It should not be a cache, which
	// would need to list them.
	Manager client.Reader
	// ManagerUID is the manager's own ClusterUID, which no worker may have.
	ManagerUID types.UID
	// Google, if set, lets workers be found and reached through GKE and fleets.
	Google *GoogleOptions
	// AccessProviders are the only commands that a ClusterProfile can call on, the preferred one first.
	AccessProviders []AccessProvider

	// ProbeInterval is how often each worker, and its credentials, are checked.
	ProbeInterval time.Duration
	// ProbeTimeout bounds one check.
	ProbeTimeout time.Duration
	// SyncTimeout bounds each list.
	SyncTimeout time.Duration

	// Clock defaults to the real one.
	Clock clock.Clock
	// Log receives a line for each change of state.
	Log logr.Logger
}

// AccessProvider is the command for the access provider of that name in ClusterProfiles.
type AccessProvider struct {
	Name string
	Exec clientcmdapi.ExecConfig
	// AllowedHosts are names, or *SUFFIX patterns, to which the command's tokens may be sent.
	AllowedHosts []string
}

// Cluster is a worker as the provider hands it to multicluster-runtime, which calls that engaging it.
type Cluster struct {
	cluster.Cluster
	// Watches has the worker's watches of Options.Kinds and Options.Auxiliary.
	Watches watch.Source
}

// Member is a worker to connect to.
type Member struct {
	// Name and Labels are its MultiKueueCluster's.
	Name   string
	Labels map[string]string
	// Identity, if set, overrides every other source.
	Identity Identity
	// Kubeconfig and Context name the operator's own credentials. They outrank every other route.
	Kubeconfig, Context string
	// Profile is the ClusterProfile that Kueue connects by.
	Profile types.NamespacedName
	// Secret holds Kueue's kubeconfig for the worker.
	Secret types.NamespacedName
	// Removed is true if the worker's MultiKueueCluster is gone, and the worker is watched only for the copies left on it.
	Removed bool
}
