package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

func newUsageCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Add up accelerator-hours, CPU-hours, waits and cost",
		Long: "Add up what runs held, how long they waited and what that cost, from --from up to --to. The table has the main figures, and -o wide has all.\n\n" +
			"A date is its first instant: for March, write --from 2026-03-01 --to 2026-04-01.",
		Example: `  runhub usage -A --from "last month" --to "this month" --by label:team,accelerator -o csv` + "\n  runhub usage --from 7d --by day --timezone Europe/Berlin",
		Args:    cobra.NoArgs,
	}
	r, format := newReader(cmd, cluster).forMany(cmd).withHistory(cmd), newFormatFlag(cmd, present.CSV, present.Wide, present.JSON, present.YAML)
	selection := newSelectionFlags(cmd, "30d", "now")
	keys := strings.Split(usage.Grouping(usage.Keys()).String(), ",")
	by := cmd.Flags().StringArray("by", []string{string(usage.ByNamespace)}, "one or more of "+strings.Join(keys, ", ")+" and label:KEY, between commas or repeated")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions(append(keys, "label:"), cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		grouping, err := usage.ParseGrouping(*by...)
		if err != nil {
			return fmt.Errorf("--by: %w", err)
		}
		if selection.from == "" || selection.to == "" {
			return errors.New("--from and --to cannot be empty; give a date, or leave the flag out")
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		zone, err := selection.narrow(&filter, time.Now().Truncate(time.Second))
		if err != nil {
			return err
		}

		report, err := client.Usage(cmd.Context(), filter, grouping, zone, r.hubOf(client))
		if err != nil {
			return err
		}

		if report.Total.UnknownRunHours > 0 { // An unreachable worker may explain the unknown hours.
			warnOfWorkers(cmd, client.Health(cmd.Context()))
		}
		if len(report.Rows) == 0 {
			say(cmd, noTime(filter))
		}
		if absent := report.AbsentLabels(); len(absent) > 0 {
			say(cmd, noLabel(absent, client.LabelKeys(cmd.Context(), filter)))
		}
		switch {
		case format.Encoded():
			warnOf(cmd, report.Completeness)
			return present.Encode(cmd.OutOrStdout(), format.Format, report)
		case format.Format == present.CSV:
			warnOf(cmd, report.Completeness)
			return present.UsageCSV(cmd.OutOrStdout(), report)
		case format.Format == present.Wide:
			return present.WideUsageTable(cmd.OutOrStdout(), report, zone)
		}
		return present.UsageTable(cmd.OutOrStdout(), report, zone)
	}
	return cmd
}

func noTime(filter query.Filter) string {
	advice := "No run has time in this window. Widen it with --from and --to."
	if filter.Window = (model.Span{}); filter.Narrows() {
		advice += " Check the spelling of -l, --kind or --user."
	}
	if filter.Namespace != "" {
		advice += " This is only namespace " + filter.Namespace + "; look elsewhere with -n or -A."
	}
	return advice
}

// maxLabelKeys keeps a hint to a few lines.
const maxLabelKeys = 20

func noLabel(absent, known []string) string {
	advice := "`runhub describe NAME` shows a run's labels."
	// A run can have a label and no hours under it, if it got the label at its end.
	if known = slices.DeleteFunc(known, func(key string) bool { return slices.Contains(absent, key) }); len(known) > 0 {
		advice = "Its runs' labels include " + strings.Join(known[:min(len(known), maxLabelKeys)], ", ") + "."
	}
	return "No run in this report has the label " + strings.Join(absent, " or ") + ". " + advice
}

func warnOfWorkers(cmd *cobra.Command, health *query.Health) {
	var workers []string
	for _, worker := range health.Workers {
		workers = append(workers, worker.Name)
	}
	for _, warning := range health.WorkerWarnings(workers) {
		say(cmd, "Warning: "+warning)
	}
}
