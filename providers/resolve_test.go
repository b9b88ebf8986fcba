package providers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/auth"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/providers/internal/fakeapi"
	"runhub.dev/runhub/providers/internal/profile"
)

type tokens struct{ err error }

func (t tokens) Token(context.Context) (*auth.Token, error) { return &auth.Token{Value: "t"}, t.err }

func (tokens) QuotaProjectID(context.Context) (string, error) { return "", nil }

type profileReader struct {
	client.Reader
	profile inventory.ClusterProfile
}

func (r profileReader) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	into, ok := object.(runtime.Unstructured)
	if !ok {
		return errors.New("not a ClusterProfile")
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&r.profile)
	into.SetUnstructuredContent(content)
	return err
}

// newTestGoogle can list project p, but not project denied.
func newTestGoogle(t *testing.T) *google {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.URL.Path, "/projects/p/") {
			http.Error(w, "{}", http.StatusForbidden)
			return
		}
		fmt.Fprint(w, `{"clusters": [
			{"name": "open", "location": "l", "fleet": {"membership": "//gkehub.googleapis.com/projects/7/locations/l/memberships/m"},
			 "controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"endpoint": "open.gke.goog", "allowExternalTraffic": true}}},
			{"name": "closed", "location": "l", "controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"endpoint": "closed.gke.goog"}}},
			{"name": "new", "location": "l", "status": "PROVISIONING"}]}`)
	}))
	t.Cleanup(server.Close)
	g, err := newGoogle(Options{Google: &GoogleOptions{
		Tokens: tokens{}, Projects: []string{"p", "denied"}, Routes: []Route{RouteDNSEndpoint},
		RefreshInterval: time.Minute, GatewayRequestsPerMinute: 1, Endpoints: GoogleEndpoints{Container: server.URL},
	}}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func labelled(project, name string) map[string]string {
	return map[string]string{ProjectLabel: project, LocationLabel: "l", ClusterNameLabel: name}
}

func secretFor(server string) client.Reader {
	return secretReader{data: map[string][]byte{"kubeconfig": kubeconfigFor(&rest.Config{Host: server, BearerToken: "t"})}}
}

// gcloudSecretFor returns a Secret that is refused for its exec plugin.
func gcloudSecretFor(server string) client.Reader {
	return secretReader{data: map[string][]byte{"kubeconfig": []byte(strings.Replace(
		string(kubeconfigFor(&rest.Config{Host: server})), `token: ""`, "exec: {command: gke-gcloud-auth-plugin}", 1))}}
}

// newTestFleet has listed fleet 7, while its listing of project slow hangs.
func newTestFleet(t *testing.T) *google {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/memberships") {
			fakeapi.Hang(w, r)
			return
		}
		fmt.Fprint(w, `{"resources": [
			{"name": "projects/7/locations/l/memberships/attached"},
			{"name": "projects/7/locations/l/memberships/a", "endpoint": {"gkeCluster": {"resourceLink": "projects/slow/locations/l/clusters/a"}}},
			{"name": "projects/7/locations/l/memberships/b", "endpoint": {"gkeCluster": {"resourceLink": "projects/q/locations/l/clusters/b"}}}]}`)
	}))
	t.Cleanup(server.Close)
	g, err := newGoogle(Options{Google: &GoogleOptions{
		Tokens: tokens{}, Projects: []string{"slow"}, FleetProjects: []string{"7"}, Routes: []Route{RouteConnectGateway},
		RefreshInterval: time.Minute, GatewayRequestsPerMinute: 1,
		Endpoints: GoogleEndpoints{Container: server.URL, Fleet: server.URL, Gateway: server.URL},
	}}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	go g.inventory.Refresh(t.Context())
	fakeapi.Await(t, "the fleet's listing", func() bool { return !g.view().Awaits("q") })
	return g
}

