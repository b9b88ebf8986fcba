package cli

import (
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/internal/logging"
	"runhub.dev/runhub/cmd/internal/version"
	"runhub.dev/runhub/hub"
)

// hubGCPercent trades memory for fewer garbage collections. Each collection reads all the caches,
// and on a small machine it delays the events that arrive meanwhile by a tenth of a second or more.
const hubGCPercent = 300

func newHubCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options   hub.Options
		verbosity uint8
	)
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Watch the manager and its workers, and keep the MLRuns and the history",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Kubeconfig, options.Context, options.Version = cluster.kubeconfig, cluster.context, version.Get()
			options.GoogleCredentials = defaultCredentials
			options.Log = logging.SetUp(cmd.Context(), cmd.ErrOrStderr(), verbosity)
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(hubGCPercent)
			}
			return hub.Run(cmd.Context(), options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "configuration file (optional)")
	addStateDirFlag(cmd, &options.StateDir)
	flags.StringVar(&options.ServeAddress, "serve-address", "127.0.0.1:0", "address of the HTTPS API; port 0 is any free one, and 0 alone turns it off")
	flags.BoolVar(&options.LeaderElect, "leader-elect", true, "write only while holding the Lease on the manager")
	flags.StringVar(&options.MetricsAddress, "metrics-bind-address", "127.0.0.1:8080", "address of /metrics; 0 turns it off")
	flags.StringVar(&options.HealthAddress, "health-probe-bind-address", "127.0.0.1:8081", "address of /healthz and /readyz; 0 turns them off")
	flags.StringVar(&options.ProfileAddress, "pprof-bind-address", "0", "address of /debug/pprof, which has no authentication; 0 turns it off")
	flags.Uint8VarP(&verbosity, "verbosity", "v", 0, "log detail: 1 adds each write, and the libraries' messages")
	return cmd
}

func addStateDirFlag(cmd *cobra.Command, dir *string) {
	cmd.Flags().StringVar(dir, "state-dir", hub.DefaultStateDir(), "the hub's `folder` for its history, unless that is in PostgreSQL")
	_ = cmd.MarkFlagDirname("state-dir")
}
