// Package hub runs the runhub hub: it watches a MultiKueue manager and its workers, and keeps one
// MLRun for each JobSet, in Kubernetes and in ML Diagnostics.
package hub

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
)

// stopTimeout bounds a shutdown. All state is in the API server, so nothing is lost by leaving
// behind an informer that is backing off.
const stopTimeout = 3 * time.Second

// Config is the content of the hub's configuration file.
type Config = config.Config

// LoadConfig reads and checks a configuration file, without contacting any cluster. An empty path
// gives the defaults.
func LoadConfig(path string) (*Config, error) {
	if path == "" {
		return config.Default(), nil
	}
	return config.Load(path)
}

// Options configure Run.
type Options struct {
	// ConfigFile is optional. The hub follows changes to its list of workers.
	ConfigFile string
	// Kubeconfig and Context select the manager, ahead of the configuration file.
	Kubeconfig, Context string
	// LeaderElect makes the hub write only while it holds the Lease.
	LeaderElect bool
	// MetricsAddress and HealthAddress are where to listen. Empty or "0" turns one off.
	MetricsAddress, HealthAddress string
	// ProfileAddress is where to serve Go's profiles, likewise.
	ProfileAddress string
	// GoogleCredentials is needed for GKE and fleet access, and to export to an endpoint that is not
	// on loopback, unless the configuration names a credentials file.
	GoogleCredentials CredentialSource
	// Version is reported in a metric.
	Version string
	// Log receives few lines at V(0), and one for each write at V(1). The libraries under the hub
	// log through controller-runtime's and klog's own loggers.
	Log logr.Logger
}

// Run runs the hub until ctx ends, which is not an error. Once started, it outlasts any outage.
func Run(ctx context.Context, options Options) error {
	result := make(chan error, 1)
	go func() { result <- runAcrossChanges(ctx, options) }()
	select {
	case err := <-result:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
		select {
		case <-result:
		case <-time.After(stopTimeout):
		}
	}
	return nil
}

// runAcrossChanges starts afresh when the manager moves, or Kueue or a parent kind comes or goes there.
func runAcrossChanges(ctx context.Context, options Options) error {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return err
	}
	h := &hub{options: options, config: cfg, clock: clock.RealClock{}}
	h.latest.Store(cfg)
	for {
		if err := h.run(ctx); !errors.Is(err, errManagerChanged) {
			return err
		}
		options.Log.Info("The manager's APIs or address have changed; starting afresh")
	}
}
