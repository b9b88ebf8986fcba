package hub

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	mcmanager "sigs.k8s.io/multicluster-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/evidence"
	"runhub.dev/runhub/hub/internal/export"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/notify"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/hub/internal/server"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/lag"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

// hub is the state that one call of Run keeps when it starts afresh, as after the manager has moved.
type hub struct {
	options Options
	config  *Config
	// latest is the last valid content of the configuration file. Only its list of workers takes effect without a restart.
	latest atomic.Pointer[Config]
	clock  clock.WithTicker
	pulse  *lag.Pulse
	health *health
	// endpoint is nil if the API is off.
	endpoint *server.Endpoint
	// pinnedContext is the manager's context, if the manager was found in the user's default kubeconfig.
	pinnedContext string
}

// run records runs until ctx ends. It returns errManagerMoved if the caller has to start it again.
func (h *hub) run(ctx context.Context, target *managerCluster) error {
	defer target.HangUp()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	local, err := h.newManager(target)
	if err != nil {
		return err
	}
	unwatched := h.unwatchedKinds(ctx, target)
	provider, err := newProvider(h.config, unwatched, h.options.GoogleCredentials, target.uid, local.GetAPIReader(), h.options.Log)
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
	notices := make(chan struct{}, 1)
	signal := func() {
		select {
		case notices <- struct{}{}:
		default:
		}
	}
	watches := watch.NewSet(ctx, watch.Options{
		Client: target.Client(), Timeout: h.config.Connections.SyncTimeout.Duration, Clock: h.clock, Notify: signal,
		Kinds: slices.Concat([]watch.Kind{store.Kind()}, roster.Kinds(), record.ManagerKinds(unwatched)),
	})
	var workers *roster.Roster
	missingKinds := func() []v1alpha1.UnwatchedKind {
		return slices.Concat(excludedKinds(h.config), kinds.Unwatched(watches.States()), workers.UnwatchedKinds())
	}
	leader, err := h.newLease(local, missingKinds)
	if err != nil {
		return err
	}
	policy, err := export.NewPolicy(h.config.Export)
	if err != nil {
		return err
	}
	runs, err := store.New(watch.NewFeed[*store.Cached](watches.Informer(store.Resource().GroupResource())), local, metrics)
	if err != nil {
		return err
	}
	workers, err = roster.Add(local, roster.Options{
		Provider: provider, Runs: runs, Manager: watches, KueueNamespace: h.config.Kueue.Namespace, Workers: h.latest.Load().Workers,
		Origin: h.config.Kueue.Origin, Lease: leader,
		Clock: h.clock, Log: h.options.Log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	filer := h.newFiler(target)
	recorder, err := record.Add(ctx, mgr, record.Options{
		History: filer, TeamLabels: h.config.TeamLabels, Rules: model.NewCauseRules(h.config.CauseRules),
		Runs: runs, Fleet: workers, Lease: leader, Manager: watches, ManagerIdentity: target.identity, Origin: h.config.Kueue.Origin,
		Excluded: h.config.ExcludeKinds, Accelerators: h.config.Accelerators, Destinations: []record.Destination{export.Claims{}}, Events: local.GetEventRecorder("runhub-hub"),
		Retention: h.config.Retention.Duration, BackfillRate: h.config.Backfill.RunsPerSecond,
		ReadTimeout: h.config.Connections.ProbeTimeout.Duration, Clock: h.clock, Log: h.options.Log, Metrics: metrics,
		Lag: func(cluster, resource string) time.Duration {
			if cluster == ledger.Manager {
				return max(h.pulse.Lag(), target.Lag(resource))
			}
			return max(h.pulse.Lag(), provider.Lag(cluster, resource))
		},
	})
	if err != nil {
		return err
	}
	evidenceOnWorkers := evidence.New(evidence.Options{Store: filer.Store, TailRetention: h.config.Logs.Retention.Duration, Clock: h.clock, Log: h.options.Log})
	synced := make(chan struct{})
	if err := errors.Join(
		export.Add(ctx, local, export.Options{
			Policy: policy, Runs: runs, Lease: leader, Cloud: cloudOptions(h.config, h.options.GoogleCredentials),
			OldRunsPerSecond: h.config.Backfill.RunsPerSecond, Clock: h.clock, Log: h.options.Log, Metrics: metrics,
		}),
		local.Add(leader),
		local.Add(manager.RunnableFunc(func(ctx context.Context) error { filer.Run(ctx, recorder); return nil })),
		local.Add(manager.RunnableFunc(func(ctx context.Context) error { filer.KeepRollups(ctx, h.config.TeamLabels); return nil })),
		metrics.Register(filer),
		mgr.Add(evidenceOnWorkers),
		h.addServer(local, target, filer, recorder, evidenceOnWorkers, workers, missingKinds, metrics),
		notify.Add(local, h.notifierOptions(target, runs, leader, filer, recorder), metrics),
		local.Add(manager.RunnableFunc(func(ctx context.Context) error { return h.followConfig(ctx, workers) })),
		metrics.Register(gauge("runhub_leader", "1 if this hub writes, 0 on a standby.", leader.Held)),
	); err != nil {
		return err
	}
	h.options.Log.Info("Starting", "version", h.options.Version, "manager", target.server, "export", policy.Mode,
		"history", locationOf(h.config, h.options.StateDir).String())
	// The follower runs outside the controller manager, which starts only after the watches, and the watches need the follower.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		// Wait for the watches here, because a controller would give up on a source that takes minutes to be ready.
		if recorder.Queue.Ready(ctx) != nil || workers.Ready(ctx) != nil {
			return nil
		}
		close(synced)
		signal()
		return mgr.Start(ctx)
	})
	group.Go(func() error {
		return (&follower{hub: h, target: target, watches: watches, notices: notices, synced: synced, writeProblem: recorder.WriteProblem, reviewedAt: h.clock.Now()}).run(ctx)
	})
	return group.Wait()
}

