package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

func newNodesCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "nodes",
		Short: "Rank the fleet's nodes by the interruptions that began on them",
		Long: "Rank the fleet's nodes by the interruptions that began on them, against how much each ran, and mark as suspect\n" +
			"those that break different users' runs. It only advises. It needs the right to list MLRuns in all namespaces.",
		Args: cobra.NoArgs,
	}
	r, format := newReader(cmd, cluster).withHistory(cmd), newFormatFlag(cmd, present.CSV, present.JSON, present.YAML)
	_ = cmd.Flags().MarkHidden("namespace") // Nodes belong to no namespace.
	window := newWindowFlags(cmd, "30d", "now")
	onlySuspects := cmd.Flags().Bool("suspect", false, "show only the suspects")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if window.from == "" || window.to == "" {
			return errors.New("--from and --to cannot be empty; give a date, or leave the flag out")
		}
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		zone, err := window.narrow(&filter, time.Now().Truncate(time.Second))
		if err != nil {
			return err
		}
		history, err := client.History(cmd.Context(), r.server)
		if err != nil {
			return err
		}
		report, err := history.Nodes(cmd.Context(), filter.Window)
		if err != nil {
			return err
		}
		report.Items = slices.DeleteFunc(report.Items, func(node usage.Node) bool { return *onlySuspects && !node.Suspect })
		switch {
		case format.Encoded():
			warnOf(cmd, report.Completeness)
			return present.Encode(cmd.OutOrStdout(), format.Format, report)
		case format.Format == present.CSV:
			warnOf(cmd, report.Completeness)
			return present.NodesCSV(cmd.OutOrStdout(), report)
		}
		return present.NodesTable(cmd.OutOrStdout(), report, zone)
	}
	return cmd
}
