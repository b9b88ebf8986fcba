package providers

import (
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Options configure a Provider.
type Options struct {
	// Scheme knows the kinds to cache.
	Scheme *runtime.Scheme
	// Required is the kind without which a worker is not connected.
	Required Kind
	// Optional kinds are cached on the workers that serve them and allow it. Of several versions
	// of one resource, the first that does is used. An engaged cluster's RESTMapper knows exactly
	// the kinds that it caches.
	Optional []Kind
	// NewCache, if set, builds each worker's cache.
	NewCache cache.NewCacheFunc
	// Manager reads Kueue's kubeconfig Secrets, and ClusterProfiles. It should not be a cache, which
	// would need to list them.
	Manager client.Reader
	// Google, if set, lets workers be found and reached through GKE and fleets.
	Google *GoogleOptions
	// AccessProviders are the only commands that a ClusterProfile can call on, the preferred one first.
	AccessProviders []AccessProvider

	// ProbeInterval is how often each worker, and its credentials, are checked.
	ProbeInterval time.Duration
	// ProbeTimeout bounds one check.
	ProbeTimeout time.Duration
	// SyncTimeout bounds the listing of the required kind.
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

// Kind is a namespaced kind to cache on each worker.
type Kind struct {
	Object   client.Object
	Resource schema.GroupVersionResource
	// Selector, if set, narrows the objects that are cached.
	Selector labels.Selector
	// Transform, if set, trims each object before it is cached.
	Transform toolscache.TransformFunc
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
}
