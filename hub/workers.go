package hub

import (
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/internal/leancache"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/providers"
)

// newProvider says how workers are reached, and what is cached of them.
func newProvider(cfg *Config, credentials CredentialSource, scheme *runtime.Scheme, manager client.Reader, log logr.Logger) (*providers.Provider, error) {
	kindOf := func(kind observe.Kind, selector labels.Selector) providers.Kind {
		return providers.Kind{Object: kind.Object, Resource: kind.Resource, Transform: kind.Transform, Selector: selector}
	}
	options := providers.Options{
		Scheme: scheme, NewCache: leancache.New, Manager: manager, AccessProviders: accessProviders(cfg), Log: log,
		// All JobSets, since a worker's own can stand in the way of a copy.
		Required:      kindOf(observe.Copies(), nil),
		ProbeInterval: cfg.Connections.ProbeInterval.Duration,
		ProbeTimeout:  cfg.Connections.ProbeTimeout.Duration,
		SyncTimeout:   cfg.Connections.SyncTimeout.Duration,
	}
	if cfg.Google.Lists() {
		options.Google = new(googleOptions(cfg, credentials))
	}
	ours := labels.SelectorFromSet(labels.Set{kueue.MultiKueueOriginLabel: cfg.Kueue.Origin})
	for _, api := range observe.KueueAPIs() {
		options.Optional = append(options.Optional, kindOf(api.Workloads, ours))
	}
	for _, parent := range observe.Parents() {
		options.Optional = append(options.Optional, kindOf(parent.Copies(), ours))
	}
	options.Optional = append(options.Optional, kindOf(observe.Reports(), ours), kindOf(observe.Spokes(), nil))
	return providers.New(options)
}
