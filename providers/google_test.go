package providers

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

// loadGKEAt loads a cluster whose public endpoint is a loopback server with this handler.
func loadGKEAt(t *testing.T, handler http.HandlerFunc) (*rest.Config, error) {
	t.Helper()
	cluster := httptest.NewTLSServer(handler)
	t.Cleanup(cluster.Close)
	ca := "-----BEGIN CERTIFICATE-----\n" + base64.StdEncoding.EncodeToString(cluster.Certificate().Raw) + "\n-----END CERTIFICATE-----\n"
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"name": "m", "location": "l", "endpoint": %q, "masterAuth": {"clusterCaCertificate": %q}}`,
			cluster.Listener.Addr(), base64.StdEncoding.EncodeToString([]byte(ca)))
	}))
	t.Cleanup(api.Close)
	options := GoogleOptions{Tokens: tokens{}, Routes: []Route{RoutePublicIP}, Endpoints: GoogleEndpoints{Container: api.URL}}
	return LoadGKE(t.Context(), options, Identity{Project: "p", Location: "l", Name: "m"}, time.Minute)
}

func TestLoadGKEGivesTheFixForTheFailure(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{"access scopes": fakeapi.Refuse(401), "authorized networks": fakeapi.Drop} {
		if _, err := loadGKEAt(t, handler); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestAGoogleTokenFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server was sent %q", r.Header.Get("Authorization"))
	}))
	t.Cleanup(elsewhere.Close)
	config, err := loadGKEAt(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
			return
		}
		fakeapi.Discover()(w, r)
	})
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	if response, err := client.Get(config.Host + "/moved"); err == nil {
		t.Errorf("got %s, want an error", response.Status)
		_ = response.Body.Close()
	}
}
