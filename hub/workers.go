package hub

import (
	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// newProvider says how workers are reached, and what is cached of them.
func newProvider(cfg *Config, unwatched kinds.Names, credentials CredentialSource, managerUID types.UID, manager client.Reader, log logr.Logger) (*providers.Provider, error) {
	options := providers.Options{
		Manager: manager, ManagerUID: managerUID, AccessProviders: accessProviders(cfg), Log: log,
		ProbeInterval: cfg.Connections.ProbeInterval.Duration,
		ProbeTimeout:  cfg.Connections.ProbeTimeout.Duration,
		SyncTimeout:   cfg.Connections.SyncTimeout.Duration,
	}
	var tails []watch.Kind
	if cfg.Logs.Tails {
		tails = append(tails, observe.Tails(model.NewCauseRules(cfg.CauseRules)))
	}
	options.Kinds, options.Auxiliary = record.WorkerKinds(unwatched, cfg.Kueue.Origin, tails...)
	if cfg.Google.Lists() {
		options.Google = new(googleOptions(cfg, credentials))
	}
	return providers.New(options)
}
