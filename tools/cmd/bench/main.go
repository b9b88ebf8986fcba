// Command bench measures the built hub and spoke on real API servers, each beside its baseline.
// docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"runhub.dev/runhub/tools/internal/program"
)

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
	root.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return fmt.Errorf("%w; see `make bench BENCH=--help`", err) })
	flags := root.Flags()
	flags.StringVar(&b.dir, "dir", ".bench", "folder for the results, logs and profiles")
	flags.StringVar(&b.binaries, "bin", "bin", "folder with runhub, runhub-spoke and seed")
	b.addFlags(root)
	root.AddCommand(baselineCommands()...)
	return root
}

// run replaces results.json only once every part has ended well, so that a failure loses no earlier results.
func (b *bench) run(ctx context.Context) error {
	groups, err := b.schedule()
	if err := errors.Join(err, b.validate()); err != nil {
		return err
	}
	if err := b.prepare(); err != nil {
		return err
	}
	// This program collects its garbage between windows, as the servers do.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(1536 * megabyte)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = b.runTogether(ctx, groups[i])
	}
	b.results.print(os.Stdout)
	if ctx.Err() != nil {
		return errors.New("the benchmark was interrupted, and has not saved its results")
	} else if err != nil {
		return err
	}
	path := filepath.Join(b.dir, "results.json")
	b.say("Saving " + path)
	return b.results.write(path, b.settings, time.Since(b.began))
}

// prepare makes the folder for the results, and finds out now what would otherwise fail after minutes.
func (b *bench) prepare() (err error) {
	if runtime.GOOS != "linux" {
		return errors.New("the benchmark reads /proc, so it needs Linux")
	}
	if _, err := exec.LookPath("chrt"); err != nil {
		return fmt.Errorf("install util-linux, whose chrt starts the servers: %w", err)
	}
	if b.binaries, err = filepath.Abs(b.binaries); err != nil {
		return err
	}
	for _, name := range []string{"runhub", "runhub-spoke", "seed"} {
		if _, err := exec.LookPath(b.binary(name)); err != nil {
			return fmt.Errorf("--bin lacks the program %s, which `make bench` builds into bin/: %w", name, err)
		}
	}
	if b.dir, err = filepath.Abs(b.dir); err != nil {
		return err
	}
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return fmt.Errorf("--dir has to be a folder that you can make: %w", err)
	}
	return nil
}

func (b *bench) binary(name string) string { return filepath.Join(b.binaries, name) }

func (b *bench) say(text string) {
	fmt.Printf("%6s  %s\n", time.Since(b.began).Round(time.Second), text)
}
