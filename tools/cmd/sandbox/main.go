// Command sandbox runs a MultiKueue fleet on loopback, in the background, and the demo on it.
package main

import (
	"fmt"
	"net/url"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/internal/program"
	"runhub.dev/runhub/tools/sandbox"
)

func main() { program.Main(newCommand().ExecuteContext) }

func newCommand() *cobra.Command {
	var s session
	root := &cobra.Command{Use: "sandbox", Short: "A MultiKueue fleet on loopback", SilenceUsage: true, SilenceErrors: true}
	root.CompletionOptions.DisableDefaultCmd = true
	root.PersistentFlags().StringVar(&s.dir, "dir", ".sandbox", "folder for kubeconfigs, logs and data")
	root.PersistentFlags().BoolVar(&s.trainer, "trainer", false, "add Kubeflow Trainer to a fleet that is installed or started")
	var full bool
	demo := &cobra.Command{
		Use: "demo RUNHUB", Short: "Start the fleet and that runhub binary's hub, and run some jobs", Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runDemo(cmd.Context(), s, args[0], full, cmd.OutOrStdout())
		},
	}
	demo.Flags().BoolVar(&full, "full", false, "also show the workers, export to ML Diagnostics, and a repair by the spoke")
	root.AddCommand(&cobra.Command{
		Use: "install [OPERATOR...]", Short: "Install the fleet's programs and these operators into the cache, and start nothing",
		RunE: func(cmd *cobra.Command, operators []string) error {
			for _, operator := range operators {
				if err := sandbox.InstallOperator(cmd.Context(), cmd.OutOrStdout(), sandbox.Operator(operator)); err != nil {
					return err
				}
			}
			return sandbox.Install(cmd.Context(), cmd.OutOrStdout(), s.trainer)
		},
	}, &cobra.Command{
		Use: "up", Short: "Start the fleet, and return when it is ready", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := s.up(cmd.Context(), cmd.OutOrStdout()); err != nil {
				return err
			}
			return s.printUsage(cmd.OutOrStdout())
		},
	}, &cobra.Command{
		Use: "down", Short: "Stop the fleet, and all that runs with it", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.down(cmd.Context(), cmd.OutOrStdout()) },
	}, &cobra.Command{
		Use: "link cut|hang|restore hub|kueue CLUSTER", Short: "Break or mend one client's link to one cluster", Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.call(cmd.Context(), "link", url.Values{"action": args[:1], "client": args[1:2], "cluster": args[2:]})
		},
	}, &cobra.Command{
		Use: "stage CAUSE [NAMESPACE/]JOB", Short: "Interrupt a job that runs on a worker, for that cause", Args: cobra.ExactArgs(2),
		Long: fmt.Sprintf("Interrupt a job that runs on a worker, and undo the harm once it has struck. The causes are %v.", v1alpha1.Causes()),
		RunE: func(cmd *cobra.Command, args []string) error {
			return s.stage(cmd.Context(), v1alpha1.Cause(args[0]), args[1])
		},
	}, demo, &cobra.Command{
		Use: "serve", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.serve(cmd.Context()) },
	})
	return root
}
