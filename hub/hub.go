// Package hub runs the runhub hub: it watches a MultiKueue manager and its workers, and keeps one
// MLRun for each job, in Kubernetes, in its history and in ML Diagnostics.
package hub

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/server"
	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/lag"
)

// stopTimeout bounds a shutdown.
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
	// MetricsAddress and HealthAddress are where to listen. An empty address or "0" turns that listener off.
	MetricsAddress, HealthAddress string
	// ServeAddress is where to serve the HTTPS API. Empty or "0" turns the API off.
	ServeAddress string
	// StateDir holds the history, unless the configuration names a PostgreSQL database.
	StateDir string
	// ProfileAddress is where to serve Go's profiles. Empty or "0" turns them off.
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

// Run runs the hub until ctx ends, which is not an error. It waits out any outage, even one at startup. It fails if the
// manager answers at startup and shows that the setup is wrong.
func Run(ctx context.Context, options Options) error {
	return daemon.Run(ctx, stopTimeout, func() error { return runAcrossChanges(ctx, options) })
}

// runAcrossChanges starts afresh when the manager moves to another address.
func runAcrossChanges(ctx context.Context, options Options) error {
	cfg, err := LoadConfig(options.ConfigFile)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h := &hub{options: options, config: cfg, clock: clock.RealClock{}, health: &health{log: options.Log, problem: errStarting}}
	h.pulse = lag.ProcessPulse(ctx, h.clock)
	h.latest.Store(cfg)
	withdraw, err := expose(h.processMetrics())
	if err != nil {
		return err
	}
	defer withdraw()
	if err := errors.Join(
		serve(ctx, "--health-probe-bind-address", options.HealthAddress, h.health.probes()),
		serve(ctx, "--metrics-bind-address", options.MetricsAddress, metricsPage()),
	); err != nil {
		return err
	}
	if address := options.ServeAddress; address != "" && address != "0" {
		if h.endpoint, err = server.Listen(ctx, address, cfg.Server, h.clock.Now()); err != nil {
			return err
		}
	}
	for first := true; ; first = false {
		target, err := h.awaitManager(ctx, first)
		if err != nil {
			return err
		}
		h.health.set(errStarting)
		// Setting up reads the manager's discovery, so an outage that begins just then fails it.
		if err := h.run(ctx, target); errors.Is(err, errManagerMoved) {
			options.Log.Info("The manager's address has changed; starting afresh")
		} else if _, outage := target.answers(ctx); err == nil || outage == nil {
			return err
		}
		h.health.set(errStarting)
	}
}
