package gke

import (
	"context"
	"net/http"
)

// agent is a cluster's connection to the gateway.
type agent struct {
	offline bool
	// relaying cancels each request in flight.
	relaying map[*http.Request]context.CancelFunc
}

func (c *Cluster) gatewayPath() string {
	return "/v1/" + c.spec.Membership.byNumber().path("gkeMemberships")
}

// serveGateway knows a fleet only by its project's number.
func (s *Server) serveGateway(w http.ResponseWriter, r *http.Request) {
	members := s.where(func(spec Spec) bool { return spec.Membership.byNumber() == requested(r) })
	if len(members) == 0 {
		refuse(w, http.StatusForbidden, "The caller does not have permission, or the membership does not exist.")
		return
	}
	http.StripPrefix(members[0].gatewayPath(), members[0].front(ConnectGateway)).ServeHTTP(w, r)
}

func (c *Cluster) relayThroughAgent(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	c.mu.Lock()
	offline := c.agent.offline
	c.agent.relaying[r] = cancel
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.agent.relaying, r)
	}()
	if offline {
		refuse(w, http.StatusNotFound, "Requested entity was not found.")
		return
	}
	c.relay(ConnectGateway, w, r.WithContext(ctx))
}

func (c *Cluster) setAgentOffline(offline bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.agent.offline = offline; offline {
		for _, cancel := range c.agent.relaying {
			cancel()
		}
	}
}
