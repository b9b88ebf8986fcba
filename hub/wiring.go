package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueuev1beta1 "sigs.k8s.io/kueue/apis/kueue/v1beta1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/leancache"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/hub/internal/store"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// hub is what one call of Run keeps from one start to the next.
type hub struct {
	options Options
	config  *Config
	// latest is the last good content of the file. Only its workers take effect.
	latest atomic.Pointer[Config]
	clock  clock.WithTicker
}

func (h *hub) run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	target, err := h.findManager(ctx)
	if err != nil {
		return err
	}
	apis, err := h.preflight(ctx, target)
	if err != nil {
		return err
	}
	local, err := h.newManager(target, apis)
	if err != nil {
		return err
	}
	provider, err := newProvider(h.config, h.options.GoogleCredentials, local.GetScheme(), local.GetAPIReader(), h.options.Log)
	if err != nil {
		return err
	}
	mgr, err := mcmanager.WithMultiCluster(local, provider)
	if err != nil {
		return err
	}

	metrics := prometheus.NewRegistry()
	withdraw, err := expose(metrics)
	if err != nil {
		return err
	}
	defer withdraw()
	leader, err := h.newLease(local)
	if err != nil {
		return err
	}
	policy, err := export.NewPolicy(h.config.Export)
	if err != nil {
		return err
	}
	runs, err := store.New(ctx, local, metrics)
	if err != nil {
		return err
	}
	workers, err := roster.Add(ctx, local, roster.Options{
		Provider: provider, Runs: runs, Kueue: apis.kueue, KueueNamespace: h.config.Kueue.Namespace, Workers: h.latest.Load().Workers,
		Origin: h.config.Kueue.Origin, Lease: leader,
		Clock: h.clock, Log: h.options.Log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	if err := errors.Join(
		record.Add(ctx, mgr, record.Options{
			Runs: runs, Fleet: workers, Lease: leader, Kueue: apis.kueue, Parents: apis.parents, ManagerIdentity: target.identity, Origin: h.config.Kueue.Origin,
			Retention: h.config.Retention.Duration, BackfillRate: h.config.Backfill.RunsPerSecond,
			ReadTimeout: h.config.Connections.ProbeTimeout.Duration, Clock: h.clock, Log: h.options.Log, Metrics: metrics,
		}),
		export.Add(ctx, local, export.Options{
			Policy: policy, Runs: runs, Lease: leader, Cloud: cloudOptions(h.config, h.options.GoogleCredentials),
			OldRunsPerSecond: h.config.Backfill.RunsPerSecond, Clock: h.clock, Log: h.options.Log, Metrics: metrics,
		}),
		local.Add(leader),
		local.Add(manager.RunnableFunc(func(ctx context.Context) error { return h.followManager(ctx, target, apis) })),
		local.Add(manager.RunnableFunc(func(ctx context.Context) error { return h.followConfig(ctx, workers) })),
		h.addProbes(local, leader, metrics),
	); err != nil {
		return err
	}
	h.options.Log.Info("Starting", "version", h.options.Version, "manager", target.server(), "serves", apis.String(), "export", policy.Mode)
	return mgr.Start(ctx)
}

func (h *hub) findManager(ctx context.Context) (*managerCluster, error) {
	return findManager(ctx, h.config, h.options.Kubeconfig, h.options.Context, h.options.GoogleCredentials)
}

func (h *hub) newLease(local manager.Manager) (*lease.Lease, error) {
	lock, err := leaderelection.NewResourceLock(rest.CopyConfig(local.GetConfig()), local, leaderelection.Options{
		LeaderElection: h.options.LeaderElect, LeaderElectionID: lease.Name,
		LeaderElectionNamespace: h.config.LeaderElection.Namespace, RenewDeadline: lease.RenewDeadline,
	})
	return lease.New(lock, h.options.Log), err
}

func newScheme() (*apiruntime.Scheme, error) {
	scheme := apiruntime.NewScheme()
	builder := apiruntime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, jobset.AddToScheme, kueue.AddToScheme, kueuev1beta1.AddToScheme, v1alpha1.AddToScheme, spoke.AddToScheme,
		inventory.AddToScheme,
	)
	return scheme, builder.AddToScheme(scheme)
}

func (h *hub) newManager(target *managerCluster, apis optionalAPIs) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	reduced := map[client.Object]cache.ByObject{}
	for _, kind := range h.watchedKinds(apis) {
		reduced[kind.Object] = cache.ByObject{Transform: kind.Transform}
	}
	mgr, err := manager.New(target.config, manager.Options{
		Scheme: scheme, NewCache: leancache.New,
		Cache: cache.Options{ByObject: reduced, DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true},
		// The names are taken again when the hub starts afresh.
		Controller:              ctrlconfig.Controller{SkipNameValidation: new(true)},
		Metrics:                 metricsserver.Options{BindAddress: cmp.Or(h.options.MetricsAddress, "0")},
		HealthProbeBindAddress:  h.options.HealthAddress,
		PprofBindAddress:        h.options.ProfileAddress,
		GracefulShutdownTimeout: new(stopTimeout / 2),
	})
	if err != nil {
		return nil, fmt.Errorf("setting up the hub: %w", err)
	}
	return mgr, nil
}

// addProbes makes the hub ready once the manager's caches have synced. No worker counts: one that
// is sick must not take the hub out of service, and a standby is ready too.
func (h *hub) addProbes(local manager.Manager, leader *lease.Lease, metrics prometheus.Registerer) error {
	synced := make(chan struct{})
	leading := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "runhub_leader", Help: "1 if this hub writes, 0 on a standby."}, func() float64 {
		if leader.Held() {
			return 1
		}
		return 0
	})
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "runhub_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": h.options.Version, "go_version": runtime.Version()},
	})
	build.Set(1)
	return errors.Join(
		metrics.Register(leading), metrics.Register(build),
		local.Add(manager.RunnableFunc(func(context.Context) error { // Runnables start after the caches.
			close(synced)
			return nil
		})),
		local.AddHealthzCheck("ping", healthz.Ping),
		local.AddReadyzCheck("caches", func(*http.Request) error {
			select {
			case <-synced:
				return nil
			default:
				return errors.New("the manager's caches have not synced")
			}
		}),
	)
}
