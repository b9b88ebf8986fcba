package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/ui"
)

// defaultUIPort is fixed so that a tunnel, or a tab that is still open, outlasts a restart.
const defaultUIPort = 8765

func newUICommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve a read-only page of runs, usage and workers, on this machine only",
		Long: "Serve a read-only page of runs, usage and workers, on this machine only.\n\n" +
			"It reads with your credentials, so keep the URL that it prints to yourself.",
		Example: "  runhub ui -A\n  runhub ui -n vision -l stage=pretrain --port 0",
		Args:    cobra.NoArgs,
	}
	r := newReader(cmd, cluster).forMany(cmd).withHistory(cmd)
	address := cmd.Flags().String("address", "127.0.0.1", "loopback address to listen on")
	port := cmd.Flags().Uint16("port", defaultUIPort, "port to listen on, or 0 for any free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		listener, err := ui.Listen(cmd.Context(), *address, *port)
		if err != nil {
			return err
		}
		defer listener.Close()
		server := ui.New(listener, ui.Options{
			Manager: client, Hub: r.server, Filter: filter, Context: r.currentContext(), StrayContexts: r.strayContexts, Clock: client.Clock,
			Warn: func(err error) { say(cmd, fmt.Sprintf("Warning: %v. Still trying.", err)) },
		})
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), server.URL()); err != nil {
			return err
		}
		say(cmd, "Open that URL in a browser. Press Ctrl-C to stop.")
		return server.Serve(cmd.Context())
	}
	return cmd
}
