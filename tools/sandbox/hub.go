package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"runhub.dev/runhub/config"
)

// The ServiceAccount that `runhub install` makes for the hub, on the manager and on each worker.
const (
	HubNamespace      = "runhub-system"
	HubServiceAccount = "runhub-hub"
)

// Install runs `runhub install` with the given arguments against the cluster.
func (c *Cluster) Install(runhub string, args ...string) error {
	args = append([]string{"install", "--kubeconfig=" + c.Kubeconfig}, args...)
	if out, err := c.sandbox.Command(runhub, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("runhub install on %s: %w: %s", c.Name, err, out)
	}
	return nil
}

// Install runs `runhub install` against every cluster of the fleet.
func (f *Fleet) Install(runhub string) error {
	for _, worker := range f.Workers {
		if err := worker.Install(runhub, "worker"); err != nil {
			return err
		}
	}
	return f.Manager.Install(runhub, "manager")
}

// HubOptions describe one hub process.
type HubOptions struct {
	// Name names its log, its folder and its links. The default is HubClient.
	Name string
	// Binary is the path of runhub.
	Binary string
	// Config is YAML to add to its configuration file, which has the keys manager and workers.
	Config string
	// Args are further flags.
	Args []string
	// Env are further environment variables.
	Env []string
}

// Hub is a running `runhub hub`.
type Hub struct {
	*Process
	// ConfigFile is the path of its configuration.
	ConfigFile string
	// StateDir holds its history. A later hub of the same name has the same.
	StateDir string
	// MetricsAddress and HealthAddress are where it listens.
	MetricsAddress, HealthAddress string
}

// StartHub runs a hub for an installed fleet, under the shipped RBAC, and waits until it is ready.
func (f *Fleet) StartHub(ctx context.Context, options HubOptions) (*Hub, error) {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if options.Name == "" {
		options.Name = HubClient
	}
	s := f.Manager.sandbox
	hub := &Hub{StateDir: f.StateDir(options.Name)}
	var err error
	if hub.ConfigFile, err = f.WriteHubConfig(ctx, options); err != nil {
		return nil, err
	}
	if hub.MetricsAddress, err = s.FreeAddress(); err != nil {
		return nil, err
	}
	if hub.HealthAddress, err = s.FreeAddress(); err != nil {
		return nil, err
	}
	cmd := s.Command(options.Binary, append([]string{
		"hub", "--config=" + hub.ConfigFile, "--state-dir=" + hub.StateDir,
		"--metrics-bind-address=" + hub.MetricsAddress, "--health-probe-bind-address=" + hub.HealthAddress,
	}, options.Args...)...)
	cmd.Env = append(cmd.Env, options.Env...)
	if hub.Process, err = s.Run(options.Name, cmd); err != nil {
		return nil, err
	}
	if err := hub.Await(ctx, answersOK(http.DefaultClient, "http://"+hub.HealthAddress+"/readyz")); err != nil {
		hub.Kill()
		return nil, err
	}
	return hub, nil
}

// StateDir returns the state folder of the hub of that name or, without a name, the folder of all those.
func (f *Fleet) StateDir(hub string) string { return f.Manager.sandbox.path("state", hub) }

// RecordSubmitters puts the shipped admission policy in force, as `runhub install manager --record-submitter` does.
func (f *Fleet) RecordSubmitters(ctx context.Context) error {
	manifests, err := config.FS.ReadFile("admission/submitter.yaml")
	if err != nil {
		return err
	}
	for document := range strings.SplitSeq(string(manifests), "\n---\n") {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(document), object); err != nil {
			return err
		}
		object.SetAPIVersion("admissionregistration.k8s.io/v1beta1")
		object.SetLabels(map[string]string{"app.kubernetes.io/part-of": "runhub"})
		if err := f.Manager.create(ctx, object); err != nil {
			return err
		}
	}
	return nil
}

// WriteHubConfig writes a hub's configuration file, with a kubeconfig for each cluster beside it,
// and returns its path.
func (f *Fleet) WriteHubConfig(ctx context.Context, options HubOptions) (string, error) {
	s := f.Manager.sandbox
	for _, c := range f.Clusters() {
		kubeconfig, err := c.ServiceAccountKubeconfig(ctx, options.Name, HubNamespace, HubServiceAccount)
		if err != nil {
			return "", err
		}
		if err := writeFile(s.path(options.Name, c.Name+".kubeconfig"), kubeconfig); err != nil {
			return "", err
		}
	}
	var config strings.Builder
	id := f.Manager.Identity
	fmt.Fprintf(&config, "apiVersion: runhub.dev/v1alpha1\nkind: HubConfig\nmanager:\n  kubeconfig: %s.kubeconfig\n", f.Manager.Name)
	fmt.Fprintf(&config, "  identity: {project: %s, location: %s, name: %s}\nworkers:\n", id.Project, id.Location, id.Name)
	for _, worker := range f.Workers {
		fmt.Fprintf(&config, "- {name: %[1]s, kubeconfig: %[1]s.kubeconfig}\n", worker.Name)
	}
	path := s.path(options.Name, "hub.yaml")
	return path, writeFile(path, []byte(config.String()+options.Config))
}
