package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
	"runhub.dev/runhub/tools/sandbox"
)

// serve is the background process. It owns the fleet, and reports progress on its standard output,
// which it closes once the fleet is ready.
func (s session) serve(ctx context.Context) (err error) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // Clean up even if nobody reads the progress.
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		if word, _ := io.ReadAll(os.Stdin); len(word) == 0 {
			stop()
		}
	}()
	defer func() {
		if err != nil && ctx.Err() == nil {
			fmt.Println(err)
		}
	}()

	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	lock := s.ownership()
	if locked, err := lock.TryLock(); err != nil {
		return err
	} else if !locked {
		return fmt.Errorf("another sandbox is starting in %s; wait for it", s.dir)
	}
	defer lock.Close()
	_ = os.Remove(s.controlFile()) // What a killed process left.

	box, err := sandbox.New(ctx, sandbox.Options{Dir: s.dir, Progress: os.Stdout})
	if err != nil {
		return err
	}
	defer box.Stop()
	start := box.StartFleet
	if s.trainer {
		start = box.StartFleetWithTrainer
	}
	fleet, err := start(ctx)
	if err != nil {
		return err
	}
	if err := fleet.RecordSubmitters(ctx); err != nil {
		return err
	}
	if err := s.writeEnv(box.Kubectl()); err != nil {
		return err
	}
	cloud, err := emulator.Start(emulator.Behaviour{})
	if err != nil {
		return err
	}
	defer cloud.Close()
	return s.takeCommands(ctx, &controller{fleet: fleet, cloud: cloud, stop: stop, token: rand.Text()}, box.Kubectl())
}

func (s session) takeCommands(ctx context.Context, handler *controller, kubectl string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	go func() { _ = server.Serve(listener) }()

	content, err := json.Marshal(control{URL: "http://" + listener.Addr().String(), Token: handler.token, Kubectl: kubectl, Cloud: handler.cloud.Endpoint()})
	if err != nil {
		return err
	}
	defer os.Remove(s.controlFile())
	if err := errors.Join(os.WriteFile(s.controlFile(), content, 0o600), os.Stdout.Close()); err != nil {
		return err
	}
	<-ctx.Done()
	return server.Shutdown(context.WithoutCancel(ctx))
}

// controller carries out the commands of the session's clients, one at a time.
type controller struct {
	fleet *sandbox.Fleet
	cloud *emulator.Server
	stop  func()
	token string

	mu      sync.Mutex
	daemons []*sandbox.Process
}

func (c *controller) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte(c.token)) != 1 {
		http.Error(w, "wrong token", http.StatusUnauthorized)
		return
	}
	var err error
	switch r.URL.Path {
	case "/ping":
	case "/down":
		c.stop()
	case "/link":
		err = c.setLink(r.FormValue("action"), r.FormValue("client"), r.FormValue("cluster"))
	case "/stage":
		err = c.stage(r.Context(), v1alpha1.Cause(r.FormValue("cause")), r.FormValue("job"))
	case "/cloud":
		err = json.NewEncoder(w).Encode(c.cloud.Runs())
	case "/hub":
		err = c.restartDaemons(r.Context(), r.FormValue("binary"))
	default:
		err = errors.New("the running sandbox is from another version; stop it with `make sandbox-down`")
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

func (c *controller) setLink(action, client, cluster string) error {
	clusters := c.fleet.Clusters()
	if client == sandbox.KueueClient {
		clusters = c.fleet.Workers
	} else if client != sandbox.HubClient {
		return fmt.Errorf("unknown client %q; use hub or kueue", client)
	}
	i := slices.IndexFunc(clusters, func(c *sandbox.Cluster) bool { return c.Name == cluster })
	if i < 0 {
		return fmt.Errorf("%s has no link to %q; use worker-a or worker-b, or manager for the hub", client, cluster)
	}
	link, err := clusters[i].Link(client)
	if err != nil {
		return err
	}
	act := map[string]func(){"cut": link.Cut, "hang": link.Hang, "restore": link.Restore}[action]
	if act == nil {
		return fmt.Errorf("unknown action %q; use cut, hang or restore", action)
	}
	act()
	return nil
}

func (c *controller) stage(ctx context.Context, cause v1alpha1.Cause, job string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	namespace, name, err := cache.SplitMetaNamespaceKey(job)
	if err != nil {
		return err
	}
	return c.fleet.Stage(ctx, cause, types.NamespacedName{Namespace: cmp.Or(namespace, metav1.NamespaceDefault), Name: name})
}

// restartDaemons runs the hub, and on each worker the spoke that lies beside its binary.
func (c *controller) restartDaemons(ctx context.Context, binary string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, daemon := range c.daemons {
		_ = daemon.Terminate(ctx) // How the old one ended does not matter.
	}
	c.daemons = nil
	if err := c.fleet.Install(binary); err != nil {
		return err
	}
	for _, worker := range c.fleet.Workers {
		spoke, err := worker.StartSpoke(ctx, binary+"-spoke")
		if err != nil {
			return err
		}
		c.daemons = append(c.daemons, spoke.Process)
	}
	hub, err := c.fleet.StartHub(ctx, sandbox.HubOptions{Binary: binary, Config: fmt.Sprintf(
		"export: {mode: Create, since: 2000-01-01, allowedProjects: [%s, %s], endpoint: %q}\n"+
			"teamLabels: [team]\nprices: {currency: USD, accelerators: {%s: 11.06}}\n",
		c.fleet.Workers[0].Identity.Project, c.fleet.Workers[1].Identity.Project, c.cloud.Endpoint(), sandbox.GPUModel)})
	if err == nil {
		c.daemons = append(c.daemons, hub.Process)
	}
	return err
}
