package main

import (
	"context"
	"errors"
	"net/http"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// stage is one API server that plays many workers, and the managers of the programs that take turns on it.
type stage struct {
	*bench
	box     *sandbox.Sandbox
	storage *storage
	workers *sandbox.Cluster
	front   *front
	moulds  []mould
	// recorded is nil until the first fleet has runs.
	recorded *recorded
	servers  []server
	// populations counts those that have been given workers.
	populations int

	// rate is that of the steady windows, in events a second.
	rate float64
	// untidy counts the events since the servers collected their garbage, and room is how many they have memory for,
	// with some to spare. Each takes about 1.5 MiB on the manager. A collection stalls every write for half a second.
	untidy, room int
	// busy is set while the hub has other work, so that it never falls quiet.
	busy bool
}

// newStage also returns its first fleet, which has no workers yet.
func (b *bench) newStage(ctx context.Context, box *sandbox.Sandbox, workers, room int) (s *stage, f *fleet, err error) {
	s = &stage{bench: b, box: box, storage: newStorage(box), room: room}
	var (
		manager *sandbox.Cluster
		group   errgroup.Group
	)
	group.Go(func() (err error) { manager, err = s.startCluster(ctx, "manager", "manager"); return err })
	group.Go(func() (err error) { s.workers, err = s.startCluster(ctx, "worker", "worker"); return err })
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	behind, err := connect(s.workers.Kubeconfig)
	if err != nil {
		return nil, nil, err
	}
	s.servers = append(s.servers, behind)
	if s.moulds, err = newMoulds(ctx, manager, s.workers); err != nil {
		return nil, nil, err
	}
	if s.front, err = startFront(ctx, s.workers); err != nil {
		return nil, nil, err
	}
	f, err = s.newFleet(ctx, manager, workers)
	return s, f, err
}

// startCluster installs the API of every kind that the hub knows, so that it has every watch open.
func (s *stage) startCluster(ctx context.Context, name, role string) (*sandbox.Cluster, error) {
	cluster, err := s.box.StartCluster(ctx, name, v1alpha1.ClusterIdentity{})
	if err != nil {
		return nil, err
	}
	errs := []error{cluster.InstallJobSetAPI(ctx), cluster.InstallKueueAPI(ctx, "v1beta2"), cluster.InstallTrainerAPI(ctx)}
	for _, operator := range sandbox.Operators() {
		errs = append(errs, cluster.InstallOperatorAPI(ctx, operator))
	}
	return cluster, errors.Join(append(errs, cluster.Install(s.binary("runhub"), role))...)
}

// tidy has the API servers, etcd and this program collect their garbage now. That takes both cores for seconds, and would
// otherwise fall into one side's window and not the other's.
func (s *stage) tidy(ctx context.Context) error {
	var group errgroup.Group
	for _, server := range s.servers {
		group.Go(func() error {
			_, err := fetch(ctx, server.client, http.MethodGet, server.config.Host+"/debug/pprof/heap?gc=1", "", nil)
			return err
		})
	}
	group.Go(func() error {
		_, err := fetch(ctx, http.DefaultClient, http.MethodGet, s.box.EtcdURL()+"/debug/pprof/heap?gc=1", "", nil)
		return err
	})
	runtime.GC()
	s.untidy = 0
	return group.Wait()
}

// makeRoom tidies up now, if the servers might otherwise have to during the next so many events.
func (s *stage) makeRoom(ctx context.Context, events int) error {
	if s.untidy+events <= s.room {
		return nil
	}
	return s.tidy(ctx)
}

// warmUp takes the servers through the memory that they will use, whose first touch is slow. It gives all programs
// the same work, so that none begins with an advantage.
func (s *stage) warmUp(ctx context.Context, loads ...*load) error {
	s.untidy = s.room
	for _, l := range slices.Concat(loads, loads) {
		if _, err := l.saturated(ctx); err != nil {
			return err
		}
	}
	return nil
}
