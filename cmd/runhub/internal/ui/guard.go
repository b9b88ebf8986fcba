package ui

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strconv"
	"strings"
	"syscall"
)

const (
	tokenParameter = "token"
	contentPolicy  = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// Listen binds a loopback address, and refuses any other. Port 0 takes any that is free.
func Listen(ctx context.Context, address string, port uint16) (net.Listener, error) {
	ip, ok := loopback(address)
	if !ok {
		return nil, fmt.Errorf("--address: %q is not a loopback address, and the page reads with your credentials; "+
			"use 127.0.0.1 or ::1, and reach it from elsewhere with `ssh -L`", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", netip.AddrPortFrom(ip, port).String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("port %d is taken, perhaps by another `runhub ui`; choose another with --port, or any free one with --port 0", port)
	} else if err != nil {
		return nil, fmt.Errorf("%w; choose another --port or --address", err)
	}
	return listener, nil
}

// loopback resolves no name, because whoever owns one can point it at loopback.
func loopback(host string) (netip.Addr, bool) {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil && ip.IsLoopback()
}

// guard keeps out other sites, by the Host header, and the machine's other users, by a token.
type guard struct {
	token string
	// port sets the cookie's name apart, since all ports of a host share their cookies.
	port int
	next http.Handler
}

func (g guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")

	name := "runhub-" + strconv.Itoa(g.port)
	cookie, err := r.Cookie(name)
	// Any port will do, because a tunnel may end on another.
	_, local := loopback((&url.URL{Host: r.Host}).Hostname())
	switch {
	case !local:
		http.Error(w, "This page answers only to a loopback address. Open the URL that `runhub ui` printed.", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "This page is read-only.", http.StatusMethodNotAllowed)
	case g.accepts(r.URL.Query().Get(tokenParameter)):
		// Strict would withhold the cookie after a click in a terminal that is itself a web page.
		http.SetCookie(w, &http.Cookie{Name: name, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, withoutToken(r.URL), http.StatusSeeOther)
	case err != nil || !g.accepts(cookie.Value):
		http.Error(w, "Open the whole URL that `runhub ui` printed, with its token. Each start makes a new one.", http.StatusUnauthorized)
	default:
		g.next.ServeHTTP(w, r)
	}
}

func (g guard) accepts(token string) bool {
	return subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 1
}

// withoutToken cleans the path too: one that starts with two slashes would lead to another host.
func withoutToken(target *url.URL) string {
	values := target.Query()
	values.Del(tokenParameter)
	return (&url.URL{Path: path.Clean("/" + target.Path), RawQuery: values.Encode()}).String()
}
