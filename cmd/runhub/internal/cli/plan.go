package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"github.com/spf13/cobra"

	"runhub.dev/runhub/hub"
)

// defaultCredentials is the only place that looks for Application Default Credentials.
func defaultCredentials(scopes []string) (*auth.Credentials, error) {
	return credentials.DetectDefault(&credentials.DetectOptions{Scopes: scopes})
}

func newPlanCommand(cluster *clusterFlags) *cobra.Command {
	var (
		options hub.PlanOptions
		output  string
	)
	cmd := &cobra.Command{
		Use:   "plan --config FILE",
		Short: "List what export would create, adopt and close, and change nothing",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.ConfigFile == "" {
				return errors.New("name the configuration to plan for: runhub plan --config FILE")
			}
			if err := checkJSONOrTable(output); err != nil {
				return err
			}
			options.Kubeconfig, options.Context, options.GoogleCredentials = cluster.kubeconfig, cluster.context, defaultCredentials
			items, err := hub.Plan(cmd.Context(), options)
			switch {
			case err != nil && items == nil:
				return err
			case output == "json":
				return errors.Join(err, printItems(cmd.OutOrStdout(), items))
			}
			return errors.Join(err, printPlan(cmd.OutOrStdout(), items))
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.ConfigFile, "config", "", "configuration file, with export.mode set to Adopt or Create")
	flags.StringVarP(&options.Namespace, "namespace", "n", "", "plan for this namespace only (default all)")
	flags.StringSliceVar(&options.AlsoSearch, "also-search", nil, "a further PROJECT/REGION in which to look for other runs of the same JobSets")
	flags.StringVarP(&output, "output", "o", "", "json, or a table by default")
	return cmd
}

func checkJSONOrTable(output string) error {
	if output != "" && output != "json" {
		return fmt.Errorf("unknown output format %q; use -o json, or leave it out", output)
	}
	return nil
}

func printItems[T hub.PlanItem | hub.Check](to io.Writer, items []T) error {
	encoder := json.NewEncoder(to)
	encoder.SetIndent("", "  ")
	return encoder.Encode(map[string][]T{"items": append([]T{}, items...)})
}

func printPlan(to io.Writer, items []hub.PlanItem) error {
	if len(items) == 0 {
		_, err := fmt.Fprintln(to, "Export has nothing to do. If you expected more, check export.since and the selectors, and that a hub has recorded the MLRuns.")
		return err
	}
	counts := map[string]int{}
	table := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAMESPACE\tMLRUN\tATTEMPT\tACTION\tPROJECT\tREGION\tRUN ID\tDETAIL")
	for _, item := range items {
		counts[string(item.Action)]++
		attempt := ""
		if item.Attempt > 0 {
			attempt = strconv.Itoa(int(item.Attempt))
		}
		cells := []string{item.Namespace, item.MLRun, attempt, string(item.Action), item.Project, item.Region, item.ID, item.Detail}
		for i, cell := range cells {
			cells[i] = cmp.Or(PlainText(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	fmt.Fprintf(table, "\n%d to create, %d to adopt, %d to close; %d waiting, %d skipped, %d other. Nothing was changed.\n",
		counts["Create"], counts["Adopt"], counts["Close"], counts["Wait"], counts["Skip"], counts["Other"])
	return table.Flush()
}

// PlainText spells out the characters that would steer a terminal, since the text is others'.
func PlainText(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}
