// Command seed fills histories with synthetic runs, for the benchmark. It writes the rows that a hub
// would, in bulk: a million runs take minutes, where a restore would take an hour.
package main

import (
	"context"
	"flag"
	"fmt"
	"hash/fnv"
	"os"
	"os/signal"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/history"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/synthetic"
)

func main() {
	var (
		manager  = flag.String("manager", "", "UID of the manager's namespace kube-system")
		days     = flag.Int("days", 0, "days of 1,000 runs")
		seed     = flag.Uint64("seed", 1, "seed of the runs")
		stateDir = flag.String("state-dir", "", "folder for the SQLite history")
		urlFile  = flag.String("postgres-url-file", "", "file with the URL of the PostgreSQL history")
	)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := fill(ctx, types.UID(*manager), *seed, *days, history.Location{StateDir: *stateDir}, history.Location{PostgresURLFile: *urlFile})
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

// batch has rows for each table.
type batch map[history.Table][]history.Row

// fill encodes each day once, for all the databases. They must not have runs yet.
func fill(ctx context.Context, manager types.UID, seed uint64, days int, locations ...history.Location) error {
	group, ctx := errgroup.WithContext(ctx)
	var feeds []chan batch
	for _, location := range locations {
		feed := make(chan batch, 4)
		feeds = append(feeds, feed)
		group.Go(func() error { return load(ctx, location, manager, feed) })
	}
	group.Go(func() error {
		encoder := history.NewEncoder(manager)
		for ago := days - 1; ago >= 0; ago-- {
			rows, err := encode(encoder, synthetic.Day(seed, ago))
			if err != nil {
				return err
			}
			for _, feed := range feeds {
				select {
				case feed <- rows:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
		}
		for _, feed := range feeds {
			close(feed)
		}
		return nil
	})
	return group.Wait()
}

func encode(encoder history.Encoder, runs []*v1alpha1.MLRun) (batch, error) {
	all := batch{}
	for _, run := range runs {
		rows, err := encoder.Encode(history.Entry{Run: run, NamespaceUID: synthetic.NamespaceUID(run.Namespace)})
		if err != nil {
			return nil, err
		}
		all[history.RecordsTable] = append(all[history.RecordsTable], rows.Record)
		all[history.RunsTable] = append(all[history.RunsTable], rows.Run)
		all[history.HoldingsTable] = append(all[history.HoldingsTable], rows.Holdings...)
		for i := range run.Status.Attempts {
			all[history.NodesTable] = append(all[history.NodesTable], encoder.EncodeNodes(nodesOf(&run.Status.Attempts[i])))
		}
	}
	return all, nil
}

// nodesOf gives each pod a node of its own.
func nodesOf(a *v1alpha1.Attempt) history.CopyNodes {
	copied, digest := history.CopyNodes{Copy: a.UID, BeganAt: a.StartedAt.Time, EndedAt: a.EndedAt.Time}, fnv.New32a()
	for range a.Allocations[0].PodSets[0].Pods {
		fmt.Fprint(digest, a.UID)
		copied.Nodes = append(copied.Nodes, spoke.NodeUse{Name: synthetic.NodeName(int(digest.Sum32() % 5000)), From: *a.StartedAt})
	}
	return copied
}
