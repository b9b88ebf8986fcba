package gke

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"cloud.google.com/go/auth"
	"k8s.io/client-go/rest"
)

type fixedToken struct{ quotaProject string }

func (fixedToken) Token(context.Context) (*auth.Token, error) { return &auth.Token{Value: "t"}, nil }

func (f fixedToken) QuotaProjectID(context.Context) (string, error) { return f.quotaProject, nil }

// clientOf returns a client for which one loopback server plays all of Google, and that server's URL.
func clientOf(t *testing.T, credentials Credentials, handler http.HandlerFunc) (*Client, string) {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(credentials, APIs{Container: server.URL, Fleet: server.URL, ResourceManager: server.URL, Gateway: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return client, server.URL
}

func TestQuotaProjectGoesToGooglesAPIs(t *testing.T) {
	type call func(c *Client, server string) (any, error)
	over := func(route Route) call {
		return func(c *Client, server string) (any, error) {
			client, err := rest.HTTPClientFor(c.Config(Endpoint{Route: route, Server: server}))
			if err != nil {
				return nil, err
			}
			response, err := client.Get(server)
			if err != nil {
				return nil, err
			}
			return response.Status, response.Body.Close()
		}
	}
	ctx, billed := t.Context(), []string{"billed"}
	for name, tc := range map[string]struct {
		quotaProject string
		call         call
		want         []string
	}{
		"a cluster":          {"billed", func(c *Client, _ string) (any, error) { return c.Get(ctx, Name{"p", "l", "c"}) }, billed},
		"a project":          {"billed", func(c *Client, _ string) (any, error) { return c.listProject(ctx, "p") }, billed},
		"a project's number": {"billed", func(c *Client, _ string) (any, error) { return c.projectNumber(ctx, "p") }, billed},
		"a fleet":            {"billed", func(c *Client, _ string) (any, error) { return c.listFleet(ctx, "p", "7") }, billed},
		"the gateway":        {"billed", over(ConnectGateway), billed},
		"a DNS endpoint":     {"billed", over(DNSEndpoint), nil},
		"an IP endpoint":     {"billed", over(PublicIP), nil},
		"no quota project":   {"", over(ConnectGateway), nil},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := tc.call(clientOf(t, fixedToken{tc.quotaProject}, func(w http.ResponseWriter, r *http.Request) {
				check(t, tc.want, r.Header.Values("X-Goog-User-Project"))
				check(t, "Bearer t", r.Header.Get("Authorization"))
				fmt.Fprint(w, `{"name": "projects/7"}`)
			}))
			if err != nil {
				t.Error(err)
			}
		})
	}
}

func TestARefusedQuotaProjectHasItsOwnFix(t *testing.T) {
	client, _ := clientOf(t, fixedToken{"billed"}, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error": {"code": 403, "details": [{"reason": "USER_PROJECT_DENIED"}]}}`, http.StatusForbidden)
	})
	if _, err := client.listProject(t.Context(), "p"); err == nil || !strings.Contains(err.Error(), "roles/serviceusage.serviceUsageConsumer") {
		t.Errorf("got %v, want the role for the quota project", err)
	}
}
