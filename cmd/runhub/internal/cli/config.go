package cli

import (
	"errors"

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
			config, err := hub.LoadConfig(args[0])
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
