// Command chaos runs a hub and the spokes on a sandbox under seeded faults, and then checks
// their record against its own watch. docs/reliability.md describes the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"runhub.dev/runhub/tools/cmd/chaos/internal/plan"
	"runhub.dev/runhub/tools/cmd/chaos/internal/trial"
	"runhub.dev/runhub/tools/internal/program"
)

func main() {
	seed := flag.Uint64("seed", 0, "seed of the JobSets and the faults; 0 picks one")
	duration := flag.Duration("duration", 10*time.Minute, "how long JobSets and faults keep coming")
	bin := flag.String("bin", "bin", "folder that holds runhub and runhub-spoke")
	flag.Parse()
	if *seed == 0 {
		*seed = 1 + rand.Uint64N(1e9)
	}
	program.Main(func(ctx context.Context) error { return run(ctx, *seed, *duration, *bin) })
}

func run(ctx context.Context, seed uint64, duration time.Duration, bin string) error {
	if duration < plan.MinDuration || flag.NArg() > 0 {
		return fmt.Errorf("give only flags, and a --duration of at least %s", plan.MinDuration)
	}
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard()) // Broken connections are the point.
	dir, err := os.MkdirTemp("", "runhub-chaos-")
	if err != nil {
		return err
	}
	fmt.Printf("Seed %d, for %s, in %s\n", seed, duration, dir)
	began := time.Now()
	if err := trial.Run(ctx, plan.New(seed, duration), trial.Options{Bin: bin, Dir: dir, Out: os.Stdout}); err != nil {
		return errors.Join(err, fmt.Errorf("the logs and any evidence.json are in %s; repeat the plan with `make soak-sandbox SEED=%d DURATION=%s`", dir, seed, duration))
	}
	fmt.Printf("Passed in %s, with seed %d; the logs and evidence.json are in %s\n", time.Since(began).Round(time.Second), seed, dir)
	return nil
}
