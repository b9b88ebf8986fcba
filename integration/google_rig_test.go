package integration

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/emulator/gke"
	"runhub.dev/runhub/tools/sandbox"
)

// googleRig is a rig with no members yet, behind an emulated Google of one scenario's own.
type googleRig struct {
	*rig
	google  *gke.Server
	manager *gke.Cluster
	// dir holds the hub's configuration, and the files that it names.
	dir string
	// tripwire fails the test if anything contacts it. It stands for the metadata server.
	tripwire *httptest.Server
}

// behindGoogle clears the rig, and makes the manager a GKE cluster with that one endpoint.
func (r *rig) behindGoogle(t *testing.T, managerEndpoint gke.Route) *googleRig {
	t.Helper()
	r.clear(t)
	must(t, r.Manager.Client.DeleteAllOf(t.Context(), &kueue.MultiKueueCluster{}))
	must(t, r.Manager.Client.DeleteAllOf(t.Context(), &v1alpha1.WorkerCluster{}))
	g := &googleRig{rig: r, dir: t.TempDir()}
	g.tripwire = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		t.Errorf("the hub looked for default credentials, or used a forbidden proxy: %s %s", request.Method, request.URL)
	}))
	t.Cleanup(g.tripwire.Close)
	var err error
	g.google, err = gke.Start(g.dir)
	must(t, err)
	t.Cleanup(g.google.Close)
	g.manager = g.emulate(t, r.Manager, gke.Spec{Endpoints: []gke.Route{managerEndpoint}})
	return g
}

func (g *googleRig) emulate(t *testing.T, c *sandbox.Cluster, spec gke.Spec) *gke.Cluster {
	t.Helper()
	admin, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	must(t, err)
	spec.Name, spec.Backend = gke.Name(c.Identity), admin
	cluster, err := g.google.AddCluster(spec)
	must(t, err)
	return cluster
}

// gkeWorker is a GKE cluster, and one of the rig's API servers under that cluster's name.
type gkeWorker struct {
	*gke.Cluster
	as *sandbox.Cluster
}

// addCluster creates a GKE cluster, "PROJECT/LOCATION/NAME", with those routes. With the gateway
// among them it joins the fleet of PROJECT-fleet, under another name.
//
// Several can stand in front of one API server, so long as no JobSet is dispatched to it.
func (g *googleRig) addCluster(t *testing.T, backend *sandbox.Cluster, member, name string, routes ...gke.Route) gkeWorker {
	t.Helper()
	as, parts := *backend, strings.Split(name, "/")
	as.Name, as.Identity = member, v1alpha1.ClusterIdentity{Project: parts[0], Location: parts[1], Name: parts[2]}
	var spec gke.Spec
	for _, route := range routes {
		if route == gke.ConnectGateway {
			spec.Membership = gke.Name{Project: parts[0] + "-fleet", Location: parts[1], Name: "member-" + parts[2]}
		} else {
			spec.Endpoints = append(spec.Endpoints, route)
		}
	}
	w := gkeWorker{g.emulate(t, &as, spec), &as}
	t.Cleanup(func() { must(t, equal("requests to "+member+" that were not GET", w.Traffic().Writes, 0)) })
	return w
}

// addWorker also creates a MultiKueueCluster that names the cluster in its labels.
func (g *googleRig) addWorker(t *testing.T, backend *sandbox.Cluster, member, name string, routes ...gke.Route) gkeWorker {
	t.Helper()
	w := g.addCluster(t, backend, member, name, routes...)
	g.addMember(t, member, w.as.IdentityLabels())
	return w
}

func (w gkeWorker) lists() int { return w.Traffic().Lists["jobsets"] }

// awaitResumed does something that breaks the JobSet watch, and waits until that resumes on a route.
func (w gkeWorker) awaitResumed(t *testing.T, route gke.Route, after func()) {
	t.Helper()
	before := w.Traffic()
	after()
	eventually(t, func() error {
		now := w.Traffic()
		must(t, equal("lists of JobSets", now.Lists["jobsets"], before.Lists["jobsets"]))
		return equal("the watch has resumed on "+string(route), now.Resumes["jobsets"][route] > before.Resumes["jobsets"][route], true)
	})
}

