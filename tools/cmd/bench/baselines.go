package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	apiruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// writers is as many as the hub has.
const writers = 16

// access is a baseline's, by the hub's own kubeconfigs.
type access struct {
	manager server
	workers []server
	// first is the number of the first worker.
	first int
}

// baselineCommands run in processes of their own: NAME DIR FIRST-WORKER WORKERS.
func baselineCommands() (commands []*cobra.Command) {
	for name, run := range map[string]func(context.Context, access) error{"floor": runFloor, "stock": runStock, "list": runList} {
		commands = append(commands, &cobra.Command{Use: name, Hidden: true, Args: cobra.ExactArgs(3), RunE: func(cmd *cobra.Command, args []string) (err error) {
			var (
				on    access
				count int
			)
			if _, err := fmt.Sscan(args[1]+" "+args[2], &on.first, &count); err != nil {
				return err
			}
			on.workers = make([]server, max(count, 0))
			on.manager, err = connect(filepath.Join(args[0], "manager.kubeconfig"))
			for i := 0; i < count && err == nil; i++ {
				on.workers[i], err = connect(filepath.Join(args[0], workerName(on.first+i)+".kubeconfig"))
			}
			if err != nil {
				return err
			}
			return run(cmd.Context(), on)
		}})
	}
	return commands
}

func (f *fleet) baseline(name string, firstWorker int) (*exec.Cmd, error) {
	program, err := os.Executable()
	return f.box.Command(program, name, f.home, strconv.Itoa(firstWorker), strconv.Itoa(f.members)), err
}

// measureBaseline returns the number that one prints.
func (f *fleet) measureBaseline(name string) (float64, error) {
	command, err := f.baseline(name, f.load.population.first)
	if err != nil {
		return 0, err
	}
	out, err := command.CombinedOutput()
	number, parseErr := strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
	if err != nil || parseErr != nil {
		return 0, fmt.Errorf("the baseline %s failed: %s", name, out)
	}
	return number, nil
}

// collection is one kind on one cluster.
type collection struct {
	on     server
	object client.Object
	list   client.ObjectList
}

// collections are those that the hub watches. Only three kinds have objects.
func collections(of access) []collection {
	all := []collection{{of.manager, &v1alpha1.MLRun{}, &v1alpha1.MLRunList{}}}
	for _, on := range append([]server{of.manager}, of.workers...) {
		all = append(all, collection{on, &jobset.JobSet{}, &jobset.JobSetList{}}, collection{on, &kueue.Workload{}, &kueue.WorkloadList{}})
		others := []schema.GroupVersionKind{kueue.GroupVersion.WithKind("ResourceFlavor")}
		for _, kind := range kinds.All() {
			if kind.GroupKind() != kinds.JobSet().GroupKind() {
				others = append(others, kind.GroupVersionKind)
			}
		}
		if on != of.manager {
			for _, kind := range []string{"JobSetReport", "SpokeStatus", "LogTail"} {
				others = append(others, schema.GroupVersionKind{Group: spoke.Group, Version: spoke.Version, Kind: kind})
			}
		}
		for _, kind := range others {
			object, list := &unstructured.Unstructured{}, &unstructured.UnstructuredList{}
			object.SetGroupVersionKind(kind)
			list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
			all = append(all, collection{on, object, list})
		}
	}
	return all
}

func baselineOptions(on access) (client.Options, error) {
	scheme := apiruntime.NewScheme()
	if err := errors.Join(jobset.AddToScheme(scheme), kueue.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return client.Options{}, err
	}
	// One mapper for all, so that discovery counts against no baseline.
	c, err := client.New(on.manager.config, client.Options{Scheme: scheme})
	if err != nil {
		return client.Options{}, err
	}
	worker, err := client.New(on.workers[0].config, client.Options{Scheme: scheme})
	if err != nil {
		return client.Options{}, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	for _, one := range collections(access{on.manager, on.workers[:1], on.first}) {
		asked := map[bool]client.Client{true: c, false: worker}[one.on == on.manager]
		kind, err := asked.GroupVersionKindFor(one.object)
		mapping, mappingErr := asked.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
		if err := errors.Join(err, mappingErr); err != nil {
			return client.Options{}, err
		}
		mapper.AddSpecific(kind, mapping.Resource, mapping.Resource, mapping.Scope)
	}
	return client.Options{Scheme: scheme, Mapper: mapper}, nil
}

// runStock prints the live heap of controller-runtime's default caches, one for each cluster.
func runStock(ctx context.Context, on access) error {
	options, err := baselineOptions(on)
	if err != nil {
		return err
	}
	caches := map[server]cache.Cache{}
	for _, c := range collections(on) {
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
func runList(ctx context.Context, on access) error {
	options, err := baselineOptions(on)
	if err != nil {
		return err
	}
	began := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(writers)
	for _, c := range collections(on) {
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
