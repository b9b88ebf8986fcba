package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/hub"
)

func newConfigCommand() *cobra.Command {
	return newGroup("config", "Work with the hub's configuration file", &cobra.Command{
		Use:   "check FILE",
		Short: "Validate a file offline, and print it with its defaults",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return errors.New("name one file: runhub config check FILE")
			}
			config, err := loadConfig(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			effective, err := yaml.Marshal(config)
			if err != nil {
				return err
			}
			_, err = cmd.OutOrStdout().Write(effective)
			return err
		},
	})
}

// loadConfig gives up when ctx ends, since a read from a pipe waits for as long as its writer does.
func loadConfig(ctx context.Context, path string) (*hub.Config, error) {
	var config *hub.Config
	done := make(chan error, 1)
	go func() {
		var err error
		config, err = hub.LoadConfig(path)
		done <- err
	}()
	select {
	case err := <-done:
		return config, err
	case <-ctx.Done():
		return nil, fmt.Errorf("stopped reading %s: %w", path, context.Cause(ctx))
	}
}
