package providers

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// fleet is a provider, and the manager that it engages clusters with.
type fleet struct {
	*Provider
	t *testing.T

	mu          sync.Mutex
	engagements map[string][]context.Context
}

// testOptions require ConfigMaps, and cache Services if they can.
func testOptions(t testing.TB) Options {
	t.Helper()
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.ConfigMap{}, &corev1.ConfigMapList{}, &corev1.Service{}, &corev1.ServiceList{})
	metav1.AddToGroupVersion(scheme, corev1.SchemeGroupVersion)
	return Options{
		Scheme: scheme, Manager: secretReader{},
		Required:      Kind{Object: &corev1.ConfigMap{}, Resource: corev1.SchemeGroupVersion.WithResource("configmaps")},
		Optional:      []Kind{{Object: &corev1.Service{}, Resource: corev1.SchemeGroupVersion.WithResource("services")}},
		ProbeInterval: 10 * time.Millisecond, ProbeTimeout: time.Minute, SyncTimeout: time.Minute,
	}
}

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

func (f *fleet) Engage(ctx context.Context, name multicluster.ClusterName, _ cluster.Cluster) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.engagements[name.String()] = append(f.engagements[name.String()], ctx)
	return nil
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

func (f *fleet) awaitCached(name, configMap string) {
	f.t.Helper()
	fakeapi.Await(f.t, configMap+" in the cache of "+name, func() bool {
		worker, err := f.Get(f.t.Context(), multicluster.ClusterName(name))
		return err == nil && worker.GetCache().Get(f.t.Context(), client.ObjectKey{Namespace: "default", Name: configMap}, &corev1.ConfigMap{}) == nil
	})
}

func TestNewRefusesIncompleteOptions(t *testing.T) {
	for name, spoil := range map[string]func(*Options){
		"no scheme":         func(o *Options) { o.Scheme = nil },
		"no required kind":  func(o *Options) { o.Required = Kind{} },
		"no Secrets":        func(o *Options) { o.Manager = nil },
		"no probe interval": func(o *Options) { o.ProbeInterval = 0 },
		"no probe timeout":  func(o *Options) { o.ProbeTimeout = 0 },
		"no sync timeout":   func(o *Options) { o.SyncTimeout = -1 },
	} {
		t.Run(name, func(t *testing.T) {
			options := testOptions(t)
			spoil(&options)
			if _, err := New(options); err == nil {
				t.Error("got no error")
			}
		})
	}
}

func TestAMemberJoinsChangesAndLeaves(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions(t))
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
	if want := (Identification{Identity: Identity{"p", "l", "n"}, Source: IdentityFromKubeconfig}); status.Identification != want ||
		status.Route != RouteConfig || status.WatchingSince.IsZero() || status.ConfirmedAt.Before(status.WatchingSince) {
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
	hung, healthy, f := fakeapi.Start(t), fakeapi.Start(t), newFleet(t, testOptions(t)).start()
	hung.Handle(fakeapi.Hang, fakeapi.ConfigMaps)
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

func TestIndexes(t *testing.T) {
	t.Parallel()
	server, f := fakeapi.Start(t), newFleet(t, testOptions(t))
	server.Handle(fakeapi.Refuse(404), fakeapi.Services)
	server.Add("one")
	server.Add("two")
	byName := func(object client.Object) []string { return []string{object.GetName()} }
	if err := errors.Join(
		f.IndexField(t.Context(), &corev1.ConfigMap{}, "name", byName), f.IndexField(t.Context(), &corev1.Service{}, "name", byName),
	); err != nil {
		t.Fatal(err)
	}
	f.start().join("a", server)
	f.awaitState("a", Connected)

	worker, err := f.Get(t.Context(), "a")
	if err != nil {
		t.Fatal(err)
	}
	var found corev1.ConfigMapList
	if err := worker.GetCache().List(t.Context(), &found, client.MatchingFields{"name": "two"}); err != nil || len(found.Items) != 1 {
		t.Errorf("found %d objects, %v; want one", len(found.Items), err)
	}
	if f.IndexField(t.Context(), &corev1.ConfigMap{}, "late", byName) == nil {
		t.Error("an index was accepted after the start")
	}
}
