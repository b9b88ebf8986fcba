// Package cli has runhub's commands: their flags, their wiring and their output.
package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"
)

// New returns the root command for a program's arguments, the first of which is its own name.
// kubectl runs it under one name as a plugin, and under another to complete that plugin's arguments.
func New(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:           "runhub",
		Short:         "The record of training jobs: where each ran, why it waited or died, and what it used",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetArgs(args[1:])
	switch filepath.Base(args[0]) {
	case "kubectl-runhub":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl runhub"}
	case "kubectl_complete-runhub":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	cluster := &clusterFlags{}
	root.PersistentFlags().StringVar(&cluster.kubeconfig, "kubeconfig", "", "kubeconfig file (default $KUBECONFIG, else ~/.kube/config)")
	root.PersistentFlags().StringVar(&cluster.context, "context", "", "kubeconfig context (default the current one)")
	_ = root.RegisterFlagCompletionFunc("context", cluster.completeContexts)

	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	section("For users:",
		newRunsCommand(cluster), newDescribeCommand(cluster), newLogsCommand(cluster), newWaitCommand(cluster), newUsageCommand(cluster), newNodesCommand(cluster), newClustersCommand(cluster),
		newUICommand(cluster), newLinkCommand(cluster))
	section("For operators:",
		newHubCommand(cluster), newInstallCommand(cluster), newUninstallCommand(cluster), newConfigCommand(), newPlanCommand(cluster), newDoctorCommand(cluster),
		newBackupCommand(cluster), newRestoreCommand(cluster))
	root.AddCommand(newVersionCommand())
	return root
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
