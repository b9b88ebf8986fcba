// Package gke finds clusters, and the ways to them, in Google's GKE and fleet APIs.
package gke

import (
	"encoding/base64"
	"net"
	"regexp"
	"strings"

	"cloud.google.com/go/container/apiv1/containerpb"
)

// Name is a GKE cluster's full name. Short names repeat across locations.
type Name struct {
	Project, Location, Name string
}

// String returns the cluster's resource name.
func (n Name) String() string {
	return "projects/" + n.Project + "/locations/" + n.Location + "/clusters/" + n.Name
}

// Route is a kind of endpoint.
type Route string

// The routes to a cluster.
const (
	DNSEndpoint    Route = "DNSEndpoint"
	PublicIP       Route = "PublicIP"
	PrivateIP      Route = "PrivateIP"
	ConnectGateway Route = "ConnectGateway"
)

// Endpoint is one address of a cluster's API server.
type Endpoint struct {
	Route  Route
	Server string
	// CA is the cluster's own certificate authority, in PEM. It is empty if a public authority vouches for the server.
	CA string
	// Closed is true if the address exists, but takes no traffic from users.
	Closed bool
	// Fleet is the host project whose quota a gateway endpoint draws on.
	Fleet string
}

// Cluster is what Google says of one cluster.
type Cluster struct {
	// Name is zero for a fleet member that is not a GKE cluster.
	Name Name
	// ID changes when the cluster is recreated.
	ID string
	// Membership is the cluster's name in a fleet, if it is in one.
	Membership Membership
	Endpoints  []Endpoint
	// Unusable is the cluster's status if that status rules out connecting, and is otherwise empty.
	Unusable string
}

// Membership is a cluster's name in a fleet. Its project, location and ID may differ from those in the cluster's Name.
type Membership struct {
	// Project is the fleet host project's number, or its ID.
	Project, Location, ID string
}

var resourceName = regexp.MustCompile(
	`^(?://[a-z.]+/)?projects/([a-z0-9][a-z0-9.:-]{0,127})/(?:locations|zones)/([a-z0-9-]{1,63})/(clusters|memberships)/([a-z0-9-]{1,63})$`)

func parseResource(name, collection string) (project, location, id string) {
	if parts := resourceName.FindStringSubmatch(name); parts != nil && parts[3] == collection {
		return parts[1], parts[2], parts[4]
	}
	return "", "", ""
}

// ParseName reads a cluster's resource name or link. For anything else it returns the zero Name.
func ParseName(name string) (n Name) {
	n.Project, n.Location, n.Name = parseResource(name, "clusters")
	return n
}

// ParseMembership reads a membership's resource name or link. For anything else it returns the zero Membership.
func ParseMembership(name string) (m Membership) {
	m.Project, m.Location, m.ID = parseResource(name, "memberships")
	return m
}

// IsProjectNumber tells a project's number from its ID, which starts with a letter.
func IsProjectNumber(project string) bool {
	return project != "" && strings.Trim(project, "0123456789") == ""
}

// fromContainer converts a cluster of the GKE API. A status that this code does not know counts as
// usable, so the probes decide.
func fromContainer(project string, c *containerpb.Cluster) Cluster {
	cluster := Cluster{
		Name: Name{Project: project, Location: c.GetLocation(), Name: c.GetName()},
		ID:   c.GetId(), Membership: ParseMembership(c.GetFleet().GetMembership()), Endpoints: directEndpoints(c),
	}
	switch status := c.GetStatus(); status {
	case containerpb.Cluster_PROVISIONING, containerpb.Cluster_STOPPING, containerpb.Cluster_ERROR:
		cluster.Unusable = status.String()
	default:
	}
	return cluster
}

func directEndpoints(c *containerpb.Cluster) (endpoints []Endpoint) {
	dns, ip := c.GetControlPlaneEndpointsConfig().GetDnsEndpointConfig(), c.GetControlPlaneEndpointsConfig().GetIpEndpointsConfig()
	if dns.GetEndpoint() != "" {
		endpoints = append(endpoints, Endpoint{Route: DNSEndpoint, Server: serverAt(dns.GetEndpoint()), Closed: !dns.GetAllowExternalTraffic()})
	}
	ca, err := base64.StdEncoding.DecodeString(c.GetMasterAuth().GetClusterCaCertificate())
	addIP := func(route Route, host string, closed bool) {
		// A DNS-only cluster repeats its DNS name in these fields, and the cluster's CA does not cover that.
		if host != "" && host != dns.GetEndpoint() && !strings.HasSuffix(host, ".gke.goog") && err == nil && len(ca) > 0 {
			endpoints = append(endpoints, Endpoint{Route: route, Server: serverAt(host), CA: string(ca), Closed: closed})
		}
	}
	if ip == nil {
		addIP(PublicIP, c.GetEndpoint(), false)
		return endpoints
	}
	off := ip.Enabled != nil && !ip.GetEnabled()
	addIP(PublicIP, ip.GetPublicEndpoint(), off || ip.EnablePublicEndpoint != nil && !ip.GetEnablePublicEndpoint())
	addIP(PrivateIP, ip.GetPrivateEndpoint(), off)
	return endpoints
}

func serverAt(host string) string {
	if strings.Contains(host, ":") && net.ParseIP(host) != nil {
		host = "[" + host + "]"
	}
	return "https://" + host
}
