package gke

import (
	"cmp"
	"net/http"
	"strconv"

	gkehub "google.golang.org/api/gkehub/v1"
)

// listMemberships pages as awkwardly as the API allows: one membership a page, then an empty page.
// Only the first says what is unreachable, so a client has to look at each.
func (s *Server) listMemberships(w http.ResponseWriter, r *http.Request, missing string) {
	project := r.PathValue("project")
	index, err := strconv.ParseUint(cmp.Or(r.FormValue("pageToken"), "0"), 10, 16)
	if err != nil {
		refuse(w, http.StatusBadRequest, "The page token is not valid.")
		return
	}
	members := s.where(func(spec Spec) bool {
		return sameProject(spec.Membership.Project, project) && spec.Membership.Location != missing
	})
	page := &gkehub.ListMembershipsResponse{}
	if int(index) < len(members) {
		page.Resources = []*gkehub.Membership{members[index].membership(project)}
	}
	if index == 0 && missing != "" {
		page.Unreachable = []string{missing}
	}
	if index == 0 || page.Resources != nil {
		page.NextPageToken = strconv.FormatUint(index+1, 10)
	}
	reply(w, http.StatusOK, page)
}

// membership names the fleet's project as the request did, by ID or by number.
func (c *Cluster) membership(project string) *gkehub.Membership {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := c.spec.Membership
	name.Project = project
	return &gkehub.Membership{
		Name: name.path("memberships"), UniqueId: "membership-" + c.id, State: &gkehub.MembershipState{Code: "READY"},
		Endpoint: &gkehub.MembershipEndpoint{GkeCluster: &gkehub.GkeCluster{
			ResourceLink: "//container.googleapis.com/" + c.spec.Name.path("clusters"), ClusterMissing: c.deleted,
		}},
	}
}
