package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// writers is as many as the hub has.
	writers = 16
	// readyLine is what the floor prints once it watches every worker.
	readyLine = "watching"
)

// baselineCommands run in processes of their own, with the hub's kubeconfigs: NAME DIR WORKERS.
func baselineCommands() (commands []*cobra.Command) {
	for name, run := range map[string]func(context.Context, server, []server) error{"floor": runFloor, "stock": runStock, "list": runList} {
		commands = append(commands, &cobra.Command{Use: name, Hidden: true, Args: cobra.ExactArgs(2), RunE: func(cmd *cobra.Command, args []string) error {
			manager, err := connect(filepath.Join(args[0], "manager.kubeconfig"))
			if err != nil {
				return err
			}
			count, err := strconv.Atoi(args[1])
			workers := make([]server, max(count, 0))
			for i := 0; i < count && err == nil; i++ {
				workers[i], err = connect(filepath.Join(args[0], workerName(i)+".kubeconfig"))
			}
			if err != nil {
				return err
			}
			return run(cmd.Context(), manager, workers)
		}})
	}
	return commands
}

// runFloor makes one status patch for each worker event. It caches nothing, decides nothing, decodes
// three fields of the event, and none of the answer.
func runFloor(ctx context.Context, manager server, workers []server) error {
	group, ctx := errgroup.WithContext(ctx)
	events := make(chan *glimpse, 10*inFlight)
	for _, worker := range workers {
		follow, err := worker.watch(ctx, "/apis/jobset.x-k8s.io/v1alpha2/jobsets")
		if err != nil {
			return err
		}
		group.Go(func() error { return follow(func(js *glimpse) { events <- js }) })
	}
	for range writers {
		group.Go(func() error {
			for {
				select {
				case <-ctx.Done():
					return nil
				case js := <-events:
					if err := patchRestarts(ctx, manager, js); err != nil {
						return err
					}
				}
			}
		})
	}
	fmt.Println(readyLine)
	return group.Wait()
}

func patchRestarts(ctx context.Context, manager server, js *glimpse) error {
	var run int
	if _, err := fmt.Sscanf(js.Metadata.Name, "run-%d", &run); err != nil {
		return err
	}
	url := fmt.Sprintf("%s/apis/runhub.dev/v1alpha1/namespaces/%s/mlruns/%s/status", manager.config.Host, js.Metadata.Namespace, recordName(run))
	_, err := fetch(ctx, manager.client, http.MethodPatch, url, "application/json-patch+json",
		fmt.Appendf(nil, `[{"op":"add","path":"/status/attempts/0/restarts","value":%d}]`, js.Status.Restarts))
	return err
}

// collection is one kind on one cluster.
type collection struct {
	on     server
	object client.Object
	list   client.ObjectList
}

// collections are the hub's bulky ones.
func collections(manager server, workers []server) []collection {
	all := []collection{{manager, &v1alpha1.MLRun{}, &v1alpha1.MLRunList{}}}
	for _, on := range append([]server{manager}, workers...) {
		all = append(all, collection{on, &jobset.JobSet{}, &jobset.JobSetList{}}, collection{on, &kueue.Workload{}, &kueue.WorkloadList{}})
	}
	return all
}

func baselineOptions(manager server) (client.Options, error) {
	scheme := apiruntime.NewScheme()
	if err := errors.Join(jobset.AddToScheme(scheme), kueue.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return client.Options{}, err
	}
	// One mapper for all, so that discovery counts against no baseline.
	c, err := client.New(manager.config, client.Options{Scheme: scheme})
	if err != nil {
		return client.Options{}, err
	}
	return client.Options{Scheme: scheme, Mapper: c.RESTMapper()}, nil
}

// runStock prints the live heap of controller-runtime's default caches, one for each cluster.
func runStock(ctx context.Context, manager server, workers []server) error {
	options, err := baselineOptions(manager)
	if err != nil {
		return err
	}
	caches := map[server]cache.Cache{}
	for _, c := range collections(manager, workers) {
		if caches[c.on] == nil {
			if caches[c.on], err = cache.New(c.on.config, cache.Options{Scheme: options.Scheme, Mapper: options.Mapper, HTTPClient: c.on.client}); err != nil {
				return err
			}
		}
		if _, err := caches[c.on].GetInformer(ctx, c.object); err != nil {
			return err
		}
	}
	for _, c := range caches {
		go func() { _ = c.Start(ctx) }() // The wait below fails if this does.
	}
	for _, c := range caches {
		if !c.WaitForCacheSync(ctx) {
			return errors.New("a cache did not sync")
		}
	}
	runtime.GC()
	runtime.GC() // The first only ages the pools.
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	fmt.Println(live[0].Value.Uint64())
	runtime.KeepAlive(caches)
	return nil
}

// runList prints how many seconds it takes to list each collection once, keeping nothing.
func runList(ctx context.Context, manager server, workers []server) error {
	options, err := baselineOptions(manager)
	if err != nil {
		return err
	}
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, c := range collections(manager, workers) {
		group.Go(func() error {
			reader, err := client.New(c.on.config, client.Options{Scheme: options.Scheme, Mapper: options.Mapper, HTTPClient: c.on.client})
			if err != nil {
				return err
			}
			list, _ := c.list.DeepCopyObject().(client.ObjectList)
			return reader.List(ctx, list)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Println(time.Since(began).Seconds())
	return nil
}
