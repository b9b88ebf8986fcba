package ui

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
)

func TestGuard(t *testing.T) {
	const cookie = "runhub-8765=secret"
	for name, tc := range map[string]struct {
		method, host, target, cookie string
		want                         int
		location                     string
	}{
		"the cookie":                 {cookie: cookie, want: http.StatusOK},
		"HEAD":                       {method: http.MethodHead, cookie: cookie, want: http.StatusOK},
		"a tunnel":                   {host: "localhost:9000", cookie: cookie, want: http.StatusOK},
		"IPv6":                       {host: "[::1]:8765", cookie: cookie, want: http.StatusOK},
		"an old token, a new cookie": {target: "/?token=old", cookie: cookie, want: http.StatusOK},
		"the token":                  {target: "/fleet?q=a&token=secret", want: http.StatusSeeOther, location: "/fleet?q=a"},
		"a path like a host":         {target: "//other.invalid/?token=secret", want: http.StatusSeeOther, location: "/other.invalid"},
		"a backslash":                {target: "/%5Cother.invalid?token=secret", want: http.StatusSeeOther, location: "/%5Cother.invalid"},
		"nothing":                    {want: http.StatusUnauthorized},
		"a wrong token":              {target: "/?token=secre", want: http.StatusUnauthorized},
		"a wrong cookie":             {cookie: "runhub-8765=", want: http.StatusUnauthorized},
		"a foreign host":             {host: "other.invalid:8765", target: "/?token=secret", cookie: cookie, want: http.StatusForbidden},
		"a host like loopback":       {host: "127.0.0.1.other.invalid", cookie: cookie, want: http.StatusForbidden},
		"POST":                       {method: http.MethodPost, cookie: cookie, want: http.StatusMethodNotAllowed},
		"OPTIONS":                    {method: http.MethodOptions, cookie: cookie, want: http.StatusMethodNotAllowed},
	} {
		t.Run(name, func(t *testing.T) {
			request, response := httptest.NewRequest(tc.method, cmp.Or(tc.target, "/"), nil), httptest.NewRecorder()
			request.Host = cmp.Or(tc.host, "127.0.0.1:8765")
			request.Header.Set("Cookie", tc.cookie)
			reached := false
			guard{"secret", 8765, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true })}.ServeHTTP(response, request)

			same(t, "status", response.Code, tc.want)
			same(t, "let through", reached, tc.want == http.StatusOK)
			same(t, "location", response.Header().Get("Location"), tc.location)
			same(t, "has a policy", strings.HasPrefix(response.Header().Get("Content-Security-Policy"), "default-src 'none'"), true)
			wantCookie := ""
			if tc.location != "" {
				wantCookie = cookie + "; Path=/; HttpOnly; SameSite=Lax"
			}
			same(t, "cookie", response.Header().Get("Set-Cookie"), wantCookie)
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
