package gke

import (
	"fmt"
	"io"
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

// giveOwnUID lets several clusters stand in front of one API server, and still be told apart by the
// UID of kube-system.
func (c *Cluster) giveOwnUID(response *http.Response) error {
	if response.StatusCode != http.StatusOK || response.Request.URL.Path != "/api/v1/namespaces/kube-system" {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": %q}}`, c.id)
	original := response.Body
	response.Body, response.Header = io.NopCloser(strings.NewReader(own)), http.Header{"Content-Type": {"application/json"}}
	return original.Close()
}

// impersonatingProxy passes requests on as Account, so that the API server's own RBAC judges them.
func impersonatingProxy(admin *rest.Config, modify func(*http.Response) error) (http.Handler, error) {
	target, err := url.Parse(admin.Host)
	if err != nil {
		return nil, err
	}
	asAdmin, err := rest.TransportFor(admin)
	if err != nil {
		return nil, err
	}
	return &httputil.ReverseProxy{
		Transport:      asAdmin,
		ModifyResponse: modify,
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
