package gke

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"

	"cloud.google.com/go/container/apiv1/containerpb"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/tools/internal/link"
	"runhub.dev/runhub/tools/internal/pki"
)

// Route is one of the ways to a cluster.
type Route string

// The routes, under the names that the hub has for them.
const (
	DNSEndpoint    Route = "DNSEndpoint"
	PublicIP       Route = "PublicIP"
	PrivateIP      Route = "PrivateIP"
	ConnectGateway Route = "ConnectGateway"
)

// Name locates a cluster or a membership. Project is an ID.
type Name struct{ Project, Location, Name string }

func (n Name) path(collection string) string {
	return path.Join("projects", n.Project, "locations", n.Location, collection, n.Name)
}

func (n Name) byNumber() Name {
	n.Project = ProjectNumber(n.Project)
	return n
}

func requested(r *http.Request) Name {
	return Name{r.PathValue("project"), r.PathValue("location"), r.PathValue("name")}
}

// Spec describes a cluster.
type Spec struct {
	Name Name
	// Backend is an administrator's access to the API server behind it.
	Backend *rest.Config
	// Endpoints are those of DNSEndpoint, PublicIP and PrivateIP that are turned on. As on GKE, a
	// public IP comes with a private one. The rest have addresses too, which answer 403.
	Endpoints []Route
	// Membership, if set, joins it to that project's fleet, and so opens the Connect Gateway.
	Membership Name
}

// Cluster is one GKE cluster. Its methods are safe for concurrent use.
type Cluster struct {
	server    *Server
	spec      Spec
	authority pki.Authority
	backend   http.Handler
	links     map[Route]*link.Link

	mu      sync.Mutex
	id      string
	status  containerpb.Cluster_Status
	deleted bool
	traffic Traffic
	agent   agent
}

// AddCluster creates a running cluster, with a CA of its own for its IP endpoints.
func (s *Server) AddCluster(spec Spec) (*Cluster, error) {
	c := &Cluster{
		server: s, spec: spec, links: map[Route]*link.Link{},
		id: rand.Text(), status: containerpb.Cluster_RUNNING,
		traffic: Traffic{Requests: map[Route]int{}, Lists: map[string]int{}, Resumes: map[string]map[Route]int{}},
		agent:   agent{relaying: map[*http.Request]context.CancelFunc{}},
	}
	if err := c.start(); err != nil {
		return nil, fmt.Errorf("emulating %s: %w", spec.Name.path("clusters"), err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clusters = append(s.clusters, c)
	return c, nil
}

func (c *Cluster) start() (err error) {
	if c.authority, err = pki.NewAuthority(c.spec.Name.Name); err != nil {
		return err
	}
	if c.backend, err = impersonatingProxy(c.spec.Backend, c.giveOwnUID); err != nil {
		return err
	}
	for route, authority := range map[Route]*pki.Authority{DNSEndpoint: &c.server.public, PublicIP: &c.authority, PrivateIP: &c.authority} {
		address, err := c.server.serve(c.front(route), authority)
		if err != nil {
			return err
		}
		l, err := link.New(address)
		if err != nil {
			return err
		}
		c.links[route] = l
		c.server.onClose(l.Close)
	}
	return nil
}

// where returns the clusters that match, the deleted ones too, in the order of their creation.
func (s *Server) where(match func(Spec) bool) []*Cluster {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.clusters), func(c *Cluster) bool { return !match(c.spec) })
}

func (c *Cluster) offers(route Route) bool {
	if route == ConnectGateway {
		return c.spec.Membership != Name{}
	}
	return slices.Contains(c.spec.Endpoints, route) || route == PrivateIP && c.offers(PublicIP)
}

// URL returns the server of a kubeconfig for a route.
func (c *Cluster) URL(route Route) string {
	if route == ConnectGateway {
		return c.server.GatewayURL + c.gatewayPath()
	}
	return "https://" + c.links[route].Addr()
}

// CACert returns, in PEM, the CA that signs for the IP endpoints and for nothing else.
func (c *Cluster) CACert() []byte { return c.authority.CACert }

// ResourceName returns projects/NUMBER/locations/L/clusters/C, as a ClusterProfile's annotation has it.
func (c *Cluster) ResourceName() string { return c.spec.Name.byNumber().path("clusters") }

// MembershipName returns projects/NUMBER/locations/L/memberships/M, likewise.
func (c *Cluster) MembershipName() string { return c.spec.Membership.byNumber().path("memberships") }

// SetStatus changes what the listing says, and nothing else.
func (c *Cluster) SetStatus(status containerpb.Cluster_Status) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.status = status
}

// Recreate gives the cluster and its membership new IDs. The addresses, the CA and the connections
// stay, so that only the IDs give it away.
func (c *Cluster) Recreate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.id = rand.Text()
}

// Delete takes the cluster out of GKE's listing and cuts every route. Its membership stays, marked
// as having no cluster.
func (c *Cluster) Delete() {
	c.Cut(DNSEndpoint, PublicIP, PrivateIP, ConnectGateway)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.deleted = true
}

// Cut breaks the requests in flight on those routes. An endpoint then drops each connection, and the
// gateway answers 404 to everything, as it does when a cluster's agent is offline.
func (c *Cluster) Cut(routes ...Route) {
	for _, route := range routes {
		if route == ConnectGateway {
			c.setAgentOffline(true)
		} else {
			c.links[route].Cut()
		}
	}
}

// Hang makes an endpoint, which the gateway is not, keep its connections but pass no data.
func (c *Cluster) Hang(endpoint Route) { c.links[endpoint].Hang() }

// Restore ends a cut or a hang.
func (c *Cluster) Restore(routes ...Route) {
	for _, route := range routes {
		if route == ConnectGateway {
			c.setAgentOffline(false)
		} else {
			c.links[route].Restore()
		}
	}
}
