package gke_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/auth/credentials"
	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/tools/emulator/gke"
)

// These tests cover what the emulator refuses and counts. The hub's tests would pass if it did neither.

type fixture struct {
	*gke.Server
	cluster *gke.Cluster
	roots   []byte
}

// newFixture has one cluster, whose API server answers with the caller and the path that it sees.
func newFixture(t *testing.T, endpoints ...gke.Route) fixture {
	t.Helper()
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(w, r.Header.Get("Authorization"), r.Header.Get("Impersonate-User"), r.URL.Path)
	}))
	t.Cleanup(backend.Close)
	server, err := gke.Start(t.TempDir())
	must(t, err)
	t.Cleanup(server.Close)
	cluster, err := server.AddCluster(gke.Spec{
		Name: gke.Name{Project: "p", Location: "l", Name: "c"}, Membership: gke.Name{Project: "host", Location: "global", Name: "m"},
		Backend: &rest.Config{Host: backend.URL, BearerToken: "admin"}, Endpoints: endpoints,
	})
	must(t, err)
	roots, err := os.ReadFile(server.RootsFile)
	must(t, err)
	return fixture{server, cluster, roots}
}

func send(t *testing.T, method, url, token string, ca []byte) (code int, body string, err error) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(ca)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return response.StatusCode, string(content), err
}

func TestEachRouteHasItsOwnTrustRoot(t *testing.T) {
	f := newFixture(t, gke.DNSEndpoint, gke.PublicIP)
	for route, ca := range map[gke.Route]struct{ right, wrong []byte }{
		gke.DNSEndpoint: {f.roots, f.cluster.CACert()}, gke.ConnectGateway: {f.roots, f.cluster.CACert()},
		gke.PublicIP: {f.cluster.CACert(), f.roots}, gke.PrivateIP: {f.cluster.CACert(), f.roots},
	} {
		t.Run(string(route), func(t *testing.T) {
			url := f.cluster.URL(route) + "/version"
			_, body, err := send(t, http.MethodGet, url, f.IssueToken(), ca.right)
			must(t, err)
			equal(t, body, "Bearer admin "+gke.Account+" /version\n")
			_, _, err = send(t, http.MethodGet, url, f.IssueToken(), ca.wrong)
			if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); !unknown {
				t.Errorf("with the other CA, got %v", err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	f := newFixture(t)
	good, gateway := f.IssueToken(), f.cluster.URL(gke.ConnectGateway)+"/version"
	f.SetTokenLifetime(-time.Minute)
	f.cluster.Cut(gke.ConnectGateway)
	for name, tc := range map[string]struct {
		url, token string
		want       int
	}{
		"an expired token":               {gateway, f.IssueToken(), http.StatusUnauthorized},
		"a listing with a made-up token": {f.APIURL + "/v1/projects/p/locations/-/clusters", "made-up", http.StatusUnauthorized},
		"an endpoint that is off":        {f.cluster.URL(gke.DNSEndpoint), good, http.StatusForbidden},
		"the gateway by project ID":      {strings.Replace(gateway, gke.ProjectNumber("host"), "host", 1), good, http.StatusForbidden},
		"the gateway with no agent":      {gateway, good, http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			code, _, err := send(t, http.MethodGet, tc.url, tc.token, f.roots)
			must(t, err)
			equal(t, code, tc.want)
		})
	}
}

func TestTokensNeedBothScopes(t *testing.T) {
	const platform, email = "https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"
	f := newFixture(t)
	for scopes, want := range map[string]bool{platform: false, email: false, platform + " " + email: true} {
		account, err := credentials.NewCredentialsFromFile(credentials.ServiceAccount, f.KeyFile, &credentials.DetectOptions{Scopes: strings.Fields(scopes)})
		must(t, err)
		token, err := account.Token(t.Context())
		if got := err == nil && f.Accepts(token.Value); got != want {
			t.Errorf("with %s, got a good token: %t (%v)", scopes, got, err)
		}
	}
}

func TestTrafficTellsListsFromResumedWatches(t *testing.T) {
	f := newFixture(t, gke.DNSEndpoint)
	jobSets := f.cluster.URL(gke.DNSEndpoint) + "/apis/jobset.x-k8s.io/v1alpha2/jobsets?"
	for query, method := range map[string]string{
		"limit=1": http.MethodGet, "limit=500": http.MethodGet, "limit=500&continue=x": http.MethodGet, "": http.MethodDelete,
		"watch=true": http.MethodGet, "watch=true&resourceVersion=7": http.MethodGet,
		"watch=true&resourceVersion=7&sendInitialEvents=true": http.MethodGet,
	} {
		_, _, err := send(t, method, jobSets+query, f.IssueToken(), f.roots)
		must(t, err)
	}
	equal(t, f.cluster.Traffic(), gke.Traffic{
		Requests: map[gke.Route]int{gke.DNSEndpoint: 7}, Writes: 1,
		Lists: map[string]int{"jobsets": 3}, Resumes: map[string]map[gke.Route]int{"jobsets": {gke.DNSEndpoint: 1}},
	})
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
