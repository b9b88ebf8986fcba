package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/hub"
	"runhub.dev/runhub/internal/present"
)

func newDoctorCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options hub.DiagnoseOptions
		output  *formatFlag
	)
	cmd := &cobra.Command{
		Use:   "doctor [--config FILE]",
		Short: "Check every cluster and export destination, and say how to mend what is wrong",
		Long: "Check every cluster and export destination, and say how to mend what is wrong.\n\n" +
			"Run it with the hub's own configuration and credentials. It changes nothing, and exits with 1 if a check fails.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Kubeconfig, options.Context, options.GoogleCredentials = cluster.kubeconfig, cluster.context, defaultCredentials
			checks, err := hub.Diagnose(cmd.Context(), options)
			if err != nil {
				return err
			}
			if output.Format == present.JSON {
				return errors.Join(printItems(cmd.OutOrStdout(), checks), verdict(checks))
			}
			printChecks(cmd.OutOrStdout(), checks)
			return verdict(checks)
		},
	}
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "the hub's configuration file, if it has one")
	cmd.Flags().StringSliceVar(&options.Notify, "notify", nil, "send a test message to the destinations of these `names`")
	addStateDirFlag(cmd, &options.StateDir)
	output = newFormatFlag(cmd, present.JSON)
	return cmd
}

func printChecks(to io.Writer, checks []hub.Check) {
	subject, warnings := "", 0
	for _, check := range checks {
		if check.Subject != subject {
			subject = check.Subject
			fmt.Fprintln(to, present.Plain(subject))
		}
		fmt.Fprintf(to, "  %-8s %-12s %s\n", check.Result, check.Name, present.Plain(check.Message))
		if check.Fix != "" {
			fmt.Fprintf(to, "  %-8s %-12s %s\n", "", "fix:", present.Plain(check.Fix))
		}
		if check.Result == hub.CheckWarning {
			warnings++
		}
	}
	if verdict(checks) == nil {
		fmt.Fprintf(to, "\nNo check failed. Warnings: %d.\n", warnings)
	}
}

func verdict(checks []hub.Check) error {
	failed := 0
	for _, check := range checks {
		if check.Result == hub.CheckFailed {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d checks failed; each has its fix in the output", failed, len(checks))
	}
	return nil
}
