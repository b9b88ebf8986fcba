package cli

import (
	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/install"
)

func newUninstallCommand(cluster *clusterFlags) *cobra.Command {
	var options install.UninstallOptions
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove runhub from a manager or a worker, and keep the history",
		Long: `Remove runhub's roles, ServiceAccounts and Leases from one cluster, release export's
finalizer from every MLRun, and restore any pod that a spoke left half-deleted.

The CRDs, the MLRuns, the reports and the namespace stay. Stop the hub or the
spoke first, or run helm uninstall if a chart installed it. It is safe to repeat.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := cluster.restConfig()
			if err != nil {
				return err
			}
			return install.Uninstall(cmd.Context(), config, options, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print what would change, and change nothing")
	flags.BoolVar(&options.DeleteHistory, "delete-history", false, "also delete the CRDs, and with them every MLRun and report")
	flags.BoolVar(&options.Force, "force", false, "go on although a hub or spoke is running, or Helm or Config Sync owns the roles")
	return cmd
}
