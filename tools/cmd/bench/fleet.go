package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/sandbox"
)

// scrapeInterval keeps the cost of watching the hub small beside its work.
const scrapeInterval = 400 * time.Millisecond

// fleet is a manager with some of the stage's workers, for hubs to run on.
type fleet struct {
	*stage
	manager *sandbox.Cluster
	admin   server
	load    *load
	// home has the hubs' configuration and kubeconfigs.
	home    string
	members int
}

func (s *stage) newFleet(ctx context.Context, manager *sandbox.Cluster, workers int) (f *fleet, err error) {
	f = &fleet{stage: s, manager: manager, load: s.newLoad(s.newPopulation(manager, workers), 0), home: filepath.Join(filepath.Dir(manager.Kubeconfig), "access-"+manager.Name)}
	if f.admin, err = connect(manager.Kubeconfig); err != nil {
		return nil, err
	}
	s.servers = append(s.servers, f.admin)
	kubeconfig, err := manager.ServiceAccountKubeconfig(ctx, sandbox.HubClient, sandbox.HubNamespace, sandbox.HubServiceAccount)
	return f, errors.Join(err, os.RemoveAll(f.home), os.MkdirAll(f.home, 0o700), os.WriteFile(filepath.Join(f.home, "manager.kubeconfig"), kubeconfig, 0o600))
}

// setMembers adds or deletes MultiKueueClusters.
func (f *fleet) setMembers(ctx context.Context, count int) error {
	for i := min(count, f.members); i < max(count, f.members); i++ {
		worker := f.load.population.first + i
		name := workerName(worker)
		member := &kueue.MultiKueueCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				providers.ProjectLabel: "ml-americas", providers.LocationLabel: "us-east4", providers.ClusterNameLabel: gkeName(worker),
			}},
			Spec: kueue.MultiKueueClusterSpec{ClusterSource: kueue.ClusterSource{KubeConfig: &kueue.KubeConfig{LocationType: kueue.SecretLocationType, Location: name}}},
		}
		var err error
		if c := f.manager.Client; i < count {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceOf(worker)}}
			err = errors.Join(c.Create(ctx, member), client.IgnoreAlreadyExists(c.Create(ctx, namespace)), f.front.writeKubeconfig(worker, f.home))
		} else {
			err = errors.Join(c.Delete(ctx, member), c.Delete(ctx, &v1alpha1.WorkerCluster{ObjectMeta: member.ObjectMeta}))
		}
		if err != nil {
			return err
		}
	}
	f.members = count
	return nil
}

// populate gives the fleet its workers and its live runs, and returns a hub that follows them.
func (f *fleet) populate(ctx context.Context, runs int, o hubOptions) (h *hub, err error) {
	p, from := f.load.population, 0
	if f.recorded == nil {
		if f.recorded, err = f.recordFirstRun(ctx); err != nil {
			return nil, err
		}
		from = 1
	}
	f.load.runs = runs
	if err := errors.Join(f.setMembers(ctx, p.workers), f.storage.putAll(ctx, p.runs(from, runs)), f.storage.putAll(ctx, p.records(v1alpha1.Group, from, runs))); err != nil {
		return nil, err
	}
	if h, err = f.startHub(ctx, o); err != nil {
		return nil, err
	}
	return h, errors.Join(checkClones(ctx, h), f.load.follow(ctx, f.admin, v1alpha1.Group))
}

// hubOptions are all optional.
type hubOptions struct {
	// name is that of its log, and of its state folder unless stateDir is set.
	name, stateDir string
	// config is more YAML.
	config  string
	standby bool
	// profile names a CPU profile of its start.
	profile string
}

// hub is a running one.
type hub struct {
	*sandbox.Process
	metrics, profiles, api string
	// startedIn is how long it took to catch up.
	startedIn time.Duration
}

