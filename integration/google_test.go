package integration

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator/gke"
	"runhub.dev/runhub/tools/sandbox"
)

// googleSuite has the hub find and reach its clusters through an emulated Google, as a service account
// that the shipped roles are bound to.
func googleSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	must(t, r.Manager.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: sandbox.KueueNamespace}}))
	must(t, r.Manager.InstallClusterProfileAPI(t.Context()))
	must(t, r.Manager.Install(runhub, "manager", "--subject", gke.Account, "--kueue-secret", "by-secret", "--kueue-secret", "other-ca"))
	for _, worker := range r.Workers {
		must(t, worker.Install(runhub, "worker", "--subject", gke.Account))
	}
	t.Run("namesakes over DNS and a public IP", func(t *testing.T) { r.behindGoogle(t, gke.DNSEndpoint).namesakes(t) })
	t.Run("a private IP and the gateway", func(t *testing.T) { r.behindGoogle(t, gke.PrivateIP).privateIPAndGateway(t) })
	t.Run("tokens expire", func(t *testing.T) { r.behindGoogle(t, gke.PublicIP).tokensExpire(t) })
	t.Run("routes fail", func(t *testing.T) { r.behindGoogle(t, gke.DNSEndpoint).routesFail(t) })
	t.Run("the gateway has a budget", func(t *testing.T) { r.behindGoogle(t, gke.DNSEndpoint).gatewayBudget(t) })
	t.Run("inventory", func(t *testing.T) { r.behindGoogle(t, gke.DNSEndpoint).inventory(t) })
	t.Run("access providers", func(t *testing.T) { r.behindGoogle(t, gke.DNSEndpoint).accessProviders(t) })
}

// recordsOver checks that a worker's runs are recorded with their IDs, over that route and no other.
func (g *googleRig) recordsOver(t *testing.T, w gkeWorker, route gke.Route) {
	t.Helper()
	awaitRoute(t, g, w.as.Name, route)
	g.awaitIdentity(t, w, "Labels")
	s := g.submit(t, g.newNamespace(t), "train")
	only := s.dispatch(w.as)
	s.complete(only)
	s.await(phase(v1alpha1.PhaseSucceeded), attempts(only), canonical(only))
	for used := range w.Traffic().Requests {
		must(t, equal("a route that was used for "+w.as.Name, used, route))
	}
}

func (g *googleRig) namesakes(t *testing.T) {
	east := g.addWorker(t, g.a, "worker-east", "ml/us-east4/trainer", gke.DNSEndpoint, gke.PublicIP)
	west := g.addWorker(t, g.b, "worker-west", "ml/europe-west4-b/trainer", gke.PublicIP)
	g.start(t, googleHub{google: []string{"projects: [ml]"}})
	g.recordsOver(t, east, gke.DNSEndpoint)
	g.recordsOver(t, west, gke.PublicIP)
}

// The first worker's DNS endpoint is not among the configured routes. The second's own project is
// not listed, so only its membership leads to it.
func (g *googleRig) privateIPAndGateway(t *testing.T) {
	private := g.addWorker(t, g.a, "worker-private", "ml/us-east4/private", gke.DNSEndpoint, gke.PrivateIP)
	remote := g.addWorker(t, g.b, "worker-remote", "partner/asia-east1/remote", gke.ConnectGateway)
	g.start(t, googleHub{
		google: []string{"projects: [ml]", "fleetProjects: [partner-fleet]", "routes: [PublicIP, PrivateIP, ConnectGateway]"},
		// Nothing hangs here, and the doctor probes only once.
		rest: fmt.Sprintf("connections: {probeInterval: 1s, probeTimeout: %s}\n", patience),
	})
	g.recordsOver(t, private, gke.PrivateIP)
	g.recordsOver(t, remote, gke.ConnectGateway)
	wantText(t, output(t, g.command("doctor")), private.as.Name, string(gke.PrivateIP), remote.as.Name, string(gke.ConnectGateway), "No check failed")
}
