package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/sandbox"
)

// scrapeInterval keeps the cost of watching the hub small beside its work.
const scrapeInterval = 250 * time.Millisecond

// stage is a manager and many workers, for the hub and its baselines to take turns on.
type stage struct {
	*bench
	box     *sandbox.Sandbox
	manager *sandbox.Cluster
	front   *front
	load    *load
	// home has the hub's configuration and kubeconfigs.
	home    string
	members int
}

func (b *bench) newStage(ctx context.Context, box *sandbox.Sandbox) (s *stage, err error) {
	s = &stage{bench: b, box: box, home: filepath.Join(b.dir, "hub", "access")}
	var workers *sandbox.Cluster
	group, groupCtx := errgroup.WithContext(ctx)
	for role, cluster := range map[string]**sandbox.Cluster{"manager": &s.manager, "worker": &workers} {
		group.Go(func() (err error) {
			if *cluster, err = box.StartCluster(groupCtx, role, v1alpha1.ClusterIdentity{}); err != nil {
				return err
			}
			return errors.Join((*cluster).InstallJobSetAPI(groupCtx), (*cluster).InstallKueueAPI(groupCtx, "v1beta2"), (*cluster).Install(b.binary("runhub"), role))
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.load = &load{storage: newStorage(box), restarts: map[int]int{}, awaited: map[string]awaited{}}
	if s.load.population, err = newPopulation(ctx, s.manager, workers, b.Workers); err != nil {
		return nil, err
	}
	if s.load.manager, err = connect(s.manager.Kubeconfig); err != nil {
		return nil, err
	}
	if s.load.workers, err = connect(workers.Kubeconfig); err != nil {
		return nil, err
	}
	if s.front, err = startFront(ctx, workers); err != nil {
		return nil, err
	}
	return s, s.writeAccess(ctx)
}

func (s *stage) writeAccess(ctx context.Context) error {
	config := "apiVersion: runhub.dev/v1alpha1\nkind: HubConfig\nmanager: {kubeconfig: manager.kubeconfig}\nworkers:\n"
	var entries strings.Builder
	for worker := range s.IdleWorkers {
		fmt.Fprintf(&entries, "- {name: %[1]s, kubeconfig: %[1]s.kubeconfig}\n", workerName(worker))
		if err := s.front.writeKubeconfig(worker, filepath.Join(s.home, workerName(worker)+".kubeconfig")); err != nil {
			return err
		}
	}
	kubeconfig, err := s.manager.ServiceAccountKubeconfig(ctx, sandbox.HubClient, sandbox.HubNamespace, sandbox.HubServiceAccount)
	return errors.Join(err,
		os.WriteFile(filepath.Join(s.home, "manager.kubeconfig"), kubeconfig, 0o600),
		os.WriteFile(filepath.Join(s.home, "hub.yaml"), []byte(config+entries.String()), 0o600))
}

// setMembers adds or deletes MultiKueueClusters.
func (s *stage) setMembers(ctx context.Context, count int) error {
	for worker := min(count, s.members); worker < max(count, s.members); worker++ {
		name := workerName(worker)
		member := &kueue.MultiKueueCluster{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
				providers.ProjectLabel: "ml-americas", providers.LocationLabel: "us-east4", providers.ClusterNameLabel: "gke-" + name,
			}},
			Spec: kueue.MultiKueueClusterSpec{ClusterSource: kueue.ClusterSource{KubeConfig: &kueue.KubeConfig{LocationType: kueue.SecretLocationType, Location: name}}},
		}
		var err error
		if worker < count {
			err = errors.Join(s.manager.Client.Create(ctx, member), s.manager.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaceOf(worker)}}))
		} else {
			err = errors.Join(s.manager.Client.Delete(ctx, member), s.manager.Client.Delete(ctx, &v1alpha1.WorkerCluster{ObjectMeta: member.ObjectMeta}))
		}
		if err != nil {
			return err
		}
	}
	s.members = count
	return nil
}

// hub is a running one.
type hub struct {
	*sandbox.Process
	metrics, profiles string
}