// startHub waits until the hub leads, watches every worker, has every run as running, has emptied its queue
// and has filed all.
func (f *fleet) startHub(ctx context.Context, o hubOptions) (h *hub, err error) {
	h, o.name = &hub{}, cmp.Or(o.name, "hub")
	for _, address := range []*string{&h.metrics, &h.profiles, &h.api} {
		if *address, err = f.box.FreeAddress(); err != nil {
			return nil, err
		}
	}
	var config strings.Builder
	config.WriteString("apiVersion: runhub.dev/v1alpha1\nkind: HubConfig\nmanager: {kubeconfig: manager.kubeconfig}\n" + o.config + "\nworkers:\n")
	for i := range f.members {
		fmt.Fprintf(&config, "- {name: %[1]s, kubeconfig: %[1]s.kubeconfig}\n", workerName(f.load.population.first+i))
	}
	path := filepath.Join(f.home, o.name+".yaml")
	if err := errors.Join(os.WriteFile(path, []byte(config.String()), 0o600), f.tidy(ctx)); err != nil {
		return nil, err
	}
	began := time.Now()
	if h.Process, err = f.box.Run(o.name, f.box.Command(f.binary("runhub"), "hub", "--config="+path, "--state-dir="+cmp.Or(o.stateDir, filepath.Join(f.home, o.name)),
		"--metrics-bind-address="+h.metrics, "--health-probe-bind-address=0", "--pprof-bind-address="+h.profiles, "--serve-address="+h.api)); err != nil {
		return nil, err
	}
	f.profile(ctx, h, o.profile, 10*time.Second)
	leads := 0.0
	if !o.standby {
		leads, f.load.process = 1, h.Process
	}
	err = f.awaitCaughtUp(ctx, h, leads)
	h.startedIn = time.Since(began)
	return h, err
}

func (f *fleet) awaitCaughtUp(ctx context.Context, h *hub, leads float64) error {
	return await(ctx, h.Process, func(ctx context.Context) error {
		page, err := scrapeOf(ctx, h.metrics)
		state := fmt.Sprint(page.sum("runhub_leader"), page.sum("runhub_worker_connected"), page.sum(`runhub_mlruns{phase="Running"}`),
			page.sum(`workqueue_depth{controller="mlrun"`), page.sum("runhub_history_pending"))
		if want := fmt.Sprint(leads, f.members, f.load.runs, 0, 0); err == nil && state == want && page.sum(`workqueue_adds_total{controller="mlrun"`) >= float64(f.load.runs) {
			return nil
		}
		time.Sleep(scrapeInterval)
		return errors.Join(err, fmt.Errorf("leader, workers, runs, queue and unfiled runs are %s", state))
	})
}

// profile keeps a CPU profile of the time that follows, if asked to.
func (b *bench) profile(ctx context.Context, h *hub, name string, span time.Duration) {
	if !b.Profile || name == "" {
		return
	}
	go func() {
		_ = await(ctx, h.Process, func(ctx context.Context) error { // It is an extra.
			content, err := fetch(ctx, http.DefaultClient, http.MethodGet, fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", h.profiles, span.Seconds()), "", nil)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(b.dir, name+".pprof"), content, 0o644)
		})
	}()
}

// liveHeapMB collects twice, since the first time only ages the pools. A profile is kept under the name.
func (b *bench) liveHeapMB(ctx context.Context, h *hub, name string) (float64, error) {
	for range 2 {
		profile, err := fetch(ctx, http.DefaultClient, http.MethodGet, "http://"+h.profiles+"/debug/pprof/heap?gc=1", "", nil)
		if err == nil && b.Profile {
			err = os.WriteFile(filepath.Join(b.dir, "heap-"+name+".pprof"), profile, 0o644)
		}
		if err != nil {
			return 0, err
		}
	}
	page, err := scrapeOf(ctx, h.metrics)
	live := page.sum("go_gc_heap_live_bytes")
	if err == nil && live == 0 {
		err = errors.New("the hub does not report its live heap")
	}
	return live / megabyte, err
}

// weighHub starts a hub, and stops it once it has been weighed.
func (f *fleet) weighHub(ctx context.Context, o hubOptions) (heapMB, peakMB float64, err error) {
	h, err := f.startHub(ctx, o)
	if err != nil {
		return 0, 0, err
	}
	heapMB, err = f.liveHeapMB(ctx, h, o.name)
	peakMB, peakErr := memoryMB(h.Process, "VmHWM")
	return heapMB, peakMB, errors.Join(err, peakErr, h.Terminate(ctx))
}
