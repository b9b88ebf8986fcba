// Command bench measures the built hub and spoke on real API servers, each beside its baseline.
// docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"runhub.dev/runhub/tools/internal/program"
	"runhub.dev/runhub/tools/synthetic"
)

// settings are the size of a benchmark. They are part of its results.
type settings struct {
	Workers      int           `json:"workers"`
	IdleWorkers  int           `json:"idleWorkers"`
	Runs         int           `json:"runs"`
	Nodes        int           `json:"nodes"`
	JobSets      int           `json:"dispatchedJobSets"`
	Repeats      int           `json:"repeats"`
	Rounds       int           `json:"rounds"`
	HistoryRuns  int           `json:"historyRuns"`
	FinishedRuns int           `json:"finishedRuns"`
	Seed         uint64        `json:"seed"`
	Window       time.Duration `json:"windowNanoseconds"`
	Parts        []string      `json:"parts"`
	Profile      bool          `json:"profiled,omitempty"`
}

type bench struct {
	settings
	dir, binaries string
	began         time.Time
	results       *results
	// dice orders the windows.
	dice *rand.Rand
}

func main() {
	ctrllog.SetLogger(logr.Discard())
	program.Main(newCommand().ExecuteContext)
}

func newCommand() *cobra.Command {
	b := &bench{began: time.Now(), results: newResults(), dice: rand.New(rand.NewPCG(rand.Uint64(), 0))}
	root := &cobra.Command{
		Use: "bench", Short: "Measure the hub and the spoke against their baselines", Args: cobra.NoArgs, SilenceUsage: true, SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error { return b.run(cmd.Context()) },
	}
	root.CompletionOptions.DisableDefaultCmd = true
	flags := root.Flags()
	flags.StringVar(&b.dir, "dir", ".bench", "folder for the results, logs and profiles")
	flags.StringVar(&b.binaries, "bin", "bin", "folder with runhub, runhub-spoke and seed")
	flags.StringSliceVar(&b.Parts, "parts", []string{"finished", "kueue", "history", "hub", "spoke"}, "the parts to run")
	flags.IntVar(&b.Workers, "workers", 200, "workers with runs")
	flags.IntVar(&b.IdleWorkers, "idle-workers", 500, "workers for the heap of an idle one")
	flags.IntVar(&b.Runs, "runs", 10_000, "live runs")
	flags.IntVar(&b.Nodes, "nodes", 5_000, "nodes for the spoke, with three pods each")
	flags.IntVar(&b.JobSets, "jobsets", 200, "JobSets for real Kueue to dispatch")
	flags.IntVar(&b.Repeats, "repeats", 3, "how often a start, and the memory after it, is measured")
	flags.IntVar(&b.Rounds, "rounds", 45, "windows of each side for a p99; a median or a mean takes fewer")
	flags.DurationVar(&b.Window, "window", time.Second, "how long each window of load lasts")
	flags.IntVar(&b.HistoryRuns, "history-runs", 1_000_000, "runs in the large history; the small one has the newest 10,000")
	flags.IntVar(&b.FinishedRuns, "finished-runs", 100_000, "finished MLRuns on the manager")
	flags.Uint64Var(&b.Seed, "seed", 1, "seed of those runs")
	flags.BoolVar(&b.Profile, "profile", false, "keep the hub's CPU and heap profiles, which costs it some speed")
	root.AddCommand(baselineCommands()...)
	return root
}

func (b *bench) run(ctx context.Context) (err error) {
	switch {
	case runtime.GOOS != "linux":
		return errors.New("the benchmark reads /proc, so it needs Linux")
	case b.Workers < 10 || b.IdleWorkers < b.Workers || b.Runs < max(10*b.Workers, 1000) || b.Nodes < nodesPerJobSet || min(b.JobSets, b.Repeats) < 1 || b.Window < time.Second:
		return errors.New("use at least 10 workers and as many idle ones, 1,000 runs and 10 a worker, 50 nodes, one JobSet, one repeat and a window of 1s")
	case b.Rounds < blocks*steadyRounds || b.HistoryRuns < 100_000 || b.FinishedRuns < synthetic.RunsPerDay:
		return errors.New("use at least 15 rounds, 100,000 runs in the history and 1,000 finished ones")
	}
	groups, err := b.schedule()
	if err != nil {
		return err
	}
	// This program collects its garbage between windows, as the servers do.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(1536 * megabyte)
	if b.binaries, err = filepath.Abs(b.binaries); err != nil {
		return err
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	for i := 0; i < len(groups) && err == nil; i++ {
		err = b.runTogether(ctx, groups[i])
	}
	b.results.print(os.Stdout)
	return errors.Join(err, b.results.write(filepath.Join(b.dir, "results.json"), b.settings, time.Since(b.began)))
}

func (b *bench) binary(name string) string { return filepath.Join(b.binaries, name) }

func (b *bench) say(text string) {
	fmt.Printf("%6s  %s\n", time.Since(b.began).Round(time.Second), text)
}
