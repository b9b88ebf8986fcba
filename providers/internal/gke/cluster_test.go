package gke

import (
	"testing"

	"cloud.google.com/go/container/apiv1/containerpb"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/gkehub/v1"
	"google.golang.org/protobuf/encoding/protojson"
)

func check[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func everyRoute() []Route { return []Route{DNSEndpoint, PublicIP, PrivateIP, ConnectGateway} }

func TestParseName(t *testing.T) {
	for text, want := range map[string]Name{
		"projects/p/locations/l/clusters/c":                              {"p", "l", "c"},
		"//container.googleapis.com/projects/p/locations/l/clusters/c":   {"p", "l", "c"},
		"//container.googleapis.com/projects/a.com:p/zones/z/clusters/c": {"a.com:p", "z", "c"},
		"projects/p/locations/l/memberships/c":                           {},
		"projects/p/locations/l/clusters/c/nodePools/n":                  {},
		"projects/p/locations/../clusters/c":                             {},
		"projects/p/locations/l/clusters/c\n":                            {},
		"":                                                               {},
	} {
		t.Run(text, func(t *testing.T) { check(t, want, ParseName(text)) })
	}
}

func TestOpenEndpointsOfAGKECluster(t *testing.T) {
	const (
		ca      = `"masterAuth": {"clusterCaCertificate": "Q0E="}`
		dnsOpen = `"dnsEndpointConfig": {"endpoint": "x.gke.goog", "allowExternalTraffic": true}`
		ips     = `"publicEndpoint": "192.0.2.1", "privateEndpoint": "10.0.0.2"`
	)
	dns := Endpoint{Route: DNSEndpoint, Server: "https://x.gke.goog"}
	public := Endpoint{Route: PublicIP, Server: "https://192.0.2.1", CA: "CA"}
	private := Endpoint{Route: PrivateIP, Server: "https://10.0.0.2", CA: "CA"}
	with := func(endpoints string) string { return ca + `, "controlPlaneEndpointsConfig": {` + endpoints + `}` }
	for name, tc := range map[string]struct {
		cluster string
		want    []Endpoint
	}{
		"all three, with the CA only on the addresses": {with(dnsOpen + `, "ipEndpointsConfig": {` + ips + `}`), []Endpoint{dns, public, private}},
		"a DNS name that takes no traffic":             {with(`"dnsEndpointConfig": {"endpoint": "x.gke.goog"}, "ipEndpointsConfig": {` + ips + `}`), []Endpoint{public, private}},
		"no public address":                            {with(`"ipEndpointsConfig": {"enablePublicEndpoint": false, ` + ips + `}`), []Endpoint{private}},
		"addresses switched off":                       {with(dnsOpen + `, "ipEndpointsConfig": {"enabled": false, ` + ips + `}`), []Endpoint{dns}},
		"the DNS name in the older field":              {`"endpoint": "x.gke.goog", ` + with(dnsOpen), []Endpoint{dns}},
		"only the older field":                         {`"endpoint": "192.0.2.1", ` + ca, []Endpoint{public}},
		"an IPv6 address":                              {`"endpoint": "2001:db8::1", ` + ca, []Endpoint{{Route: PublicIP, Server: "https://[2001:db8::1]", CA: "CA"}}},
		"an address without a CA":                      {`"endpoint": "192.0.2.1"`, nil},
		"upgrading":                                    {`"status": "RECONCILING", ` + with(dnsOpen), []Endpoint{dns}},
		"a status from the future":                     {`"status": 99, ` + with(dnsOpen), []Endpoint{dns}},
		"not there yet":                                {`"status": "PROVISIONING", ` + with(dnsOpen), nil},
		"being deleted":                                {`"status": "STOPPING", ` + with(dnsOpen), nil},
	} {
		t.Run(name, func(t *testing.T) {
			var listed containerpb.Cluster
			if err := protojson.Unmarshal([]byte("{"+tc.cluster+"}"), &listed); err != nil {
				t.Fatal(err)
			}
			cluster := fromContainer("p", &listed)
			check(t, tc.want, cluster.Open(everyRoute()))
		})
	}
}

func TestGatewayOfAMembership(t *testing.T) {
	inGKE := &gkehub.MembershipEndpoint{GkeCluster: &gkehub.GkeCluster{ResourceLink: "//container.googleapis.com/projects/p/locations/l/clusters/c"}}
	deleted := &gkehub.MembershipEndpoint{GkeCluster: &gkehub.GkeCluster{ClusterMissing: true}}
	const global, regional = "projects/host/locations/global/memberships/m", "projects/host/locations/us-east4/memberships/m"
	for name, tc := range map[string]struct {
		membership    gkehub.Membership
		gateway, want string
	}{
		"global":          {gkehub.Membership{Name: global, Endpoint: inGKE}, googleGateway, "https://connectgateway.googleapis.com/v1/projects/7/locations/global/gkeMemberships/m"},
		"regional":        {gkehub.Membership{Name: regional, Endpoint: inGKE}, googleGateway, "https://us-east4-connectgateway.googleapis.com/v1/projects/7/locations/us-east4/gkeMemberships/m"},
		"not GKE":         {gkehub.Membership{Name: global}, googleGateway, "https://connectgateway.googleapis.com/v1/projects/7/locations/global/memberships/m"},
		"another gateway": {gkehub.Membership{Name: regional}, "https://g.example", "https://g.example/v1/projects/7/locations/us-east4/memberships/m"},
		"updating":        {gkehub.Membership{Name: global, State: &gkehub.MembershipState{Code: "UPDATING"}}, "https://g", "https://g/v1/projects/7/locations/global/memberships/m"},
		"leaving":         {gkehub.Membership{Name: global, State: &gkehub.MembershipState{Code: "DELETING"}}, googleGateway, ""},
		"cluster deleted": {gkehub.Membership{Name: global, Endpoint: deleted}, googleGateway, ""},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, got := fromMembership(&tc.membership, "7", tc.gateway), ""
			for _, endpoint := range cluster.Open(everyRoute()) {
				got = endpoint.Server
			}
			check(t, tc.want, got)
		})
	}
}