func (s *stage) startHub() (h *hub, err error) {
	h = &hub{}
	for _, address := range []*string{&h.metrics, &h.profiles} {
		if *address, err = s.box.FreeAddress(); err != nil {
			return nil, err
		}
	}
	if h.Process, err = s.box.Run("hub", s.box.Command(s.binary("runhub"), "hub", "--config="+filepath.Join(s.home, "hub.yaml"), "--state-dir="+filepath.Join(s.home, "state"),
		"--metrics-bind-address="+h.metrics, "--health-probe-bind-address=0", "--pprof-bind-address="+h.profiles)); err != nil {
		return nil, err
	}
	return h, nil
}

// awaitCaughtUp waits until the hub leads, watches every worker, has every run as running, and has
// emptied its queue.
func (s *stage) awaitCaughtUp(ctx context.Context, h *hub) error {
	return await(ctx, h.Process, func(ctx context.Context) error {
		page, err := scrapeOf(ctx, h.metrics)
		state := fmt.Sprint(page.sum("runhub_leader"), page.sum("runhub_worker_connected"), page.sum(`runhub_mlruns{phase="Running"}`), page.sum(`workqueue_depth{controller="mlrun"`))
		if want := fmt.Sprint(1, s.members, s.load.runs, 0); err == nil && state == want && page.sum(`workqueue_adds_total{controller="mlrun"`) >= float64(s.load.runs) {
			return nil
		}
		time.Sleep(scrapeInterval)
		return errors.Join(err, fmt.Errorf("leader, workers, runs and queue are %s", state))
	})
}

// withHub hands use a hub that has caught up, and how long that took.
func (s *stage) withHub(ctx context.Context, profile string, use func(h *hub, startedIn time.Duration) error) error {
	if err := s.load.tidyServers(ctx); err != nil {
		return err
	}
	began := time.Now()
	h, err := s.startHub()
	if err != nil {
		return err
	}
	s.profile(ctx, h, profile)
	if err := s.awaitCaughtUp(ctx, h); err != nil {
		return err
	}
	return errors.Join(use(h, time.Since(began)), h.Terminate(ctx))
}

// profile keeps a CPU profile of the next window, if asked to.
func (s *stage) profile(ctx context.Context, h *hub, name string) {
	if !s.Profile || name == "" {
		return
	}
	go func() {
		_ = await(ctx, h.Process, func(ctx context.Context) error { // It is an extra.
			content, err := fetch(ctx, http.DefaultClient, http.MethodGet, fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%.0f", h.profiles, s.Window.Seconds()), "", nil)
			if err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(s.dir, name+".pprof"), content, 0o644)
		})
	}()
}

// liveHeapMB collects twice, since the first time only ages the pools.
func (s *stage) liveHeapMB(ctx context.Context, h *hub) (float64, error) {
	for range 2 {
		profile, err := fetch(ctx, http.DefaultClient, http.MethodGet, "http://"+h.profiles+"/debug/pprof/heap?gc=1", "", nil)
		if err == nil && s.Profile {
			err = os.WriteFile(filepath.Join(s.dir, fmt.Sprintf("heap-%d-%d.pprof", s.members, s.load.runs)), profile, 0o644)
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

func (s *stage) baselineArgs(name string) (program string, args []string, err error) {
	program, err = os.Executable()
	return program, []string{name, s.home, strconv.Itoa(s.Workers)}, err
}

// measureBaseline returns the number that one prints.
func (s *stage) measureBaseline(name string) (float64, error) {
	program, args, err := s.baselineArgs(name)
	if err != nil {
		return 0, err
	}
	out, err := s.box.Command(program, args...).Output()
	if err != nil {
		return 0, fmt.Errorf("the baseline %s: %w", name, err)
	}
	return strconv.ParseFloat(strings.TrimSpace(string(out)), 64)
}

func (s *stage) withFloor(ctx context.Context, use func() error) error {
	program, args, err := s.baselineArgs("floor")
	if err != nil {
		return err
	}
	floor, err := s.box.Run("floor", s.box.Command(program, args...))
	if err != nil {
		return err
	}
	defer floor.Kill()
	if err := await(ctx, floor, func(context.Context) error {
		if !strings.Contains(floor.Output(), readyLine) {
			return errors.New("it is connecting")
		}
		return nil
	}); err != nil {
		return err
	}
	return use()
}
