package gke

import (
	"log/slog"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
)

// front serves one route to the cluster.
func (c *Cluster) front(route Route) http.HandlerFunc {
	admitted := c.server.authenticated(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !c.offers(route):
			refuse(w, http.StatusForbidden, "This endpoint is turned off.")
		case route == ConnectGateway:
			c.relayThroughAgent(w, r)
		default:
			c.relay(route, w, r)
		}
	})
	return func(w http.ResponseWriter, r *http.Request) {
		c.countArrival(route, r)
		admitted(w, r)
	}
}

func (c *Cluster) relay(route Route, w http.ResponseWriter, r *http.Request) {
	c.countRead(route, r)
	c.backend.ServeHTTP(w, r)
}

// impersonatingProxy passes requests on as Account, so that the API server's own RBAC judges them.
func impersonatingProxy(admin *rest.Config) (http.Handler, error) {
	target, err := url.Parse(admin.Host)
	if err != nil {
		return nil, err
	}
	asAdmin, err := rest.TransportFor(admin)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Transport: asAdmin,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			maps.DeleteFunc(r.Out.Header, func(name string, _ []string) bool {
				return name == "Authorization" || strings.HasPrefix(name, "Impersonate-")
			})
			r.Out.Header.Set(transport.ImpersonateUserHeader, Account)
		},
		ErrorLog: slog.NewLogLogger(slog.DiscardHandler, slog.LevelError),
	}, nil
}
