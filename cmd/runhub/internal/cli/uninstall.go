package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/cmd/runhub/internal/install"
)

func newUninstallCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options install.UninstallOptions
		yes     bool
	)
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove runhub from a manager or a worker, and keep the history",
		Long: `Remove runhub's roles, ServiceAccounts and Leases from one cluster, release export's
finalizer from every MLRun, and restore any pod that a spoke left half-deleted.

The CRDs, the MLRuns, the reports and the namespace stay. Stop the hub or the
spoke first. If a chart installed it, this prints the command that removes the
release. It is safe to repeat.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := cluster.restConfig()
			if err != nil {
				return err
			}
			if options.Target, err = cluster.target(config); err != nil {
				return err
			}
			if in, ok := cmd.InOrStdin().(*os.File); ok && !yes && term.IsTerminal(int(in.Fd())) {
				options.Terminal = &install.Terminal{In: in, Out: cmd.ErrOrStderr()}
			}
			return install.Uninstall(cmd.Context(), config, options, cmd.OutOrStdout())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print what would change, and change nothing")
	flags.BoolVar(&options.DeleteHistory, "delete-history", false, "also delete the CRDs, and with them every MLRun and report; on a terminal it asks first")
	flags.BoolVar(&yes, "yes", false, "do not ask before deleting the history")
	flags.BoolVar(&options.Force, "force", false, "go on although a hub or spoke is running, or Helm or Config Sync owns the roles")
	return cmd
}

// target returns the context and the kubeconfig files in use, explicitly, since a command that we print
// may be pasted into a shell with other defaults.
func (f *clusterFlags) target(config *rest.Config) (install.Target, error) {
	target := install.Target{Context: f.currentContext(), Server: config.Host}
	if target.Context == "" {
		return target, nil
	}
	for _, file := range f.loader().ConfigAccess().GetLoadingPrecedence() {
		if file == "" { // A colon at the end of $KUBECONFIG gives an empty entry.
			continue
		}
		path, err := filepath.Abs(file)
		if err != nil {
			return target, err
		}
		target.Kubeconfigs = append(target.Kubeconfigs, path)
	}
	return target, nil
}
