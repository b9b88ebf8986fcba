package connect

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func failureOf(ctx context.Context, c *Connection) *Failure {
	_, failure := c.Probe(ctx)
	return failure
}

func mustConnect(t *testing.T, config *rest.Config) *Connection {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.HangUp)
	return c
}

func TestOnlyPlainGETsReachTheServer(t *testing.T) {
	for name, tc := range map[string]struct {
		method, upgrade string
		wantSent        bool
	}{
		"GET":             {http.MethodGet, "", true},
		"an upgraded GET": {http.MethodGet, "websocket", false},
		"POST":            {http.MethodPost, "", false},
		"PUT":             {http.MethodPut, "", false},
		"PATCH":           {http.MethodPatch, "", false},
		"DELETE":          {http.MethodDelete, "", false},
		"HEAD":            {http.MethodHead, "", false},
		"OPTIONS":         {http.MethodOptions, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			server := fakeapi.Start(t)
			config := server.Config("t")
			request, err := http.NewRequestWithContext(t.Context(), tc.method, config.Host+fakeapi.Jobs, nil)
			if err != nil {
				t.Fatal(err)
			}
			if tc.upgrade != "" {
				request.Header.Set("Upgrade", tc.upgrade)
			}
			response, err := mustConnect(t, config).RoundTrip(request)
			if err == nil {
				response.Body.Close()
			}
			refused := err != nil && strings.Contains(err.Error(), "worker clusters are read-only")
			if sent := len(server.Requests()) > 0; sent != tc.wantSent || refused == tc.wantSent {
				t.Errorf("sent = %t, with error %v; want %t", sent, err, tc.wantSent)
			}
		})
	}
}

func TestProbe(t *testing.T) {
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		want    *Failure
	}{
		"healthy":              {},
		"rejected credentials": {fakeapi.Refuse(401), &Failure{Cause: Unauthorized, Detail: "Unauthorized", Code: 401}},
		"no permission":        {fakeapi.Refuse(403), &Failure{Cause: Forbidden, Detail: "Forbidden", Code: 403}},
		"404 for everything":   {fakeapi.Refuse(404), &Failure{Cause: Unreachable, Detail: "no API server answers there: Not Found", Code: 404}},
		"502 for everything":   {fakeapi.Refuse(502), &Failure{Cause: Unreachable, Detail: "no API server answers there: HTTP 502: Bad Gateway", Code: 502}},
		"an empty page":        {func(http.ResponseWriter, *http.Request) {}, &Failure{Cause: Unreachable, Detail: "no API server of Kubernetes 1.27 or later answers there"}},
	} {
		t.Run(name, func(t *testing.T) {
			server := fakeapi.Start(t)
			server.Handle(tc.handler, fakeapi.Discovery)
			catalog, failure := mustConnect(t, server.Config("t")).Probe(t.Context())
			if diff := cmp.Diff(tc.want, failure); diff != "" || catalog.Serves(fakeapi.Kind(fakeapi.Jobs).Resource) != (tc.want == nil) {
				t.Errorf("got %v (-want +got):\n%s", catalog, diff)
			}
		})
	}
}

func TestProbesFollowWhatIsServed(t *testing.T) {
	server := fakeapi.Start(t)
	c := mustConnect(t, server.Config("t"))
	for _, paths := range [][]string{{fakeapi.Jobs}, {fakeapi.Jobs}, {fakeapi.Jobs, fakeapi.Reports}, nil} {
		server.Serve(paths...)
		if catalog, failure := c.Probe(t.Context()); failure != nil || len(catalog) != len(paths) {
			t.Errorf("got %v and %+v, want %v", catalog, failure, paths)
		}
	}
	if requests := server.Requests(); len(requests) != 4 || requests[1].Header.Get("If-None-Match") == "" {
		t.Errorf("got %d requests, want one for each probe, and an ETag in the second", len(requests))
	}
}