func TestResolve(t *testing.T) {
	listed, listing, fleetOnly := newTestGoogle(t), newTestGoogle(t), newTestFleet(t)
	listed.inventory.Refresh(t.Context())

	named := types.NamespacedName{Namespace: "kueue", Name: "a"}
	profileWith := func(server string, annotations map[string]string) client.Reader {
		return profileReader{profile: inventory.ClusterProfile{
			ObjectMeta: metav1.ObjectMeta{Annotations: annotations},
			Status:     inventory.ClusterProfileStatus{AccessProviders: []inventory.AccessProvider{{Name: "own", Cluster: clientcmdv1.Cluster{Server: server}}}},
		}}
	}
	file := replaceFile(t, filepath.Join(t.TempDir(), "config"), kubeconfigFor(&rest.Config{Host: "https://open.gke.goog", BearerToken: "t"}))
	const elsewhere = "https://elsewhere.example"
	memberOf := func(id string) client.Reader {
		return profileWith(elsewhere, map[string]string{profile.MembershipAnnotation: "projects/7/locations/l/memberships/" + id})
	}

	for name, tc := range map[string]struct {
		google  *google
		member  Member
		manager client.Reader
		// want is the identity's source and name, then the route or the state.
		want, wantMessage string
	}{
		"labels, and nothing is read":    {listed, Member{Labels: labelled("p", "open"), Secret: named}, nil, "Labels open DNSEndpoint", ""},
		"a file outranks GKE":            {listed, Member{Kubeconfig: file}, nil, "Endpoint open Config", ""},
		"GKE outranks the Secret":        {listed, Member{Secret: named}, secretFor("https://open.gke.goog"), "Endpoint open DNSEndpoint", ""},
		"a refused Secret still locates": {listed, Member{Secret: named}, gcloudSecretFor("https://open.gke.goog"), "Endpoint open DNSEndpoint", ""},
		"no open endpoint":               {listed, Member{Secret: named}, secretFor("https://closed.gke.goog"), "Endpoint closed KueueSecret", ""},
		"not in GKE":                     {listed, Member{Secret: named}, secretFor(elsewhere), "Kubeconfig n KueueSecret", ""},
		"a profile's membership": {listed, Member{Profile: named},
			profileWith(elsewhere, map[string]string{profile.MembershipAnnotation: "projects/7/locations/l/memberships/m"}), "ClusterProfile open DNSEndpoint", ""},
		"a profile's cluster, without Google": {nil, Member{Profile: named},
			profileWith(elsewhere, map[string]string{profile.ClusterNameAnnotation: "projects/q/locations/l/clusters/c"}), "ClusterProfile c ClusterProfile", ""},
		"a project's number is no identity": {nil, Member{Profile: named},
			profileWith(elsewhere, map[string]string{profile.ClusterNameAnnotation: "projects/7/locations/l/clusters/c"}), "  ClusterProfile", ""},
		"a profile's server":       {listed, Member{Profile: named}, profileWith("https://open.gke.goog", nil), "Endpoint open DNSEndpoint", ""},
		"a project not configured": {listed, Member{Labels: labelled("q", "c")}, nil, "Labels c NoCredentials", "Google does not list projects/q/locations/l/clusters/c"},
		"a project that is denied": {listed, Member{Labels: labelled("denied", "c")}, nil, "Labels c NoCredentials", "--role roles/container.clusterViewer"},
		"a cluster being made":     {listed, Member{Labels: labelled("p", "new")}, nil, "Labels new NoCredentials", "as PROVISIONING"},
		"a cluster that is closed": {listed, Member{Labels: labelled("p", "closed")}, nil, "Labels closed NoCredentials", "Allow external traffic"},

		"the Secret waits for its project": {listing, Member{Labels: labelled("p", "open"), Secret: named}, secretFor(elsewhere), "Labels open Connecting", "listing"},
		"but not for another":              {listing, Member{Labels: labelled("q", "c"), Secret: named}, secretFor(elsewhere), "Labels c KueueSecret", ""},
		"a weaker identity waits":          {listing, Member{Kubeconfig: file}, nil, "  Connecting", "listing"},
		"a labelled file does not have to": {listing, Member{Labels: labelled("p", "open"), Kubeconfig: file}, nil, "Labels open Config", ""},

		"the gateway waits for the project":     {fleetOnly, Member{Labels: labelled("slow", "a")}, nil, "Labels a Connecting", "listing"},
		"the gateway waits for no other":        {fleetOnly, Member{Labels: labelled("q", "b")}, nil, "Labels b ConnectGateway", ""},
		"a member without a name":               {fleetOnly, Member{Profile: named}, memberOf("attached"), "  ConnectGateway", ""},
		"labels do not cost it its route":       {fleetOnly, Member{Labels: labelled("q", "c"), Profile: named}, memberOf("attached"), "Labels c ConnectGateway", ""},
		"nor lead to a cluster of another name": {fleetOnly, Member{Labels: labelled("q", "c"), Profile: named}, memberOf("b"), "Labels c ClusterProfile", ""},
		"a sick project hides no advice":        {listed, Member{}, nil, "  NoCredentials", "Label the MultiKueueCluster"},
	} {
		t.Run(name, func(t *testing.T) {
			r := resolver{google: tc.google, credentials: credentials{manager: tc.manager, providers: []profile.Provider{{Name: "own", AllowedHosts: []string{"*"}}}}}
			found := r.resolve(t.Context(), tc.member)
			var outcome, message string
			if found.trouble != nil {
				outcome, message = string(found.trouble.state), found.trouble.message
			} else {
				outcome = string(found.paths[0].route)
			}
			if diff := cmp.Diff(tc.want, fmt.Sprintf("%s %s %s", found.who.Source, found.who.Identity.Name, outcome)); diff != "" || !strings.Contains(message, tc.wantMessage) {
				t.Errorf("(-want +got):\n%s\nThe message is %q, want %q in it", diff, message, tc.wantMessage)
			}
		})
	}
}
