package hub

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/lease"
	"runhub.dev/runhub/hub/internal/notify"
	"runhub.dev/runhub/hub/internal/record"
	"runhub.dev/runhub/hub/internal/roster"
	"runhub.dev/runhub/hub/internal/server"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/usage"
)

var errManagerUnknown = errors.New("the history is kept under the UID of the manager's namespace kube-system, which may not be read; " +
	"run `runhub install manager --context MANAGER`, and restart the hub")

// DefaultStateDir returns systemd's folder for the service, or else the user's own. It is empty if there is neither.
func DefaultStateDir() string {
	if systemd, _, _ := strings.Cut(os.Getenv("STATE_DIRECTORY"), ":"); systemd != "" {
		return systemd
	} else if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "runhub")
	} else if home, err := os.UserHomeDir(); err == nil {
		return filepath.Join(home, ".local", "state", "runhub")
	}
	return ""
}

func locationOf(cfg *Config, stateDir string) history.Location {
	return history.Location{PostgresURLFile: cfg.History.Postgres.URLFile, StateDir: stateDir}
}

func (h *hub) newFiler(target *managerCluster) *history.Filer {
	return history.NewFiler(history.Options{
		Open: func(ctx context.Context) (history.Store, error) {
			if target.uid == "" {
				return nil, errManagerUnknown
			}
			return history.Open(ctx, locationOf(h.config, h.options.StateDir), target.uid)
		},
		Retention: h.config.History.Retention.Duration, Clock: h.clock, Log: h.options.Log,
	})
}

// addServer serves the API, and publishes its address, for as long as the controller manager runs.
func (h *hub) addServer(local manager.Manager, target *managerCluster, filer *history.Filer, recorder *record.Controller,
	relay server.Relay, workers *roster.Roster, missingKinds func() []v1alpha1.UnwatchedKind, metrics prometheus.Registerer,
) error {
	if h.endpoint == nil {
		return nil
	}
	var tailRetention time.Duration
	if h.config.Logs.Tails {
		tailRetention = h.config.Logs.Retention.Duration
	}
	if !h.config.Logs.Relay {
		relay = nil
	}
	api, err := server.New(server.Options{
		Relay: relay, TailRetention: tailRetention,
		History: filer, Manager: target.checks, ManagerCreatedAt: recorder.ManagerCreatedAt, SeenUntil: recorder.SeenUntil,
		Omissions: func() []usage.Omission {
			omissions := usage.OmissionsOf(missingKinds())
			if err := h.health.check(); err != nil && !errors.Is(err, errStarting) {
				omissions = append(omissions, usage.Omission{Reason: usage.OmissionNoHub, Message: "Runs may be stale: the hub cannot read or write the manager. " +
					"Its operator can find out why with `runhub doctor`."})
			}
			return omissions
		},
		Settings: h.config.Server, Sessions: target.checks.CoreV1().Secrets(h.config.LeaderElection.Namespace), Workers: workers.Published, TeamLabels: h.config.TeamLabels,
		Prices: h.config.Prices, Limits: server.DefaultLimits(), Clock: h.clock, Log: h.options.Log, Metrics: metrics,
	})
	if err != nil {
		return err
	}
	return local.Add(manager.RunnableFunc(func(ctx context.Context) error {
		h.endpoint.Use(api)
		defer h.endpoint.Use(nil)
		h.options.Log.Info("Serving the history", "url", h.endpoint.Hub().URL)
		h.endpoint.Publish(ctx, target.checks.CoreV1().ConfigMaps(h.config.LeaderElection.Namespace), h.clock, h.options.Log)
		return nil
	}))
}

// notifierOptions returns the notifier's options. Messages link to a run's page only if the page has a known address.
func (h *hub) notifierOptions(target *managerCluster, runs *store.Store, leader *lease.Lease, filer *history.Filer, recorder *record.Controller) notify.Options {
	options := notify.Options{
		Destinations: h.config.Notifications, Runs: runs, Leading: leader.Held, Manager: target.uid,
		State: target.checks.CoreV1().ConfigMaps(h.config.LeaderElection.Namespace), SeenUntil: recorder.SeenUntil,
		Archive: notify.HistoryArchive{Filer: filer, SeenUntil: recorder.SeenUntil}, HubURL: strings.TrimSuffix(h.config.Server.URL, "/"), Clock: h.clock, Log: h.options.Log,
	}
	if h.endpoint != nil {
		options.HubURL = h.endpoint.Hub().URL
	}
	return options
}
