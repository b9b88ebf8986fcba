package connect

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/fakeapi"
)

func configMaps() schema.GroupVersionResource {
	return corev1.SchemeGroupVersion.WithResource("configmaps")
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
			request, err := http.NewRequestWithContext(t.Context(), tc.method, config.Host+fakeapi.ConfigMaps, nil)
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
		list, version http.HandlerFunc
		want          *Failure
	}{
		"healthy":              {},
		"rejected credentials": {list: fakeapi.Refuse(401), version: fakeapi.Refuse(401), want: &Failure{Cause: Unauthorized, Detail: "Unauthorized", Code: 401}},
		"no permission":        {list: fakeapi.Refuse(403), want: &Failure{Cause: Forbidden, Detail: "Forbidden", Code: 403}},
		"no such kind":         {list: fakeapi.Refuse(404), want: &Failure{Cause: NotServed, Detail: "Not Found", Code: 404}},
		"a failing list":       {list: fakeapi.Refuse(500), want: &Failure{Cause: ListFailed, Detail: "HTTP 500: Internal Server Error", Code: 500}},
		"404 for everything":   {list: fakeapi.Refuse(404), version: fakeapi.Refuse(404), want: &Failure{Cause: Unreachable, Detail: "no API server answers there: Not Found", Code: 404}},
		"502 for everything": {
			list: fakeapi.Refuse(502), version: fakeapi.Refuse(502), want: &Failure{Cause: Unreachable, Detail: "no API server answers there: HTTP 502: Bad Gateway", Code: 502},
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := fakeapi.Start(t)
			server.Handle(tc.list, fakeapi.ConfigMaps)
			server.Handle(tc.version, fakeapi.Version)
			if diff := cmp.Diff(tc.want, mustConnect(t, server.Config("t")).Probe(t.Context(), configMaps())); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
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
			server.Handle(tc.handler, fakeapi.ConfigMaps)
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
				return c.Probe(ctx, configMaps())
			}
			// A text that changed would rewrite the worker's status at every probe.
			if first, second := probe(), probe(); first == nil || first.Cause != tc.want || !cmp.Equal(first, second) {
				t.Errorf("got %+v and then %+v, want cause %d with one text", first, second, tc.want)
			}
		})
	}
}

func TestProbeAsksForOneObjectUnderTheServersPath(t *testing.T) {
	const path = "/gateway/apis/jobset.x-k8s.io/v1alpha2/jobsets"
	server := fakeapi.Start(t)
	server.Handle(func(http.ResponseWriter, *http.Request) {}, path)
	config := server.Config("t")
	config.Host += "/gateway"
	failure := mustConnect(t, config).Probe(t.Context(), schema.GroupVersionResource{Group: "jobset.x-k8s.io", Version: "v1alpha2", Resource: "jobsets"})
	if got := server.Requests()[0].URL.String(); failure != nil || got != path+"?limit=1" {
		t.Errorf("asked for %s, and got %+v", got, failure)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	server, elsewhere := fakeapi.Start(t), fakeapi.Start(t)
	server.Handle(http.RedirectHandler(elsewhere.Config("").Host+fakeapi.ConfigMaps, http.StatusFound).ServeHTTP, fakeapi.ConfigMaps, fakeapi.Version)
	c := mustConnect(t, server.Config("t"))
	if failure := c.Probe(t.Context(), configMaps()); failure == nil || failure.Cause != Unreachable {
		t.Errorf("the probe got %+v, want Unreachable", failure)
	}
	session := startSession(t, c, func() {})
	if err := session.GetAPIReader().List(t.Context(), &corev1.ConfigMapList{}); err == nil {
		t.Error("a live read succeeded")
	}
	fakeapi.Await(t, "the cache to fail", func() bool { return session.Health().Failure != nil })
	if got := elsewhere.Requests(); len(got) > 0 {
		t.Errorf("the other server got %s", got[0].URL)
	}
}

func TestAuthenticateReplacesTheCredentials(t *testing.T) {
	server := fakeapi.Start(t)
	c := mustConnect(t, server.Config("old"))
	c.Probe(t.Context(), configMaps())
	if err := c.Authenticate(server.Config("new")); err != nil {
		t.Fatal(err)
	}
	broken := server.Config("broken")
	broken.CertData, broken.KeyData = []byte("not PEM"), []byte("not PEM")
	if err := c.Authenticate(broken); err == nil {
		t.Error("a malformed certificate was accepted")
	}
	c.Probe(t.Context(), configMaps())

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
				return answer(200, http.NoBody), nil
			})}
		}
		c := mustConnect(t, through(time.Hour))
		probe := func(timeout time.Duration) *Failure {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			return c.Probe(ctx, configMaps())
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
