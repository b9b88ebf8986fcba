// Package flap runs a hub inside the test's process, and nothing else there, so that its goroutines
// and its heap can be counted.
package flap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	flaps = 200
	// warmUp lets pools and the libraries' caches fill.
	warmUp = 10
	// The allowances are for connections to the manager, which come and go. One goroutine for each
	// flap is far beyond them, and so is one transport, which takes over 10 KiB.
	spareGoroutines = 10
	spareHeap       = flaps << 11
	// patience only bounds a failure.
	patience = 3 * time.Minute
)

// TestAFlappingWorkerLeavesNothingBehind cuts a worker off, which holds its watches, and brings it
// back at another address, which replaces its connection, its cache and its engagement.
func TestAFlappingWorkerLeavesNothingBehind(t *testing.T) {
	fleet := startFleet(t)
	worker := fleet.Workers[0]
	config, err := fleet.WriteHubConfig(t.Context(), sandbox.HubOptions{Name: sandbox.HubClient, Config: "connections: {probeInterval: 100ms}\n"})
	must(t, err)
	routes := []route{newRoute(t, worker, sandbox.HubClient), newRoute(t, worker, "other")}
	kubeconfig := filepath.Join(filepath.Dir(config), worker.Name+".kubeconfig")
	await := runHub(t, config)
	await(providers.Connected)

	flap := func(times int) {
		for range times {
			old, next := routes[0], routes[1]
			old.link.Cut()
			await(providers.Unreachable)
			next.link.Restore()
			must(t, errors.Join(os.WriteFile(kubeconfig+".new", next.kubeconfig, 0o600), os.Rename(kubeconfig+".new", kubeconfig)))
			await(providers.Connected)
			routes[0], routes[1] = next, old
		}
	}
	flap(warmUp)
	before := measure()
	flap(flaps)

	var after footprint
	err = wait.PollUntilContextTimeout(t.Context(), time.Second, patience, true, func(context.Context) (bool, error) {
		after = measure() // A stopped informer may sit out its back-off first.
		return after.goroutines <= before.goroutines+spareGoroutines && after.heap <= before.heap+spareHeap, nil
	})
	t.Logf("%d flaps took the process from %s to %s", flaps, before, after)
	if err != nil {
		t.Error("the hub has grown")
	}
}

type footprint struct {
	goroutines int
	heap       uint64
}

func (f footprint) String() string {
	return fmt.Sprintf("%d goroutines and %d KiB", f.goroutines, f.heap>>10)
}

func measure() footprint {
	for range 3 { // What a pool or a cleanup holds takes more than one cycle to go.
		runtime.GC()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return footprint{runtime.NumGoroutine(), memory.HeapAlloc}
}

// route is one address of a worker.
type route struct {
	link       *sandbox.Link
	kubeconfig []byte
}

func newRoute(t *testing.T, worker *sandbox.Cluster, name string) route {
	t.Helper()
	link, err := worker.Link(name)
	must(t, err)
	kubeconfig, err := worker.ServiceAccountKubeconfig(t.Context(), name, sandbox.HubNamespace, sandbox.HubServiceAccount)
	must(t, err)
	return route{link, kubeconfig}
}

// startFleet returns API servers with runhub installed. Only the first worker is a member, and has JobSets.
func startFleet(t *testing.T) *sandbox.Fleet {
	t.Helper()
	dir := t.TempDir()
	box, err := sandbox.New(t.Context(), sandbox.Options{Dir: dir, Progress: t.Output()})
	must(t, err)
	t.Cleanup(func() {
		box.Stop()
		must(t, sandbox.Alarms(dir))
	})
	fleet, err := box.StartBareFleet(t.Context())
	must(t, err)
	fleet.Workers = fleet.Workers[:1]
	for _, c := range fleet.Clusters() {
		must(t, errors.Join(c.InstallJobSetAPI(t.Context()), c.InstallKueueAPI(t.Context(), kueue.GroupVersion.Version)))
	}
	must(t, fleet.Install(buildRunhub(t)))

	worker := fleet.Workers[0]
	create(t, fleet.Manager, &kueue.MultiKueueCluster{
		ObjectMeta: metav1.ObjectMeta{Name: worker.Name, Labels: worker.IdentityLabels()},
		Spec: kueue.MultiKueueClusterSpec{
			ClusterSource: kueue.ClusterSource{KubeConfig: &kueue.KubeConfig{LocationType: kueue.SecretLocationType, Location: worker.Name}},
		},
	})
	for i := range 10 {
		create(t, worker, sandbox.NewJobSet(metav1.NamespaceDefault, fmt.Sprint("train-", i), "fleet"))
	}
	return fleet
}

// create tries again, since discovery trails a new CRD.
func create(t *testing.T, cluster *sandbox.Cluster, object client.Object) {
	t.Helper()
	var err error
	if wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		err = cluster.Client.Create(ctx, object)
		return err == nil, nil
	}) != nil {
		t.Fatal(err)
	}
}

func buildRunhub(t *testing.T) string {
	t.Helper()
	runhub := filepath.Join(t.TempDir(), "runhub")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-race", "-o", runhub, "../../cmd/runhub").CombinedOutput(); err != nil {
		t.Fatalf("building runhub: %v\n%s", err, out)
	}
	return runhub
}

// runHub returns a function that waits until the worker next enters a state.
func runHub(t *testing.T, config string) (await func(providers.State)) {
	t.Helper()
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	changes := make(chan string, 16)
	log := funcr.New(func(_, line string) {
		if strings.Contains(line, "Worker changed state") {
			select {
			case changes <- line:
			case <-t.Context().Done():
			}
		}
	}, funcr.Options{})
	var ending error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		ending = hub.Run(t.Context(), hub.Options{ConfigFile: config, Log: log})
	}()
	t.Cleanup(func() { <-ended })

	return func(state providers.State) {
		t.Helper()
		deadline := time.After(patience)
		for last := ""; !strings.Contains(last, fmt.Sprintf(`"state"=%q`, state)); {
			select {
			case last = <-changes:
			case <-ended:
				t.Fatalf("the hub ended: %v", ending)
			case <-deadline:
				t.Fatalf("the worker is not %s; the last change was: %s", state, last)
			}
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
