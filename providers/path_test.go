package providers

import (
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/internal/lag"
	"runhub.dev/runhub/providers/internal/connect"
)

func TestAWorkerIsNamedAfterTheClusterThatIsConnected(t *testing.T) {
	listed := newTestGoogle(t)
	listed.inventory.Refresh(t.Context())
	secret := types.NamespacedName{Namespace: "kueue", Name: "a"}
	usable := secretFor("https://elsewhere.example")

	type setUp struct {
		member  Member
		manager client.Reader
	}
	for name, tc := range map[string]struct {
		before, after setUp
		want          string
	}{
		"relabelled as a cluster that is not up": {
			setUp{Member{Labels: labelled("p", "open")}, nil}, setUp{Member{Labels: labelled("p", "new")}, nil}, "open"},
		"a refused Secret for another cluster": {
			setUp{Member{Secret: secret}, usable}, setUp{Member{Secret: secret}, gcloudSecretFor("https://closed.gke.goog")}, "n"},
		"a usable Secret for another cluster": {
			setUp{Member{Secret: secret}, usable}, setUp{Member{Secret: secret}, secretFor("https://closed.gke.goog")}, "closed"},
		"labelled while its Secret is broken": {
			setUp{Member{Secret: secret}, usable}, setUp{Member{Secret: secret, Labels: labelled("q", "c")}, secretReader{}}, "c"},
		"unlabelled while its Secret is broken": {
			setUp{Member{Secret: secret, Labels: labelled("q", "c")}, usable}, setUp{Member{Secret: secret}, secretReader{}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFleet(t, testOptions())
			p.google = listed
			s := p.newSupervisor(newWorker(tc.before.member, p.newLink(), func() {}), nil)
			s.resolver.credentials.manager = tc.before.manager
			if trouble := s.refreshPaths(t.Context(), tc.before.member); trouble != nil {
				t.Fatal(trouble)
			}
			s.resolver.credentials.manager = tc.after.manager
			s.refreshPaths(t.Context(), tc.after.member)
			if got := s.status.Identification.Identity.Name; got != tc.want {
				t.Errorf("the worker is %q, want %q", got, tc.want)
			}
		})
	}
}

func TestOnlyAnotherClusterTakesANewConnection(t *testing.T) {
	via := func(route Route, cluster string) path {
		return path{route: route, cluster: cluster, config: &rest.Config{Host: "https://" + string(route) + ".invalid"}}
	}
	for name, tc := range map[string]struct {
		next     path
		wantKept bool
	}{
		"another route":       {via(RoutePublicIP, "first"), true},
		"a recreated cluster": {via(RouteDNSEndpoint, "second"), false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFleet(t, testOptions()).newSupervisor(newWorker(Member{}, lag.NewLink(clock.RealClock{}, time.Second), func() {}), nil)
			if err := s.take(via(RouteDNSEndpoint, "first")); err != nil {
				t.Fatal(err)
			}
			before := s.connection
			if err := s.take(tc.next); err != nil || (s.connection == before) != tc.wantKept {
				t.Errorf("the connection is kept: %t, want %t; error: %v", s.connection == before, tc.wantKept, err)
			}
		})
	}
}

func TestKueuesCredentialsNeedABindingOfTheirOwn(t *testing.T) {
	got := explain(&connect.Failure{Cause: connect.Forbidden}, "jobs", RouteKueueSecret).message
	if !strings.Contains(got, "--add-subject") {
		t.Errorf("the fix binds only the hub's own ServiceAccount: %s", got)
	}
}
