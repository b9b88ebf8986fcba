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
	"strings"
	"syscall"

	"runhub.dev/runhub/internal/page"
)

const tokenParameter = "token"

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

// loopback parses a host and reports whether it is a loopback address. It uses no DNS, because whoever
// owns a name can point it at loopback.
func loopback(host string) (netip.Addr, bool) {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil && ip.IsLoopback()
}

// guard sets the security headers, and keeps out other sites by refusing any request whose Host is not a loopback address.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page.Protect(w)
		// Any port will do, because a tunnel may end on another.
		if _, local := loopback((&url.URL{Host: r.Host}).Hostname()); !local {
			http.Error(w, "This page answers only to a loopback address. Open the URL that runhub ui printed.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admit keeps out the machine's other users by a token. The script sends it in a header, since a browser
// would send a cookie to every port of the machine.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) page.Source {
	for _, token := range []string{r.URL.Query().Get(tokenParameter), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")} {
		if subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1 {
			return s.source
		}
	}
	s.page.Refuse(w, http.StatusUnauthorized, page.Gate{Local: true, Title: "This browser has no token",
		Advice: "Open the whole URL that `runhub ui` printed, in another tab. This page then appears by itself, as it was shared. Each start of `runhub ui` makes a new token"})
	return nil
}