// unwatchedKinds returns the excluded kinds that have no live runs, and so need no watch. If the MLRuns cannot be
// listed, it returns none.
func (h *hub) unwatchedKinds(ctx context.Context, target *managerCluster) kinds.Names {
	if len(h.config.ExcludeKinds) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, h.config.Connections.SyncTimeout.Duration)
	defer cancel()
	runs, err := target.Client().List(ctx, store.Kind())
	if err != nil {
		return nil
	}
	return record.WithoutLiveRuns(h.config.ExcludeKinds, runs.Items)
}

func excludedKinds(cfg *Config) (excluded []v1alpha1.UnwatchedKind) {
	for _, name := range cfg.ExcludeKinds {
		name, _, _ = strings.Cut(name, ".")
		if i := slices.IndexFunc(kinds.All(), func(kind kinds.Kind) bool { return kinds.IsCalled(kind.GroupKind(), name) }); i >= 0 {
			name = kinds.All()[i].Kind
		}
		excluded = append(excluded, v1alpha1.UnwatchedKind{Kind: name, Reason: v1alpha1.UnwatchedExcluded})
	}
	return excluded
}

func (h *hub) newLease(local manager.Manager, unwatched func() []v1alpha1.UnwatchedKind) (*lease.Lease, error) {
	lock, err := leaderelection.NewResourceLock(rest.CopyConfig(local.GetConfig()), local, leaderelection.Options{
		LeaderElection: h.options.LeaderElect, LeaderElectionID: lease.Name,
		LeaderElectionNamespace: h.config.LeaderElection.Namespace, RenewDeadline: lease.RenewDeadline,
	})
	return lease.New(lease.Annotating(lock, unwatched), h.options.Log), err
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme, inventory.AddToScheme)
	return scheme, builder.AddToScheme(scheme)
}

func (h *hub) newManager(target *managerCluster) (manager.Manager, error) {
	scheme, err := newScheme()
	if err != nil {
		return nil, err
	}
	mgr, err := manager.New(target.Config(), manager.Options{
		Scheme: scheme,
		Cache:  cache.Options{DefaultTransform: cache.TransformStripManagedFields(), ReaderFailOnMissingInformer: true},
		// The same controller names are registered again when the hub starts afresh.
		Controller:              ctrlconfig.Controller{SkipNameValidation: new(true)},
		Metrics:                 metricsserver.Options{BindAddress: "0"}, // The hub serves its metrics itself.
		PprofBindAddress:        h.options.ProfileAddress,
		GracefulShutdownTimeout: new(stopTimeout / 2),
	})
	if err != nil {
		return nil, fmt.Errorf("setting up the hub: %w", err)
	}
	return mgr, nil
}
