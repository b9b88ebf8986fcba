// Package sandbox runs Kubernetes clusters, or a whole MultiKueue fleet, on loopback.
//
// Every controller is an unmodified upstream build; kwok stands in for the kubelets. The demo and the
// integration tests share this package.
package sandbox

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"runhub.dev/runhub/tools/internal/link"
	"runhub.dev/runhub/tools/internal/pki"
	"runhub.dev/runhub/tools/internal/process"
	"runhub.dev/runhub/tools/internal/toolchain"
)

// startTimeout bounds one start-up, after the programs are installed. It allows for a small
// machine that is busy compiling.
const startTimeout = 5 * time.Minute

type (
	// Process is a program that runs in a sandbox.
	Process = process.Process
	// Link is one client's connection to one cluster. It can be cut, hung and restored.
	Link = link.Link
)

// Options configure a Sandbox.
type Options struct {
	// Dir receives kubeconfigs, logs and data.
	Dir string
	// Progress receives a line for each slow step. Nil discards them.
	Progress io.Writer
	// Benchmark, if set, keeps the servers' own work from disturbing a measurement.
	Benchmark *Benchmark
}

// Sandbox owns one etcd, the clusters stored in it, and every process around them. None of the
// processes outlives the caller, however that ends.
type Sandbox struct {
	dir       string
	progress  io.Writer
	installer *toolchain.Installer
	tools     tools
	pki       pki.Bundle
	group     *process.Group
	ports     *process.Ports
	benchmark *Benchmark
	etcdURL   string

	mu       sync.Mutex
	links    map[linkEnds]*Link
	kubelets []*http.Server
}

type linkEnds struct{ client, cluster string }

// New installs what is missing and starts a sandbox with no clusters. Call Stop when done.
func New(ctx context.Context, options Options) (*Sandbox, error) {
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	installer, err := toolchain.FromEnvironment(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{
		dir:       dir,
		benchmark: options.Benchmark,
		progress:  options.Progress,
		installer: installer,
		ports:     process.NewPorts(filepath.Join(installer.CacheDir, "ports")),
		links:     map[linkEnds]*Link{},
	}
	if s.tools, err = install(ctx, installer); err != nil {
		return nil, err
	}
	if err := os.RemoveAll(s.path("state")); err != nil { // It is of an earlier sandbox's manager.
		return nil, err
	}
	if s.pki, err = pki.New(); err != nil {
		return nil, err
	}
	if err := s.pki.Write(s.path("pki")); err != nil {
		return nil, err
	}
	if s.group, err = process.NewGroup(s.path("logs")); err != nil {
		return nil, err
	}
	if err := s.startEtcd(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return s, nil
}

// Stop ends every process and link, and drops the clusters' data. The logs stay.
func (s *Sandbox) Stop() {
	s.group.Stop()
	s.ports.Release()
	_ = os.RemoveAll(s.etcdDir())
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.links {
		l.Close()
	}
	for _, kubelet := range s.kubelets {
		_ = kubelet.Close()
	}
}

// EtcdURL returns the address of the etcd in which each cluster has its name as a prefix.
func (s *Sandbox) EtcdURL() string { return s.etcdURL }

// Kubectl returns the path of the sandbox's kubectl.
func (s *Sandbox) Kubectl() string { return filepath.Join(s.tools.kubernetes, "kubectl") }

// Command prepares a program to run with an empty home and none of the caller's environment, so
// that it finds neither the user's credentials nor a proxy. What its detectors find is in Alarms.
func (s *Sandbox) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = append(s.detectors(program), "PATH="+os.Getenv("PATH"), "HOME="+s.path("home"))
	return cmd
}

// Run starts a Command that ends with the sandbox. Its output goes to logs/NAME.log.
func (s *Sandbox) Run(name string, cmd *exec.Cmd) (*Process, error) {
	return s.group.Start(name, cmd)
}

// FreeAddress reserves a loopback address for a program to bind.
func (s *Sandbox) FreeAddress() (string, error) {
	ports, err := s.ports.Reserve(1)
	if err != nil {
		return "", err
	}
	return process.Loopback(ports[0]), nil
}

func (s *Sandbox) startEtcd(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	ports, err := s.ports.Reserve(2)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(s.etcdDir()); err != nil { // What a killed sandbox left.
		return err
	}
	s.etcdURL = "http://" + process.Loopback(ports[0])
	peerURL := "http://" + process.Loopback(ports[1])
	etcd, err := s.Run("etcd", s.benchmark.tune("etcd", s.Command(s.tools.etcd, "--enable-pprof",
		"--data-dir="+s.etcdDir(), "--unsafe-no-fsync", "--quota-backend-bytes=8589934592", "--log-level=warn",
		"--listen-client-urls="+s.etcdURL, "--advertise-client-urls="+s.etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL)))
	if err != nil {
		return err
	}
	return etcd.Await(ctx, answersOK(http.DefaultClient, s.etcdURL+"/health"))
}

func (s *Sandbox) path(parts ...string) string {
	return filepath.Join(append([]string{s.dir}, parts...)...)
}

// writeFile replaces a file in one step, since a running program may be reading it.
func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func answersOK(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fmt.Errorf("%s: %s", url, response.Status)
		}
		return nil
	}
}
