package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
)

func newClustersCommand(cluster *clusterFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clusters",
		Short: "List the workers: who each is, how the hub reaches it, and what runs there",
		Long: "List the workers: who each is, how the hub reaches it, and what runs there.\n\n" +
			"Live runs are counted in every namespace if you may read them all, unless you name one.",
		Args: cobra.NoArgs,
	}
	r, format := newReader(cmd, cluster).forMany(cmd), newFormatFlag(cmd, present.Wide, present.JSON, present.YAML, present.Name)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, filter, err := r.open()
		if err != nil {
			return err
		}
		warner := newWarner(cmd.Context(), cmd, client)
		health := warner.currentHealth()
		if health.WorkersErr != nil {
			return health.WorkersErr
		}
		defer warner.about(nil)
		if len(health.Workers) == 0 {
			say(cmd, "No workers found. The hub lists one for each of this manager's MultiKueueClusters.")
		}
		if format.Encoded() || format.Format == present.Name {
			return printWorkers(cmd.OutOrStdout(), format.Format, health.Workers)
		}

		everywhere := filter
		if r.namespace == "" {
			everywhere.Namespace = ""
		}
		live, err := countLiveRuns(cmd.Context(), client, everywhere)
		if err != nil && everywhere.Namespace != filter.Namespace {
			if live, err = countLiveRuns(cmd.Context(), client, filter); err == nil {
				say(cmd, fmt.Sprintf("Live runs are counted in namespace %s only.", filter.Namespace))
			}
		}
		if err != nil {
			say(cmd, fmt.Sprintf("Live runs are not counted: %v.", err))
		}
		return present.Clusters(cmd.OutOrStdout(), health.Workers, live, format.Format == present.Wide, health.At)
	}
	return cmd
}

func printWorkers(to io.Writer, format present.Format, workers []v1alpha1.WorkerCluster) (err error) {
	items := &present.List[v1alpha1.WorkerCluster]{To: to, Format: format}
	for _, worker := range workers {
		if format == present.Name {
			err = errors.Join(err, printName(to, "workercluster", worker.Name))
		} else {
			err = errors.Join(err, items.Add(worker))
		}
	}
	if err != nil || format == present.Name {
		return err
	}
	return items.Close()
}

// countLiveRuns counts, for each worker, the runs that are not over and have an open attempt there.
func countLiveRuns(ctx context.Context, client *query.Client, filter query.Filter) (map[string]int, error) {
	filter.Phases = slices.DeleteFunc(api.Phases(), v1alpha1.Phase.Final)
	live := map[string]int{}
	for run, err := range client.Runs(ctx, filter) {
		if err != nil {
			return nil, err
		}
		for _, worker := range model.OpenOn(run) {
			live[worker]++
		}
	}
	return live, nil
}
