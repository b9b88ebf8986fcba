package hub

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloud.google.com/go/auth"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/googleauth"
	"runhub.dev/runhub/hub/internal/mldiag"
)

func TestCloudOptionsGiveLoopbackNoCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the request has a token")
		}
		fmt.Fprint(w, `{"name":"run"}`)
	}))
	defer server.Close()
	optionsFor := func(t *testing.T, endpoint string) mldiag.Options {
		options := cloudOptions(&Config{Export: config.Export{Endpoint: endpoint, ImpersonateServiceAccount: "a@p.iam.gserviceaccount.com"}},
			func([]string) (*auth.Credentials, error) {
				t.Error("credentials were asked for")
				return &auth.Credentials{}, nil
			})
		if options.Credentials != nil || options.Impersonate != "" {
			t.Fatalf("got %+v, want no credentials", options)
		}
		return options
	}
	for name, endpoint := range map[string]string{"by name": "http://localhost", "IPv6": "http://[::1]", "with TLS": "https://127.0.0.1"} {
		t.Run(name, func(t *testing.T) { optionsFor(t, endpoint) })
	}

	options := optionsFor(t, server.URL)
	options.Clock, options.Transport = clock.RealClock{}, server.Client().Transport
	if _, err := mldiag.New(options).Get(t.Context(), mldiag.Name{ID: "run"}); err != nil {
		t.Error(err)
	}
}

func TestCloudOptionsAskLazilyElsewhere(t *testing.T) {
	settings := &Config{Export: config.Export{Endpoint: "https://api.example", ImpersonateServiceAccount: "a@p.iam.gserviceaccount.com"}}
	var asked string
	options := cloudOptions(settings, func(scopes []string) (*auth.Credentials, error) {
		asked = strings.Join(scopes, " ")
		return &auth.Credentials{}, nil
	})
	if asked != "" || options.Impersonate != settings.Export.ImpersonateServiceAccount {
		t.Fatalf("asked for %q at once, and got %+v", asked, options)
	}
	if _, err := options.Credentials(); err != nil || asked != googleauth.CloudScope {
		t.Errorf("asked for %q, and got %v", asked, err)
	}
	if _, err := cloudOptions(settings, nil).Credentials(); err == nil {
		t.Error("found credentials without a source")
	}
}
