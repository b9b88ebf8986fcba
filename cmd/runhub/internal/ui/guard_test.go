package ui

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"k8s.io/utils/clock"

	"runhub.dev/runhub/internal/page"
)

func TestGuard(t *testing.T) {
	const bearer, admitted = "Bearer secret", http.StatusNotFound // There is no such view.
	for name, tc := range map[string]struct {
		method, host, query, authorization string
		want                               int
	}{
		"the header":                 {authorization: bearer, want: admitted},
		"HEAD":                       {method: http.MethodHead, authorization: bearer, want: admitted},
		"a tunnel":                   {host: "localhost:9000", authorization: bearer, want: admitted},
		"IPv6":                       {host: "[::1]:8765", authorization: bearer, want: admitted},
		"an old token, a new header": {query: "token=old", authorization: bearer, want: admitted},
		"the token":                  {query: "q=a&token=secret", want: admitted},
		"nothing":                    {want: http.StatusUnauthorized},
		"a wrong token":              {query: "token=secre", want: http.StatusUnauthorized},
		"a foreign host":             {host: "other.invalid:8765", query: "token=secret", want: http.StatusForbidden},
		"a host like loopback":       {host: "127.0.0.1.other.invalid", authorization: bearer, want: http.StatusForbidden},
		"POST":                       {method: http.MethodPost, authorization: bearer, want: http.StatusMethodNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(tc.method, "/nothing?"+tc.query, nil), httptest.NewRecorder()
			request.Host = cmp.Or(tc.host, "127.0.0.1:8765")
			request.Header.Set("Authorization", tc.authorization)
			server := &Server{token: "secret", page: page.New(clock.RealClock{}), source: newSource(Options{Clock: clock.RealClock{}})}
			server.handler().ServeHTTP(response, request)
			same(t, "status", response.Code, tc.want)
			same(t, "has a policy", strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'"), true)
			same(t, "cookie", response.Header().Get("Set-Cookie"), "")
			same(t, "a link has the token", strings.Contains(response.Body.String(), "secret"), false)
		})
	}
}

// It asks the rule, not Listen, so that a broken rule binds nothing.
func TestLoopback(t *testing.T) {
	for host, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true, "": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "localhost.invalid": false,
	} {
		_, got := loopback(host)
		same(t, host, got, want)
	}
}

func TestListenOnTakenPort(t *testing.T) {
	first, err := Listen(t.Context(), "localhost", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err = Listen(t.Context(), "127.0.0.1", netip.MustParseAddrPort(first.Addr().String()).Port()); err == nil || !strings.Contains(err.Error(), "--port 0") {
		t.Errorf("got %v, want advice on --port", err)
	}
}
