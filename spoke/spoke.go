// Package spoke runs the runhub spoke in one worker cluster: it repairs JobSet's exclusive placement,
// and keeps a JobSetReport for each JobSet and each copy that MultiKueue sends. It needs
// no hub, and connects to none.
package spoke

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"runhub.dev/runhub/internal/daemon"
	"runhub.dev/runhub/internal/lag"
	"runhub.dev/runhub/providers/clientconfig"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
	"runhub.dev/runhub/spoke/internal/placement"
	"runhub.dev/runhub/spoke/internal/repair"
	"runhub.dev/runhub/spoke/internal/report"
	"runhub.dev/runhub/spoke/internal/tails"
)

const (
	// name is the name of the spoke's Lease and of its SpokeStatus.
	name = "runhub-spoke"
	// stopTimeout leaves a repair in progress the time to finish.
	stopTimeout = 10 * time.Second
)

// Run runs the spoke until ctx ends, which is not an error, or until it loses its Lease: two spokes
// that both delete pods could exceed a Job's backoff limit. Call it once in a process.
func Run(ctx context.Context, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	return daemon.Run(ctx, stopTimeout, func() error { return run(ctx, options) })
}

func run(ctx context.Context, options Options) error {
	config, err := clientconfig.Load(options.Kubeconfig, options.Context)
	if err != nil {
		return err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	// The link expects a request in each heartbeatInterval. The leader's heartbeat is such a request, and
	// a standby asks for the Lease more often than that.
	wall := clock.RealClock{}
	link, process := lag.NewLink(wall, heartbeatInterval), lag.ProcessPulse(ctx, wall)
	config.Wrap(link.Wrap)
	if err := preflight(ctx, config, options); err != nil {
		return err
	}
	mgr, err := newManager(config, options)
	if err != nil {
		return fmt.Errorf("setting up the spoke: %w", err)
	}
	cluster, err := newCluster(ctx, config, wall, options.Log)
	if err != nil {
		return fmt.Errorf("setting up the spoke: %w", err)
	}
	seen := inventory.New(wall)
	if err := errors.Join(
		seen.Watch(ctx, mgr.GetCache(), cluster, func(resource string) time.Duration { return max(process.Lag(), link.Lag(resource)) }),
		mgr.Add(cluster),
		mgr.Add(seen),
		repair.Add(mgr, repair.Options{
			Inventory: seen, RepairsPerJob: options.MaxRepairsPerJob, RepairsPerMinute: options.MaxRepairsPerMinute,
			Rules: placement.Rules{
				ReportOnly: options.Repair == RepairReport, Uncounted: options.UncountedDelete, SettleTime: options.SettleTime,
				Namespaces: options.RepairNamespaces, SharedDomainKeys: options.SharedDomainKeys,
			},
			Clock: wall, Log: options.Log, Metrics: ctrlmetrics.Registry,
		}),
		report.Add(mgr, report.Options{Inventory: seen, Cluster: cluster, Retention: options.ReportRetention, Clock: wall, Metrics: ctrlmetrics.Registry}),
		mgr.Add(&heartbeat{client: mgr.GetClient(), inventory: seen, cluster: cluster, clock: wall, options: options}),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("caches", func(request *http.Request) error {
			ctx, cancel := context.WithTimeout(request.Context(), 100*time.Millisecond)
			defer cancel()
			return seen.WaitUntilFilled(ctx)
		}),
	); err != nil {
		return err
	}
	if options.LogTails {
		if err := tails.Add(mgr, tails.Options{Inventory: seen, Retention: options.ReportRetention, Clock: wall, Log: options.Log, Metrics: ctrlmetrics.Registry}); err != nil {
			return err
		}
	}
	options.Log.Info("Starting", "version", options.Version, "repair", options.Repair)
	return mgr.Start(ctx)
}

func newManager(config *rest.Config, options Options) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, batchv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	reduced, err := inventory.CacheOptions()
	if err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme:                        scheme,
		Cache:                         cache.Options{ByObject: reduced, DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true},
		Metrics:                       metricsserver.Options{BindAddress: cmp.Or(options.MetricsAddress, "0")},
		HealthProbeBindAddress:        options.HealthAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              name,
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		GracefulShutdownTimeout:       new(stopTimeout / 2),
	})
}
