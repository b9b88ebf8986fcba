package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/cmd/runhub/internal/usage"
	"runhub.dev/runhub/hub"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

func newUsageCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Add up accelerator-hours, queue time and lost time",
		Long: "Add up accelerator-hours, queue time, and time in attempts that were lost, from --from up to --to.\n\n" +
			"A date is its first instant, in UTC unless it has an offset: for March, write --from 2026-03-01 --to 2026-04-01.",
		Example: "  runhub usage -A --from 2026-03-01 --to 2026-04-01 --by label:team -o csv\n  runhub usage --from 7d --by accelerator",
		Args:    cobra.NoArgs,
	}
	r, format := newReader(cmd, cluster).forMany(cmd), newFormatFlag(cmd, present.CSV, present.Wide, present.JSON, present.YAML)
	from := cmd.Flags().String("from", "30d", "start of the window: a date, a time, today, yesterday, or a span ago such as 12h or 7d")
	to := cmd.Flags().String("to", "now", "end of the window, which is not part of it")
	by := cmd.Flags().String("by", string(usage.ByNamespace), "namespace, queue, cluster, accelerator, kind or label:KEY")
	_ = cmd.RegisterFlagCompletionFunc("by", cobra.FixedCompletions([]string{"namespace", "queue", "cluster", "accelerator", "kind", "label:"}, cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		tally := &usage.Tally{Now: time.Now().Truncate(time.Second)}
		if tally.By, err = usage.ParseGrouping(*by); err != nil {
			return err
		}
		if tally.Window, err = parseWindow(*from, *to, tally.Now); err != nil {
			return err
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		warner := newWarner(cmd.Context(), cmd, client)
		tally.SeenUntil = warner.currentHealth().RunSeenUntil
		for run, err := range client.Runs(cmd.Context(), filter) {
			if err != nil {
				return err
			}
			if tally.Add(run) {
				warner.note(run)
			}
		}
		warner.about(nil)
		defaults, err := hub.LoadConfig("") // A reader cannot look up the hub's own file.
		if err != nil {
			return err
		}
		tally.Omissions = omissions(warner.currentHealth(), tally.Window, tally.Now, defaults.Retention.Duration)
		for _, omission := range tally.Omissions {
			// The warner has told of the faults. CSV has no place of its own for the kinds that are left out.
			if omission.Reason == usage.OmissionRetention || omission.Reason == string(v1alpha1.UnwatchedExcluded) && format.Format == present.CSV {
				say(cmd, "Warning: "+omission.Message)
			}
		}
		report := tally.Report()
		if len(report.Rows) == 0 {
			say(cmd, "No run has time in this window. Widen it with --from and --to, or look elsewhere with -n or -A.")
		}
		switch {
		case format.Encoded():
			return present.Encode(cmd.OutOrStdout(), format.Format, report)
		case format.Format == present.CSV:
			return report.PrintCSV(cmd.OutOrStdout())
		}
		return report.PrintTable(cmd.OutOrStdout())
	}
	return cmd
}

// omissions returns what the MLRuns of a window may lack.
func omissions(health *query.Health, window model.Span, now time.Time, retention time.Duration) (all []usage.Omission) {
	for _, u := range health.Unwatched {
		all = append(all, usage.Omission{Reason: string(u.Reason), Kind: u.Kind, OnWorker: u.OnWorker, Message: u.String()})
	}
	if health.HubWarning != "" && health.HubStoppedAt.Before(window.To) {
		all = append(all, usage.Omission{Reason: usage.OmissionNoHub, Message: health.HubWarning})
	}
	if now.Sub(window.From) > retention {
		all = append(all, usage.Omission{Reason: usage.OmissionRetention, Message: fmt.Sprintf(
			"Runs that ended longer ago than the hub's retention, %g days by default, are deleted and not counted.", retention.Hours()/24)})
	}
	return all
}

func parseWindow(from, to string, now time.Time) (window model.Span, err error) {
	if window.From, err = usage.ParseTime(from, now); err != nil {
		return window, fmt.Errorf("--from: %w", err)
	}
	if window.To, err = usage.ParseTime(to, now); err != nil {
		return window, fmt.Errorf("--to: %w", err)
	}
	if !window.From.Before(window.To) {
		return window, fmt.Errorf("the window from %s to %s is empty; --to is not part of it, so for one day name the next",
			window.From.Format(time.RFC3339), window.To.Format(time.RFC3339))
	}
	return window, nil
}