func TestProbeOfABrokenLink(t *testing.T) {
	for name, tc := range map[string]struct {
		handler http.HandlerFunc
		trust   bool
		want    Cause
	}{
		"a hung server":            {fakeapi.Hang, true, Unresponsive},
		"a dropped request":        {fakeapi.Drop, true, Unreachable},
		"an untrusted certificate": {nil, false, Unreachable},
	} {
		t.Run(name, func(t *testing.T) {
			server := fakeapi.Start(t)
			server.Handle(tc.handler, fakeapi.Discovery)
			config := server.Config("t")
			if !tc.trust {
				config.CAData = nil
			}
			c := mustConnect(t, config)
			probe := func() *Failure {
				timeout := time.Minute
				if tc.want == Unresponsive {
					timeout = 50 * time.Millisecond
				}
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				return failureOf(ctx, c)
			}
			// A text that changed would rewrite the worker's status at every probe.
			if first, second := probe(), probe(); first == nil || first.Cause != tc.want || !cmp.Equal(first, second) {
				t.Errorf("got %+v and then %+v, want cause %d with one text", first, second, tc.want)
			}
		})
	}
}

func TestProbeAsksUnderTheServersPath(t *testing.T) {
	const path = "/gateway" + fakeapi.Discovery
	server := fakeapi.Start(t)
	server.Handle(fakeapi.Discover(), path)
	config := server.Config("t")
	config.Host += "/gateway"
	failure := failureOf(t.Context(), mustConnect(t, config))
	if got := server.Requests()[0].URL.String(); failure != nil || got != path {
		t.Errorf("asked for %s, and got %+v", got, failure)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	server, elsewhere := fakeapi.Start(t), fakeapi.Start(t)
	server.Handle(http.RedirectHandler(elsewhere.Config("").Host+fakeapi.Jobs, http.StatusFound).ServeHTTP, fakeapi.Jobs, fakeapi.Discovery)
	c := mustConnect(t, server.Config("t"))
	if failure := failureOf(t.Context(), c); failure == nil || failure.Cause != Unreachable {
		t.Errorf("the probe got %+v, want Unreachable", failure)
	}
	if _, err := c.Client().List(t.Context(), fakeapi.Kind(fakeapi.Jobs)); err == nil {
		t.Error("a list succeeded")
	}
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("the other server got %s", got[0].URL)
	}
}

func TestAuthenticateReplacesTheCredentials(t *testing.T) {
	server := fakeapi.Start(t)
	c := mustConnect(t, server.Config("old"))
	c.Probe(t.Context())
	if err := c.Authenticate(server.Config("new")); err != nil {
		t.Fatal(err)
	}
	broken := server.Config("broken")
	broken.CertData, broken.KeyData = []byte("not PEM"), []byte("not PEM")
	if err := c.Authenticate(broken); err == nil {
		t.Error("a malformed certificate was accepted")
	}
	c.Probe(t.Context())

	var got []string
	for _, request := range server.Requests() {
		got = append(got, request.Header.Get("Authorization"))
	}
	if diff := cmp.Diff([]string{"Bearer old", "Bearer new"}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestServes(t *testing.T) {
	server := fakeapi.Start(t)
	c := mustConnect(t, server.Config("t"))
	for name, tc := range map[string]struct {
		change func(*rest.Config)
		want   bool
	}{
		"another token": {func(c *rest.Config) { c.BearerToken = "new" }, true},
		"another port":  {func(c *rest.Config) { c.Host = "https://127.0.0.1:1" }, false},
		"another path":  {func(c *rest.Config) { c.Host += "/other" }, false},
		"another CA":    {func(c *rest.Config) { c.CAData = []byte("other") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			config := server.Config("t")
			tc.change(config)
			if got := c.Serves(config); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}

func TestOnlyOneProbeGetsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var tries atomic.Int32
		through := func(delay time.Duration) *rest.Config {
			return &rest.Config{Host: "https://127.0.0.1", Transport: transportFunc(func(*http.Request) (*http.Response, error) {
				tries.Add(1)
				<-time.After(delay) // Deaf to the context, as an exec plugin is.
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"kind":"APIGroupDiscoveryList"}`))}, nil
			})}
		}
		c := mustConnect(t, through(time.Hour))
		probe := func(timeout time.Duration) *Failure {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			return failureOf(ctx, c)
		}
		for range 3 {
			if got := probe(time.Second); got == nil || got.Cause != Unresponsive || tries.Load() != 1 {
				t.Errorf("got %+v after %d tries, want Unresponsive after one", got, tries.Load())
			}
		}
		if err := c.Authenticate(through(0)); err != nil {
			t.Fatal(err)
		}
		if got := probe(time.Second); got != nil {
			t.Errorf("new credentials got %+v", got)
		}
		<-time.After(time.Hour) // The bubble must end with no goroutine left.
	})
}
