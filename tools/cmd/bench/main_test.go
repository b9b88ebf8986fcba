package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARunThatFailsNamesTheCauseAndKeepsEarlierResults(t *testing.T) {
	programs := t.TempDir()
	for _, name := range []string{"runhub", "runhub-spoke", "seed"} {
		if err := os.WriteFile(filepath.Join(programs, name), nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for name, tc := range map[string]struct{ flag, want string }{
		"no part":               {"--parts=", "--parts is empty"},
		"an unknown part":       {"--parts=hubs", `there is no part "hubs"`},
		"a mistyped flag":       {"--part=hub", "see `make bench BENCH=--help`"},
		"too few nodes":         {"--nodes=1", "--nodes is 1; use at least 50"},
		"too few for a worker":  {"--runs=1999", "--runs is 1999; use at least 2000"},
		"too short a window":    {"--window=10ms", "--window is 10ms"},
		"no programs":           {"--bin=" + t.TempDir(), "--bin lacks the program runhub"},
		"a folder under a file": {"--dir=" + filepath.Join(programs, "seed", "results"), "--dir has to be a folder"},
		"an interruption":       {"--parts=spoke", "was interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			results := filepath.Join(dir, "results.json")
			if err := os.WriteFile(results, []byte("earlier"), 0o600); err != nil {
				t.Fatal(err)
			}
			interrupted, interrupt := context.WithCancel(t.Context())
			interrupt()
			command := newCommand()
			command.SetArgs([]string{"--dir=" + dir, "--bin=" + programs, tc.flag})
			if err := command.ExecuteContext(interrupted); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
			if kept, err := os.ReadFile(results); err != nil || string(kept) != "earlier" {
				t.Errorf("results.json is now %q, %v", kept, err)
			}
		})
	}
}
