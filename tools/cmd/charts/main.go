// Command charts brings the generated parts of config/charts and config/fleet up to date with
// config/crd and config/rbac. With -check it only says whether they are.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"runhub.dev/runhub/tools/internal/program"
	"runhub.dev/runhub/tools/internal/toolchain"
)

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if a file is out of date")
	flag.Parse()
	program.Main(func(ctx context.Context) error { return run(ctx, tree{dir: "config", check: *check}) })
}

func run(ctx context.Context, config tree) error {
	// The charts come first, and need only Go.
	if err := syncCharts(config); err != nil {
		return err
	}
	installer, err := toolchain.FromEnvironment(ctx, os.Stderr)
	if err != nil {
		return err
	}
	helm, err := installer.Helm(ctx)
	if err != nil {
		return fmt.Errorf("the charts are current, but rendering config/fleet needs Helm: %w", err)
	}
	return syncFleet(ctx, config, helm)
}
