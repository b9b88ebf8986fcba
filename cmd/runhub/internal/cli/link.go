package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
)

func newLinkCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "link [[KIND/]NAME]",
		Short: "Print a link that logs you in to the hub's page",
		Long: "Print a link that logs you in to the hub's page, and leads to a run if you name one.\n\n" +
			"It works once, within minutes. Whoever opens it first reads as you, so keep it to yourself.\n\n" + nameHelp,
		Args: cobra.MaximumNArgs(1),
	}
	r := newReader(cmd, cluster).withHistory(cmd)
	cmd.ValidArgsFunction = r.completeRuns
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		var next string
		if len(args) > 0 {
			run, err := client.FindWhole(cmd.Context(), filter.Namespace, args[0], r.hubOf(client))
			if err != nil {
				return r.withSimilarRuns(cmd.Context(), client, err)
			}
			next = api.PagePath(run.Namespace, run.Name)
		} else if r.namespace != "" {
			next = "/?namespace=" + r.namespace
		}
		history, err := client.History(cmd.Context(), r.server)
		if err != nil {
			return err
		}
		address, expiresAt, err := history.Link(cmd.Context(), next)
		if err != nil {
			return err
		}
		say(cmd, fmt.Sprintf("Open this in a browser before %s UTC. It works once, and is for you alone.", expiresAt.UTC().Format(time.TimeOnly)))
		_, err = fmt.Fprintln(cmd.OutOrStdout(), present.Plain(address))
		return err
	}
	return cmd
}
