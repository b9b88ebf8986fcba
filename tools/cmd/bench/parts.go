package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"runhub.dev/runhub/tools/sandbox"
)

// part is some measurements that share a sandbox.
type part struct {
	name    string
	measure func(context.Context, *sandbox.Sandbox) error
	servers *sandbox.Benchmark
	// untimed is true if its targets are sizes or counts, so that it can share the machine.
	untimed bool
	// proxied is true if this program is a server in it too: the workers' proxy, which gets one thread.
	proxied bool
}

func (b *bench) parts() []part {
	// The manager keeps both cores. It does most of the work for an event, so one thread would hold the floor back.
	modest := []string{"worker", "etcd"}
	return []part{
		{name: "finished", measure: b.measureFinished, untimed: true, servers: &sandbox.Benchmark{RoomMiB: map[string]int{"manager": 9216, "etcd": 1536}}},
		{name: "kueue", measure: b.measureDispatch, untimed: true},
		// The histories need the rest of the memory, for the cache of their files.
		{name: "history", measure: b.measureHistory, proxied: true, servers: &sandbox.Benchmark{
			RoomMiB: map[string]int{"manager": 5120, "worker": 3584, "etcd": 1024}, OneThread: modest,
		}},
		{name: "hub", measure: b.measureHub, proxied: true, servers: &sandbox.Benchmark{
			RoomMiB: map[string]int{"manager": 8448, "worker": 6400, "etcd": 1280}, OneThread: modest,
		}},
		{name: "spoke", measure: b.measureSpoke, servers: &sandbox.Benchmark{RoomMiB: map[string]int{"worker": 7680, "etcd": 1536}}},
	}
}

// schedule returns the chosen parts, in groups that run together.
func (b *bench) schedule() (groups [][]part, err error) {
	all := b.parts()
	for _, name := range b.Parts {
		if !slices.ContainsFunc(all, func(p part) bool { return p.name == name }) {
			return nil, fmt.Errorf("--parts: there is no part %q; use hub, history, finished, spoke or kueue", name)
		}
	}
	for _, p := range all {
		switch last := len(groups) - 1; {
		case !slices.Contains(b.Parts, p.name):
		case p.untimed && last >= 0 && groups[last][0].untimed:
			groups[last] = append(groups[last], p)
		default:
			groups = append(groups, []part{p})
		}
	}
	return groups, nil
}

func (b *bench) runTogether(ctx context.Context, parts []part) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range parts {
		group.Go(func() error {
			if err := b.runPart(ctx, p); err != nil {
				return fmt.Errorf("%s: %w (the logs are in %s)", p.name, err, filepath.Join(b.dir, p.name, "logs"))
			}
			return nil
		})
	}
	return group.Wait()
}

func (b *bench) runPart(ctx context.Context, p part) error {
	box, err := sandbox.New(ctx, sandbox.Options{Dir: filepath.Join(b.dir, p.name), Progress: os.Stdout, Benchmark: p.servers})
	if err != nil {
		return err
	}
	defer box.Stop()
	if p.proxied {
		runtime.GOMAXPROCS(1)
		defer runtime.SetDefaultGOMAXPROCS()
	}
	return p.measure(ctx, box)
}
