package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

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

func (s *settings) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.StringSliceVar(&s.Parts, "parts", []string{"finished", "kueue", "history", "hub", "spoke"}, "the parts to run")
	flags.IntVar(&s.Workers, "workers", 200, "workers with runs")
	flags.IntVar(&s.IdleWorkers, "idle-workers", 500, "workers for the heap of an idle one")
	flags.IntVar(&s.Runs, "runs", 10_000, "live runs")
	flags.IntVar(&s.Nodes, "nodes", 5_000, "nodes for the spoke, with three pods each")
	flags.IntVar(&s.JobSets, "jobsets", 200, "JobSets for real Kueue to dispatch")
	flags.IntVar(&s.Repeats, "repeats", 3, "how often a start, and the memory after it, is measured")
	flags.IntVar(&s.Rounds, "rounds", 48, "windows of each side for latency; other comparisons take a share of that")
	flags.DurationVar(&s.Window, "window", time.Second, "how long each window of load lasts")
	flags.IntVar(&s.HistoryRuns, "history-runs", 1_000_000, "runs in the large history; the small one has the newest 10,000")
	flags.IntVar(&s.FinishedRuns, "finished-runs", 100_000, "finished MLRuns on the manager")
	flags.Uint64Var(&s.Seed, "seed", 1, "seed of the runs in the history, and of the finished ones")
	flags.BoolVar(&s.Profile, "profile", false, "keep the hub's CPU and heap profiles, which costs it some speed")
}

// validate names each flag whose value is too small for a measurement.
func (s *settings) validate() error {
	var errs []error
	for _, size := range []struct {
		flag         string
		value, least int
	}{
		{"workers", s.Workers, 10}, {"idle-workers", s.IdleWorkers, s.Workers}, {"runs", s.Runs, max(10*s.Workers, 1000)},
		{"nodes", s.Nodes, nodesPerJobSet}, {"jobsets", s.JobSets, 1}, {"repeats", s.Repeats, 1}, {"rounds", s.Rounds, blocks * steadyRounds},
		{"history-runs", s.HistoryRuns, 100_000}, {"finished-runs", s.FinishedRuns, synthetic.RunsPerDay},
	} {
		if size.value < size.least {
			errs = append(errs, fmt.Errorf("--%s is %d; use at least %d", size.flag, size.value, size.least))
		}
	}
	if s.Window < time.Second {
		errs = append(errs, fmt.Errorf("--window is %s; use at least 1s", s.Window))
	}
	if len(s.Parts) == 0 {
		errs = append(errs, errors.New("--parts is empty; leave it out to run every part"))
	}
	return errors.Join(errs...)
}
