package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"github.com/spf13/cobra"

	"runhub.dev/runhub/hub"
	"runhub.dev/runhub/internal/present"
)

// defaultCredentials is the only place that looks for Application Default Credentials.
func defaultCredentials(scopes []string) (*auth.Credentials, error) {
	return credentials.DetectDefault(&credentials.DetectOptions{Scopes: scopes})
}

func newPlanCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options hub.PlanOptions
		output  *formatFlag
	)
	cmd := &cobra.Command{
		Use:   "plan --config FILE",
		Short: "List what export would create, adopt and close, and change nothing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.ConfigFile == "" {
				return errors.New("name the configuration to plan for: runhub plan --config FILE")
			}
			options.Kubeconfig, options.Context, options.GoogleCredentials = cluster.kubeconfig, cluster.context, defaultCredentials
			items, err := hub.Plan(cmd.Context(), options)
			switch {
			case err != nil && items == nil:
				return err
			case output.Format == present.JSON:
				return errors.Join(err, printItems(cmd.OutOrStdout(), items))
			}
			return errors.Join(err, printPlan(cmd.OutOrStdout(), items))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "configuration file, with export.mode set to Adopt or Create")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "plan for this namespace only (default all)")
	flags.StringSliceVar(&options.AlsoSearch, "also-search", nil, "a further PROJECT/REGION in which to look for other runs of the same JobSets")
	output = newFormatFlag(cmd, present.JSON)
	return cmd
}

func printItems[T hub.PlanItem | hub.Check](to io.Writer, items []T) error {
	return present.Encode(to, present.JSON, map[string][]T{"items": append([]T{}, items...)})
}

func printPlan(to io.Writer, items []hub.PlanItem) error {
	if len(items) == 0 {
		_, err := fmt.Fprintln(to, "Export has nothing to do. If you expected more, check export.since and the selectors, and that a hub has recorded the MLRuns.")
		return err
	}
	counts := map[string]int{}
	table := present.NewTable(to, "NAMESPACE", "MLRUN", "ATTEMPT", "ACTION", "PROJECT", "REGION", "RUN ID", "DETAIL")
	for _, item := range items {
		counts[string(item.Action)]++
		attempt := ""
		if item.Attempt > 0 {
			attempt = strconv.Itoa(int(item.Attempt))
		}
		table.Row(item.Namespace, item.MLRun, attempt, string(item.Action), item.Project, item.Region, item.ID, item.Detail)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(to, "\n%d to create, %d to adopt, %d to close; %d waiting, %d skipped, %d other. Nothing was changed.\n",
		counts["Create"], counts["Adopt"], counts["Close"], counts["Wait"], counts["Skip"], counts["Other"])
	return err
}
