// Package cli has runhub's commands: their flags, their wiring and their output.
package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers"
)

// New returns the root command.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:           "runhub",
		Short:         "One MLRun for each JobSet, wherever MultiKueue runs it",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	cluster := &clusterFlags{}
	root.PersistentFlags().StringVar(&cluster.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, else ~/.kube/config)")
	root.PersistentFlags().StringVar(&cluster.context, "context", "", "kubeconfig context (default the current one)")
	root.AddCommand(newHubCommand(cluster), newInstallCommand(cluster), newUninstallCommand(cluster), newConfigCommand(), newPlanCommand(cluster), newDoctorCommand(cluster), newVersionCommand())
	return root
}

// clusterFlags select a cluster as kubectl's do.
type clusterFlags struct {
	kubeconfig, context string
}

func (f *clusterFlags) restConfig() (*rest.Config, error) {
	config, _, err := providers.LoadKubeconfig(f.kubeconfig, f.context)
	if err != nil {
		return nil, err
	}
	config.QPS = -1
	return config, nil
}

// newGroup returns a command that only holds others. Unlike cobra's default, it fails on an
// unknown subcommand.
func newGroup(use, short string, commands ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{Use: use, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return fmt.Errorf("unknown command %q; see `%s --help`", args[0], cmd.CommandPath())
		}
		return errors.Join(cmd.Help(), fmt.Errorf("`%s` needs one of the commands above", cmd.CommandPath()))
	}}
	group.AddCommand(commands...)
	return group
}
