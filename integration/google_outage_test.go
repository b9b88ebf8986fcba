package integration

import (
	"fmt"
	"testing"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator/gke"
)

// tokensExpire runs at the log level at which client-go prints requests.
func (g *googleRig) tokensExpire(t *testing.T) {
	g.google.SetTokenLifetime(3 * time.Second)
	w := g.addWorker(t, g.a, "worker-a", "ml/us-east4/gke-a", gke.DNSEndpoint)
	g.start(t, googleHub{google: []string{"projects: [ml]"}, args: []string{"-v=9"}})
	awaitRoute(t, g, w.as.Name, gke.DNSEndpoint)
	lists := w.lists()

	newest := g.google.IssueToken()
	eventually(t, func() error { return equal("a token from before is accepted", g.google.Accepts(newest), false) })
	// A token is checked only when a watch opens.
	w.awaitResumed(t, gke.DNSEndpoint, func() {
		w.Cut(gke.DNSEndpoint)
		w.Restore(gke.DNSEndpoint)
	})
	g.barrier(t, w.as)
	g.awaitListings(t, "ml")
	must(t, equal("lists of JobSets", w.lists(), lists))
}

func (g *googleRig) routesFail(t *testing.T) {
	a := g.addCluster(t, g.a, "worker-a", "ml/us-east4/gke-a", gke.DNSEndpoint, gke.PublicIP, gke.ConnectGateway)
	b := g.addCluster(t, g.b, "worker-b", "ml/europe-west4/gke-b", gke.ConnectGateway)
	g.start(t, googleHub{google: []string{"projects: [ml]", "fleetProjects: [ml-fleet]"}})
	// With both listings in, a route changes only when a scenario says so.
	g.awaitListings(t, "ml")
	g.awaitListings(t, "ml-fleet")
	g.together(t, map[string]func(*testing.T){
		"the hub falls back, and returns": func(t *testing.T) { g.fallsBackAndReturns(t, a) },
		"the gateway answers 404":         func(t *testing.T) { g.gatewayAnswers404(t, b) },
	})
}

func (g *googleRig) fallsBackAndReturns(t *testing.T, w gkeWorker) {
	g.addMember(t, w.as.Name, w.as.IdentityLabels())
	awaitRoute(t, g, w.as.Name, gke.DNSEndpoint)
	g.barrier(t, w.as)
	for _, step := range []struct {
		change func()
		want   gke.Route
	}{
		{func() { w.Cut(gke.DNSEndpoint) }, gke.PublicIP},
		{func() { w.Hang(gke.PublicIP) }, gke.PrivateIP},
		{func() { w.Cut(gke.PublicIP, gke.PrivateIP) }, gke.ConnectGateway},
		{func() { w.Restore(gke.DNSEndpoint) }, gke.DNSEndpoint},
	} {
		w.awaitResumed(t, step.want, step.change)
		awaitRoute(t, g, w.as.Name, step.want)
		g.barrier(t, w.as)
	}
}

func (g *googleRig) gatewayAnswers404(t *testing.T, w gkeWorker) {
	g.addMember(t, w.as.Name, w.as.IdentityLabels())
	awaitRoute(t, g, w.as.Name, gke.ConnectGateway)
	namespace := g.newNamespace(t)
	steady, passes := g.submit(t, namespace, "steady"), g.submit(t, namespace, "passes")
	steadyCopy := steady.dispatch(w.as)
	before := steady.await(phase(v1alpha1.PhaseRunning), attempts(steadyCopy))
	g.barrier(t, w.as)

	var passesCopy placed
	w.awaitResumed(t, gke.ConnectGateway, func() {
		w.Cut(gke.ConnectGateway)
		g.awaitWorker(t, w.as.Name, v1alpha1.ConditionConnected, "Unreachable")
		passesCopy = passes.dispatch(w.as)
		passes.complete(passesCopy)
		passes.await(phase(v1alpha1.PhaseSucceeded), inferredOn(w.as))
		w.Restore(gke.ConnectGateway)
	})
	// That copy is gone, so only a watch that resumed can have shown it.
	passes.await(phase(v1alpha1.PhaseSucceeded), attempts(passesCopy), canonical(passesCopy))
	awaitRoute(t, g, w.as.Name, gke.ConnectGateway)
	must(t, equal("resourceVersion of the steady run", steady.await(ends(open)).ResourceVersion, before.ResourceVersion))
}

func (g *googleRig) gatewayBudget(t *testing.T) {
	const perSecond, burst, sample = 10, 20, 40
	var workers []gkeWorker
	for i := range 6 {
		workers = append(workers, g.addWorker(t, g.b, fmt.Sprint("far-", i), fmt.Sprint("far/us-east4/gke-", i), gke.ConnectGateway))
	}
	requests := func() (sum int) {
		for _, w := range workers {
			sum += w.Traffic().Requests[gke.ConnectGateway]
		}
		return sum
	}
	// A slow machine only lowers the count, and lengthens the span.
	withinBudget := func(rate float64, during func()) {
		began, before := time.Now(), requests()
		during()
		sent := requests() - before
		if elapsed := time.Since(began); float64(sent) > burst+rate*elapsed.Seconds() {
			t.Errorf("the gateway got %d requests in %s, at a budget of %v a second", sent, elapsed, rate)
		}
	}
	allConnected := func() {
		for _, w := range workers {
			awaitRoute(t, g, w.as.Name, gke.ConnectGateway)
		}
	}

	withinBudget(perSecond, func() {
		g.start(t, googleHub{
			google: []string{fmt.Sprintf("fleetProjects: [%q]", gke.ProjectNumber("far-fleet")), fmt.Sprint("gatewayRequestsPerMinute: ", 60*perSecond)},
			rest:   "connections: {probeInterval: 100ms}\n",
		})
		allConnected()
	})
	// From here on there are only probes, which get half.
	withinBudget(perSecond/2, func() {
		enough := requests() + sample
		eventually(t, func() error { return equal("the probes go on", requests() >= enough, true) })
	})
	allConnected()
	for _, w := range workers {
		must(t, equal("lists of JobSets on "+w.as.Name, w.lists(), 1))
	}
}
