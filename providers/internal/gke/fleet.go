package gke

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/api/gkehub/v1"
)

const googleGateway = "https://connectgateway.googleapis.com"

// projectNumber looks up a project's number, which Connect Gateway's URLs need.
func (c *Client) projectNumber(ctx context.Context, project string) (string, error) {
	if IsProjectNumber(project) {
		return project, nil
	}
	found, err := c.projects.Projects.Get("projects/" + project).Context(ctx).Do()
	if err != nil {
		return "", fmt.Errorf("looking up the project's number, which you may also write in place of its ID: %w",
			explain(err, projectsAPI, "roles/gkehub.viewer", project))
	}
	number := strings.TrimPrefix(found.Name, "projects/")
	if !IsProjectNumber(number) {
		return "", fmt.Errorf("%s gave no number for the project; write it in place of the ID", projectsAPI)
	}
	return number, nil
}

func (c *Client) listFleet(ctx context.Context, project, number string) (found listing, err error) {
	err = c.fleets.Projects.Locations.Memberships.List(everywhereIn(project)).Pages(ctx, func(page *gkehub.ListMembershipsResponse) error {
		found.missing = append(found.missing, page.Unreachable...) // Any page can name unreachable locations.
		for _, membership := range page.Resources {
			if cluster := fromMembership(membership, number, c.gateway); cluster.Membership.ID != "" {
				found.clusters = append(found.clusters, cluster)
			}
		}
		return nil
	})
	if err != nil {
		return listing{}, explain(err, fleetAPI, "roles/gkehub.viewer", project)
	}
	return found, nil
}

// fromMembership reads a membership of the fleet whose host project has that number.
func fromMembership(m *gkehub.Membership, number, gateway string) Cluster {
	if m == nil {
		return Cluster{}
	}
	cluster := Cluster{ID: m.UniqueId, Membership: ParseMembership(m.Name)}
	cluster.Membership.Project = number
	// These states are about the registration. Only the probes can tell whether the cluster is up.
	if m.State != nil && (m.State.Code == "CREATING" || m.State.Code == "DELETING") {
		cluster.Unusable = m.State.Code
	}
	collection := "memberships"
	if m.Endpoint != nil && m.Endpoint.GkeCluster != nil {
		cluster.Name, collection = ParseName(m.Endpoint.GkeCluster.ResourceLink), "gkeMemberships"
		if m.Endpoint.GkeCluster.ClusterMissing {
			cluster.Unusable = "deleted"
		}
	}
	location := cluster.Membership.Location
	if gateway == googleGateway && location != "global" {
		gateway = strings.Replace(gateway, "://", "://"+location+"-", 1)
	}
	cluster.Endpoints = []Endpoint{{
		Route: ConnectGateway, Fleet: number,
		Server: fmt.Sprintf("%s/v1/projects/%s/locations/%s/%s/%s", gateway, number, location, collection, cluster.Membership.ID),
	}}
	return cluster
}
