package gke

import (
	"encoding/base64"
	"encoding/json"
	"net/http"

	"cloud.google.com/go/container/apiv1/containerpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

func (s *Server) listClusters(w http.ResponseWriter, r *http.Request, missing string) {
	list := &containerpb.ListClustersResponse{}
	if missing != "" {
		list.MissingZones = []string{missing}
	}
	for _, c := range s.where(func(spec Spec) bool {
		return sameProject(spec.Name.Project, r.PathValue("project")) && spec.Name.Location != missing
	}) {
		if described, exists := c.describe(); exists {
			list.Clusters = append(list.Clusters, described)
		}
	}
	replyProto(w, list)
}

func (s *Server) getCluster(w http.ResponseWriter, r *http.Request) {
	for _, c := range s.where(func(spec Spec) bool { return spec.Name.byNumber() == requested(r).byNumber() }) {
		if described, exists := c.describe(); exists {
			replyProto(w, described)
			return
		}
	}
	refuse(w, http.StatusNotFound, "Not found: "+requested(r).path("clusters")+".")
}

func (c *Cluster) describe() (described *containerpb.Cluster, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := c.spec.Name
	described = &containerpb.Cluster{
		Name: name.Name, Location: name.Location, Id: c.id, Status: c.status,
		SelfLink:   c.server.APIURL + "/v1/" + name.path("clusters"),
		MasterAuth: &containerpb.MasterAuth{ClusterCaCertificate: base64.StdEncoding.EncodeToString(c.CACert())},
		ControlPlaneEndpointsConfig: &containerpb.ControlPlaneEndpointsConfig{
			DnsEndpointConfig: &containerpb.ControlPlaneEndpointsConfig_DNSEndpointConfig{
				Endpoint: c.links[DNSEndpoint].Addr(), AllowExternalTraffic: new(c.offers(DNSEndpoint)),
			},
			IpEndpointsConfig: &containerpb.ControlPlaneEndpointsConfig_IPEndpointsConfig{
				Enabled: new(c.offers(PrivateIP)), PrivateEndpoint: c.links[PrivateIP].Addr(),
				EnablePublicEndpoint: new(c.offers(PublicIP)), PublicEndpoint: c.links[PublicIP].Addr(),
			},
		},
	}
	// With no IP endpoint this is the DNS name, which the cluster's CA does not sign for.
	described.Endpoint = c.links[DNSEndpoint].Addr()
	for _, route := range []Route{PrivateIP, PublicIP} {
		if c.offers(route) {
			described.Endpoint = c.links[route].Addr()
		}
	}
	if c.offers(ConnectGateway) {
		described.Fleet = &containerpb.Fleet{Project: c.spec.Membership.Project, Membership: "//gkehub.googleapis.com/" + c.MembershipName()}
	}
	return described, !c.deleted
}

func replyProto(w http.ResponseWriter, message proto.Message) {
	body, err := protojson.Marshal(message)
	if err != nil {
		refuse(w, http.StatusInternalServerError, err.Error())
		return
	}
	reply(w, http.StatusOK, json.RawMessage(body))
}
