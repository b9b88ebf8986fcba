package gke

import (
	"bytes"
	"net/url"
	"slices"
	"strings"
)

// View joins the projects' clusters with the fleets' memberships. It is never modified. A nil View
// has nothing, and waits for nothing.
type View struct {
	Sources []Source

	byName       map[Name]*Cluster
	byMembership map[Membership]*Cluster
	byServer     map[string][]*Cluster
}

// newView expects the projects before the fleets.
func newView(sources []Source) *View {
	v := &View{Sources: slices.Clone(sources), byName: map[Name]*Cluster{}, byMembership: map[Membership]*Cluster{}, byServer: map[string][]*Cluster{}}
	for _, source := range sources {
		for _, listed := range source.Clusters {
			cluster := v.join(listed)
			for _, endpoint := range listed.Endpoints {
				key := serverKey(endpoint.Server)
				v.byServer[key] = append(v.byServer[key], cluster)
			}
			if membership := listed.Membership; membership != (Membership{}) {
				v.byMembership[membership] = cluster
				if source.Fleet {
					membership.Project = source.Project
					v.byMembership[membership] = cluster
				}
			}
		}
	}
	return v
}

// join adds a cluster, or its membership's endpoint if the cluster is there already.
func (v *View) join(listed Cluster) *Cluster {
	known := v.byName[listed.Name]
	if known == nil {
		known = v.byMembership[listed.Membership] // A membership may link to the cluster by its project's number.
	}
	switch {
	case known == nil:
		known = &listed
		if listed.Name != (Name{}) {
			v.byName[listed.Name] = known
		}
	case listed.Unusable != "": // This entry is left over from an earlier cluster of the same name.
	case known.Unusable != "" && known.Endpoints != nil && known.Endpoints[0].Route == ConnectGateway:
		*known = listed
	default:
		known.Endpoints = slices.Concat(known.Endpoints, listed.Endpoints)
	}
	return known
}

// Named returns the cluster of that name, or nil.
func (v *View) Named(name Name) *Cluster {
	if v == nil {
		return nil
	}
	return v.byName[name]
}

// WithProjectID replaces the project's number in a listed cluster's name. Only the numbers of fleet
// host projects are known, so any other name is returned as it is.
func (v *View) WithProjectID(name Name) Name {
	for _, source := range v.SourcesOf("") {
		if byID := (Name{source.Project, name.Location, name.Name}); source.Number == name.Project && v.Named(byID) != nil {
			return byID
		}
	}
	return name
}

// Member returns the cluster with that membership, or nil.
func (v *View) Member(membership Membership) *Cluster {
	if v == nil {
		return nil
	}
	return v.byMembership[membership]
}

// At returns the cluster at a server's URL, or nil if there is none or more than one. Private addresses
// repeat from network to network, so an IP endpoint matches only if ca contains that cluster's CA.
func (v *View) At(server string, ca []byte) (found *Cluster) {
	if v == nil {
		return nil
	}
	key := serverKey(server)
	for _, cluster := range v.byServer[key] {
		if cluster == found || !slices.ContainsFunc(cluster.Endpoints, func(e Endpoint) bool {
			return serverKey(e.Server) == key && (e.CA == "" || bytes.Contains(ca, bytes.TrimSpace([]byte(e.CA))))
		}) {
			continue
		}
		if found != nil {
			return nil
		}
		found = cluster
	}
	return found
}

// SourcesOf returns the sources that could list a cluster of a project. If project is empty, it returns all sources.
func (v *View) SourcesOf(project string) (sources []Source) {
	if v == nil {
		return nil
	}
	for _, source := range v.Sources {
		if project == "" || source.Fleet || source.Project == project {
			sources = append(sources, source)
		}
	}
	return sources
}

// Awaits reports whether a first listing that could have a cluster of that project is under way.
func (v *View) Awaits(project string) bool {
	return slices.ContainsFunc(v.SourcesOf(project), func(s Source) bool { return !s.Tried })
}

// AwaitsProject is like Awaits, but leaves out the fleets.
func (v *View) AwaitsProject(project string) bool {
	return slices.ContainsFunc(v.SourcesOf(project), func(s Source) bool { return !s.Tried && !s.Fleet && s.Project == project })
}

// serverKey returns the same key for all spellings of a server's URL. Connect Gateway has several URLs for one membership.
func serverKey(server string) string {
	parsed, err := url.Parse(server)
	if err != nil {
		return ""
	}
	host, path := strings.TrimSuffix(strings.ToLower(parsed.Host), ":443"), strings.TrimSuffix(parsed.Path, "/")
	if _, member, found := strings.Cut(path, "/projects/"); found {
		if strings.HasSuffix(host, "-connectgateway.googleapis.com") {
			host = "connectgateway.googleapis.com"
		}
		path = "/" + strings.Replace(member, "/gkeMemberships/", "/memberships/", 1)
	}
	return host + path
}

// Open returns the endpoints that take traffic, in the order of routes.
func (c *Cluster) Open(routes []Route) (open []Endpoint) {
	for _, route := range routes {
		if i := slices.IndexFunc(c.Endpoints, func(e Endpoint) bool { return e.Route == route && !e.Closed }); i >= 0 && c.Unusable == "" {
			open = append(open, c.Endpoints[i])
		}
	}
	return open
}
