package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub"
)

// stream stands for standard input or output, which is how a file gets in or out of a pod.
const stream = "-"

func historyFlags(cmd *cobra.Command, cluster *clusterFlags) func() hub.HistoryOptions {
	options := &hub.HistoryOptions{GoogleCredentials: defaultCredentials}
	cmd.Flags().StringVar(&options.ConfigFile, "config", "", "the hub's configuration file, if it has one")
	addStateDirFlag(cmd, &options.StateDir)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("name one file: %s FILE", cmd.CommandPath())
		}
		return nil
	}
	return func() hub.HistoryOptions {
		options.Kubeconfig, options.Context = cluster.kubeconfig, cluster.context
		return *options
	}
}

func newBackupCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "backup FILE",
		Short:   "Write the history to a file, while the hub runs",
		Long:    "Write the history to a new file, or with - to standard output. The hub may be running.\n\nRun it as the hub's user, with the hub's --config and --state-dir.",
		Example: "  runhub backup history-$(date +%F).jsonl.gz",
	}
	options := historyFlags(cmd, cluster)
	manager := cmd.Flags().String("manager-uid", "", "which manager's history, if the database has several (default the one that the configuration leads to)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var runs int
		backup := func(to io.Writer) (err error) {
			runs, err = hub.Backup(cmd.Context(), options(), types.UID(*manager), to)
			return err
		}
		if args[0] == stream {
			err = backup(cmd.OutOrStdout())
		} else {
			err = writeNew(args[0], backup)
		}
		if err == nil {
			say(cmd, fmt.Sprintf("Runs backed up: %d.", runs))
		}
		return err
	}
	return cmd
}

// writeNew leaves either a whole file or none. It refuses to replace an existing file, which might be the last good backup.
func writeNew(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists; name a new file", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".runhub-backup-")
	if err != nil {
		return fmt.Errorf("cannot write %s: %w; name a file in a folder that you can write", path, errors.Unwrap(err))
	}
	defer os.Remove(file.Name())
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func newRestoreCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Load a backup into the history, in SQLite or PostgreSQL",
		Long: "Load a backup, or with - standard input, into the history of the manager that the configuration leads to.\n\n" +
			"It adds to what is there, and can be repeated. The hub may be running. Run it as the hub's user, with the hub's --config and --state-dir.",
	}
	options := historyFlags(cmd, cluster)
	bind := cmd.Flags().Bool("bind-namespaces", false, "for a rebuilt manager: let each namespace's tenants see the runs of the earlier namespace of that name")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from := cmd.InOrStdin()
		if args[0] != stream {
			file, err := os.Open(args[0])
			if err != nil {
				return fmt.Errorf("%w; name a file that `runhub backup` wrote", err)
			}
			defer file.Close()
			from = file
		}
		restored, err := hub.Restore(cmd.Context(), options(), from, *bind)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Runs restored: %d, into %s.\n", restored.Runs, restored.Into)
		if restored.Bound != nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Namespaces bound: %s.\n", strings.Join(restored.Bound, ", "))
		} else if restored.Rebuilt && !*bind {
			say(cmd, "The backup is of another manager, so only those who may read all namespaces see its runs. Once the namespaces exist, --bind-namespaces gives them to their tenants.")
		}
		return nil
	}
	return cmd
}
