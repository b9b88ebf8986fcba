package providers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/fakeapi"
)

// fleet is a provider, and the manager that it engages clusters with.
type fleet struct {
	*Provider
	t *testing.T

	mu          sync.Mutex
	engagements map[string][]context.Context
}

// testOptions watch Jobs, and Reports as an auxiliary kind.
func testOptions() Options {
	return Options{
		Manager: secretReader{}, Kinds: []watch.Kind{fakeapi.Kind(fakeapi.Jobs)}, Auxiliary: []watch.Kind{fakeapi.Kind(fakeapi.Reports)},
		ProbeInterval: 10 * time.Millisecond, ProbeTimeout: time.Minute, SyncTimeout: time.Minute,
	}
}

func resourceAt(path string) schema.GroupResource { return fakeapi.Kind(path).Resource.GroupResource() }

func newFleet(t *testing.T, options Options) *fleet {
	t.Helper()
	provider, err := New(options)
	if err != nil {
		t.Fatal(err)
	}
	return &fleet{Provider: provider, t: t, engagements: map[string][]context.Context{}}
}

func (f *fleet) start() *fleet {
	stopped := make(chan error)
	go func() { stopped <- f.Start(f.t.Context(), f) }()
	f.t.Cleanup(func() {
		if err := <-stopped; err != nil {
			f.t.Error(err)
		}
	})
	return f
}

// Engage waits for the Jobs, as the hub waits for its kinds.
func (f *fleet) Engage(ctx context.Context, name multicluster.ClusterName, engaged cluster.Cluster) error {
	f.mu.Lock()
	f.engagements[name.String()] = append(f.engagements[name.String()], ctx)
	f.mu.Unlock()
	worker, ok := engaged.(*Cluster)
	if !ok {
		return fmt.Errorf("a %T has no watches", engaged)
	}
	return watch.AllClosed(ctx, worker.Watches.Follow(resourceAt(fakeapi.Jobs), watch.Follower{Changed: func(watch.Change[watch.Object]) {}}))
}

// checkEngagements compares, for each engagement of a worker so far, whether it still lasts.
func (f *fleet) checkEngagements(name string, want ...bool) {
	f.t.Helper()
	f.mu.Lock()
	defer f.mu.Unlock()
	var got []bool
	for _, ctx := range f.engagements[name] {
		got = append(got, ctx.Err() == nil)
	}
	if !slices.Equal(got, want) {
		f.t.Errorf("the engagements of %s are live: %v, want %v", name, got, want)
	}
}

// join adds a member, and returns the path of its kubeconfig.
func (f *fleet) join(name string, server *fakeapi.Server) string {
	path := replaceFile(f.t, filepath.Join(f.t.TempDir(), "config"), kubeconfigFor(server.Config("first")))
	f.Set(Member{Name: name, Kubeconfig: path})
	return path
}

func (f *fleet) await(name, what string, condition func(Status) bool) (status Status) {
	f.t.Helper()
	defer func() {
		if f.t.Failed() {
			f.t.Logf("the status of %s: %+v", name, status)
		}
	}()
	fakeapi.Await(f.t, name+" to be "+what, func() bool {
		status, _ = f.Status(name)
		return condition(status)
	})
	return status
}

func (f *fleet) awaitState(name string, state State) Status {
	f.t.Helper()
	return f.await(name, string(state), func(s Status) bool { return s.State == state })
}

// jobs is nil while the worker's Jobs are not watched.
func (f *fleet) jobs(name string) *watch.Feed[watch.Object] {
	if watches := f.Watches(name); watches != nil {
		return watch.NewFeed[watch.Object](watches.Informer(resourceAt(fakeapi.Jobs)))
	}
	return nil
}

func (f *fleet) awaitCached(name, job string) {
	f.t.Helper()
	fakeapi.Await(f.t, job+" in the cache of "+name, func() bool {
		_, found := f.jobs(name).Get("default", job)
		return found
	})
}

// awaitKind waits for the kind at a path to have an availability on the worker "a".
func (f *fleet) awaitKind(path string, want watch.Availability) (state watch.State) {
	f.t.Helper()
	fakeapi.Await(f.t, fmt.Sprint(path, " to have the availability ", want), func() bool {
		if watches := f.Watches("a"); watches != nil {
			state = watches.State(resourceAt(path))
		}
		return state.Availability == want
	})
	return state
}

