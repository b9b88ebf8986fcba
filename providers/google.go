package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"runhub.dev/runhub/providers/internal/connect"
	"runhub.dev/runhub/providers/internal/gke"
)

// GoogleCredentials give tokens, and name their quota project if they have one. *auth.Credentials implements this interface.
type GoogleCredentials = gke.Credentials

// GoogleOptions turn on GKE and fleet access.
type GoogleOptions struct {
	// Tokens are for Google's APIs and for the clusters. They should be cached, and have the scopes
	// cloud-platform and userinfo.email. No credentials are looked up in their place.
	Tokens GoogleCredentials
	// Projects are where GKE clusters are listed, and FleetProjects where memberships are.
	Projects, FleetProjects []string
	// Routes are those of RouteDNSEndpoint, RoutePublicIP, RoutePrivateIP and RouteConnectGateway
	// that may be used, the preferred one first.
	Routes []Route
	// RefreshInterval is how often each project and fleet is listed.
	RefreshInterval time.Duration
	// GatewayRequestsPerMinute is the share of each fleet's Connect Gateway quota to use.
	GatewayRequestsPerMinute int
	Endpoints                GoogleEndpoints
}

// GoogleEndpoints are the base URLs of Google's services. An empty one is Google's own.
type GoogleEndpoints struct {
	Container, Fleet, ResourceManager, Gateway string
}

// Listing is the state of one project's, or one fleet's, list of clusters.
type Listing struct {
	Project string
	// Fleet is true for a fleet's memberships, and false for a project's GKE clusters.
	Fleet    bool
	Clusters int
	// Problem is why the last listing failed or was partial, with the fix.
	Problem string
}

// Listings returns the state of each project and fleet whose first listing has ended.
func (p *Provider) Listings() (listings []Listing) {
	for _, source := range p.google.view().SourcesOf("") {
		if source.Tried {
			listings = append(listings, Listing{Project: source.Project, Fleet: source.Fleet, Clusters: len(source.Clusters), Problem: source.Problem})
		}
	}
	return listings
}

// google finds paths to workers through Google's APIs. A nil *google finds none.
type google struct {
	client    *gke.Client
	inventory *gke.Inventory
	routes    []gke.Route
}

func newGoogle(options Options, changed func()) (*google, error) {
	settings := options.Google
	if settings.RefreshInterval <= 0 || settings.GatewayRequestsPerMinute <= 0 {
		return nil, errors.New("access through Google's APIs needs a positive RefreshInterval and GatewayRequestsPerMinute")
	}
	client, err := gke.NewClient(settings.Tokens, gke.APIs(settings.Endpoints))
	if err != nil {
		return nil, err
	}
	return &google{client: client, routes: settings.routes(), inventory: gke.NewInventory(client, gke.InventoryOptions{
		Projects: settings.Projects, FleetProjects: settings.FleetProjects, RefreshInterval: settings.RefreshInterval,
		GatewayRequestsPerMinute: settings.GatewayRequestsPerMinute, Changed: changed, Clock: options.Clock, Log: options.Log,
	})}, nil
}

func (o *GoogleOptions) routes() (routes []gke.Route) {
	for _, route := range o.Routes {
		routes = append(routes, gke.Route(route))
	}
	return routes
}

func (g *google) view() *gke.View {
	if g == nil {
		return nil
	}
	return g.inventory.View()
}

// paths returns the ways to a listed cluster, the preferred one first. It returns none until the first listing of the
// cluster's own project has ended, since a fleet knows only the gateway endpoint, and only the ID of the membership.
func (g *google) paths(view *gke.View, cluster *gke.Cluster) (paths []path) {
	if cluster == nil || view.AwaitsProject(cluster.Name.Project) {
		return nil
	}
	for _, endpoint := range cluster.Open(g.routes) {
		config, quota := g.client.Config(endpoint), g.inventory.Quota(endpoint)
		config.Wrap(quota.Wrap)
		paths = append(paths, path{
			route: Route(endpoint.Route), config: config, quota: quota,
			cluster: fmt.Sprint(cluster.Name, cluster.ID), digest: sha256.Sum256(fmt.Append(nil, cluster.Name, cluster.ID, endpoint)),
		})
	}
	return paths
}

// whyNot says why Google's APIs gave no path to a worker.
func whyNot(view *gke.View, who Identification, cluster *gke.Cluster) string {
	if cluster != nil && cluster.Unusable != "" {
		return fmt.Sprintf("Google lists the cluster as %s.", cluster.Unusable)
	}
	var sick string
	for _, source := range view.SourcesOf(who.Identity.Project) {
		if source.Problem != "" {
			sick = fmt.Sprintf("Listing %s fails: %s.", source, source.Problem)
			break
		}
	}
	switch {
	case cluster == nil && who.Source == "":
		return strings.TrimSpace("To be found in GKE, the worker needs an identity. " + who.Advice + " " + sick)
	case sick != "":
		return sick
	case cluster != nil:
		return "The cluster has no open endpoint among `google.routes`. Allow external traffic to its DNS endpoint, or add its fleet to `google.fleetProjects`."
	}
	return fmt.Sprintf("Google does not list %s. Check that name, and that its project is in `google.projects`.", gke.Name(who.Identity))
}

// LoadGKE returns client settings for a GKE cluster, by the first of its own endpoints that lets the
// caller in. It does not use Connect Gateway, whose quota is too small for a client that writes.
func LoadGKE(ctx context.Context, options GoogleOptions, identity Identity, probeTimeout time.Duration) (*rest.Config, error) {
	client, err := gke.NewClient(options.Tokens, gke.APIs(options.Endpoints))
	if err != nil {
		return nil, err
	}
	name := gke.Name(identity)
	cluster, err := client.Get(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	var failures []string
	var refused *rest.Config
	fix := "allow external traffic to its DNS endpoint, or add this machine to its authorized networks"
	for _, endpoint := range cluster.Open(options.routes()) {
		way := path{route: Route(endpoint.Route), config: client.Config(endpoint)}
		switch failure := way.try(ctx, probeTimeout); {
		case failure == nil:
			return way.config, nil
		case failure.Cause == connect.Forbidden:
			refused = cmp.Or(refused, way.config)
		case failure.Cause == connect.Unauthorized:
			fix = "check the hub's Google account and, on a VM, the instance's access scopes"
			fallthrough
		default:
			failures = append(failures, fmt.Sprintf("%s: %s", endpoint.Route, failure.Detail))
		}
	}
	switch {
	case refused != nil:
		return refused, nil // The caller knows better which permissions it needs.
	case cluster.Unusable != "":
		return nil, fmt.Errorf("%s is %s; wait until it is running", name, cluster.Unusable)
	case failures == nil:
		failures = []string{"none is open, and among `google.routes`"}
	}
	return nil, fmt.Errorf("cannot reach %s by any endpoint (%s); %s", name, strings.Join(failures, "; "), fix)
}