// googleHub is what a scenario adds to the configuration.
type googleHub struct {
	// google are lines under that key, and rest is YAML for the top level.
	google []string
	rest   string
	args   []string
}

// command prepares a runhub command that has the configuration, and neither a kubeconfig nor gcloud's files.
func (g *googleRig) command(args ...string) *exec.Cmd {
	cmd := g.box.Command(runhub, append(args, "--config="+filepath.Join(g.dir, "hub.yaml"))...)
	cmd.Env = append(cmd.Env, "SSL_CERT_FILE="+g.google.RootsFile, "GCE_METADATA_HOST="+g.tripwire.Listener.Addr().String())
	return cmd
}

// start runs a hub until the test ends. By then it must have shown no token to anyone.
func (g *googleRig) start(t *testing.T, options googleHub) *sandbox.Process {
	t.Helper()
	id := g.Manager.Identity
	config := fmt.Sprintf(`apiVersion: runhub.dev/v1alpha1
kind: HubConfig
manager:
  gke: {project: %s, location: %s, name: %s}
google:
  credentialsFile: %s
  refreshInterval: 1s
  endpoints: {container: %[5]q, fleet: %[5]q, resourceManager: %[5]q, gateway: %[6]q}
`, id.Project, id.Location, id.Name, filepath.Base(g.google.KeyFile), g.google.APIURL, g.google.GatewayURL)
	config += "  " + strings.Join(options.google, "\n  ") + "\n"
	if !strings.Contains(options.rest, "connections:") {
		config += briskProbes
	}
	must(t, os.WriteFile(filepath.Join(g.dir, "hub.yaml"), []byte(config+options.rest), 0o600))

	name := "hub-" + filepath.Base(t.Name())
	hub, err := g.box.Run(name, g.command(append([]string{"hub", "--metrics-bind-address=0", "--health-probe-bind-address=0"}, options.args...)...))
	must(t, err)
	supervise(t, hub)
	t.Cleanup(func() {
		shown := hub.Output() + g.kubectl(t, g.Manager, "get", "workerclusters,mlruns,events", "-A", "-o", "yaml")
		for line := range strings.Lines(shown) {
			if strings.Contains(line, gke.TokenPrefix) || strings.Contains(line, "PRIVATE KEY") || strings.Contains(line, "eyJhbGci") {
				t.Fatalf("the hub showed a credential: %s", line)
			}
		}
	})

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, hub.Await(ctx, func(context.Context) error {
		return equal("the hub has written to the manager", g.manager.Traffic().Writes > 0, true)
	}))
	return hub
}

// awaitRoute waits until a member is connected over a route.
func awaitRoute[R gke.Route | providers.Route](t *testing.T, g *googleRig, member string, route R) {
	t.Helper()
	eventually(t, func() error {
		var worker v1alpha1.WorkerCluster
		if err := g.Manager.Client.Get(t.Context(), client.ObjectKey{Name: member}, &worker); err != nil {
			return err
		}
		if worker.Status.Route != string(route) || !meta.IsStatusConditionTrue(worker.Status.Conditions, v1alpha1.ConditionConnected) {
			return fmt.Errorf("WorkerCluster %s has %+v, want it connected over %s", member, worker.Status, route)
		}
		return nil
	})
}

// awaitIdentity waits until a worker is identified from a source, and checks that it is as itself.
func (g *googleRig) awaitIdentity(t *testing.T, w gkeWorker, source string) {
	t.Helper()
	g.awaitWorker(t, w.as.Name, v1alpha1.ConditionIdentified, source)
	var worker v1alpha1.WorkerCluster
	must(t, g.Manager.Client.Get(t.Context(), client.ObjectKey{Name: w.as.Name}, &worker))
	must(t, equal("the identity of "+w.as.Name, worker.Status.Identity, w.as.Identity))
}

// awaitListings waits until the hub has begun two listings of a project, and so is done with one.
func (g *googleRig) awaitListings(t *testing.T, project string) {
	t.Helper()
	before := g.google.Listings(project)
	eventually(t, func() error {
		return equal(project+" was listed twice more", g.google.Listings(project) >= before+2, true)
	})
}

// together runs scenarios in parallel under the test's one hub.
func (*googleRig) together(t *testing.T, scenarios map[string]func(*testing.T)) {
	t.Helper()
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t)
		})
	}
}