func awaitProbes(t *testing.T, server *fakeapi.Server, more int) {
	t.Helper()
	before, _ := server.Count(fakeapi.Discovery)
	fakeapi.Await(t, "more probes", func() bool {
		now, _ := server.Count(fakeapi.Discovery)
		return now >= before+more
	})
}

func TestNewRefusesIncompleteOptions(t *testing.T) {
	for name, spoil := range map[string]func(*Options){
		"no kinds":          func(o *Options) { o.Kinds = nil },
		"no Secrets":        func(o *Options) { o.Manager = nil },
		"no probe interval": func(o *Options) { o.ProbeInterval = 0 },
		"no probe timeout":  func(o *Options) { o.ProbeTimeout = 0 },
		"no sync timeout":   func(o *Options) { o.SyncTimeout = -1 },
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions()
			spoil(&options)
			if _, err := New(options); err == nil {
				t.Error("got no error")
			}
		})
	}
}

func TestAMemberJoinsChangesAndLeaves(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions())
	server.Add("job")
	removed := make(chan string, 1)
	f.Subscribe(func(name string) {
		if _, found := f.Status(name); !found {
			select {
			case removed <- name:
			default:
			}
		}
	})
	path := f.join("a", server)
	status := f.start().awaitState("a", Connected)
	since := f.awaitKind(fakeapi.Jobs, watch.Watching).Since
	if want := (Identification{Identity: Identity{"p", "l", "n"}, Source: IdentityFromKubeconfig}); status.Identification != want ||
		status.Route != RouteConfig || since.IsZero() || status.ConfirmedAt.Before(since) {
		t.Errorf("got %+v", status)
	}
	f.awaitCached("a", "job")

	f.Set(Member{Name: "a", Kubeconfig: path, Identity: Identity{"x", "y", "z"}})
	f.await("a", "renamed", func(s Status) bool { return s.Identification.Source == IdentityFromConfig })
	f.checkEngagements("a", true)

	f.Remove("a")
	if _, err := f.Get(t.Context(), "a"); !errors.Is(err, multicluster.ErrClusterNotFound) || len(removed) == 0 {
		t.Errorf("after the removal: %v, and %d announcements", err, len(removed))
	}
	f.checkEngagements("a", false)

	f.join("a", server)
	f.awaitState("a", Connected)
	f.checkEngagements("a", false, true)
}

func TestHungWorkersDelayNoOther(t *testing.T) {
	t.Parallel()
	hung, healthy, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions()).start()
	hung.Handle(fakeapi.Hang, fakeapi.Discovery)
	for i := range concurrentSyncs + 1 {
		f.join(fmt.Sprint("hung-", i), hung)
	}
	fakeapi.Await(t, "every probe to hang", func() bool { return len(hung.Requests()) > concurrentSyncs })
	f.join("healthy", healthy)
	f.awaitState("healthy", Connected)
	if _, err := f.Get(t.Context(), "hung-0"); !errors.Is(err, multicluster.ErrClusterNotFound) {
		t.Errorf("a worker that never answered gives %v", err)
	}
}

func TestEachWorkerHasItsKindsIndexes(t *testing.T) {
	t.Parallel()
	options := testOptions()
	options.Kinds[0].Indexers = toolscache.Indexers{"name": watch.Index(func(job watch.Object) []string { return []string{job.GetName()} })}
	server, f := fakeapi.Start(t), newFleet(t, options).start()
	server.Add("one")
	server.Add("two")
	for _, name := range []string{"a", "b"} {
		f.join(name, server)
		f.awaitState(name, Connected)
		if found := f.jobs(name).Select("name", "two"); len(found) != 1 {
			t.Errorf("found %d objects on %s, want one", len(found), name)
		}
	}
	if err := f.IndexField(t.Context(), &metav1.PartialObjectMetadata{}, "late", nil); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("another index gives %v", err)
	}
}

func TestAnEngagedClusterOffersNoWayToWrite(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions()).start()
	f.join("a", server)
	f.awaitState("a", Connected)
	worker, err := f.Get(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	rebuilt, err := client.New(worker.GetConfig(), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]client.Client{"its client": worker.GetClient(), "a client from its config": rebuilt} {
		job := &metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "example.com/v1", Kind: "Job"}, ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "a"},
		}
		if err := c.Delete(t.Context(), job); err == nil || !strings.Contains(err.Error(), "read-only") {
			t.Errorf("%s got %v, want a refusal", name, err)
		}
	}
	if worker.GetConfig().BearerToken != "" {
		t.Error("its config holds the credentials")
	}
}
