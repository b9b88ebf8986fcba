package gke

import (
	"errors"
	"testing"
)

func TestOnlyACompleteListingRemovesACluster(t *testing.T) {
	east, west := Cluster{Name: Name{"p", "east", "c"}, ID: "1"}, Cluster{Name: Name{"p", "west", "c"}, ID: "2"}
	recreated := Cluster{Name: east.Name, ID: "3"}
	for name, tc := range map[string]struct {
		found       listing
		err         error
		want        []Cluster
		wantProblem bool
	}{
		"complete":             {listing{clusters: []Cluster{west}}, nil, []Cluster{west}, false},
		"complete and empty":   {listing{}, nil, nil, false},
		"in another order":     {listing{clusters: []Cluster{west, east}}, nil, []Cluster{east, west}, false},
		"partial":              {listing{clusters: []Cluster{west}, missing: []string{"east"}}, nil, []Cluster{east, west}, true},
		"partial, with change": {listing{clusters: []Cluster{recreated}, missing: []string{"west"}}, nil, []Cluster{recreated, west}, true},
		"failed":               {listing{}, errors.New("down"), []Cluster{east, west}, true},
	} {
		t.Run(name, func(t *testing.T) {
			got := Source{Clusters: []Cluster{east, west}, Problem: "earlier"}.after(tc.found, tc.err)
			check(t, tc.want, got.Clusters)
			check(t, tc.wantProblem, got.Problem != "")
		})
	}
}

func sampleView() *View {
	const gateway = "https://east-connectgateway.googleapis.com/v1/projects/7/locations/east/gkeMemberships/"
	member := func(id string, name Name, unusable string) Cluster {
		return Cluster{Name: name, ID: "of " + id, Membership: Membership{"7", "east", id}, Unusable: unusable,
			Endpoints: []Endpoint{{Route: ConnectGateway, Server: gateway + id}}}
	}
	return newView([]Source{
		{Project: "p", Tried: true, Clusters: []Cluster{
			{Name: Name{"p", "east", "c"}, ID: "east", Endpoints: []Endpoint{
				{Route: DNSEndpoint, Server: "https://east.gke.goog", Closed: true}, {Route: PrivateIP, Server: "https://10.0.0.2", CA: "east-ca\n"},
			}},
			{Name: Name{"p", "west", "c"}, ID: "west", Endpoints: []Endpoint{{Route: PrivateIP, Server: "https://10.0.0.2", CA: "west-ca\n"}}},
		}},
		{Project: "slow"},
		{Project: "host", Fleet: true, Tried: true, Clusters: []Cluster{
			member("stale", Name{"p", "east", "c"}, "deleted"), member("m", Name{"p", "east", "c"}, ""),
			member("old", Name{"q", "east", "c"}, "deleted"), member("new", Name{"q", "east", "c"}, ""), member("attached", Name{}, ""),
		}},
	})
}

func TestLookUps(t *testing.T) {
	v := sampleView()
	for name, tc := range map[string]struct {
		got  *Cluster
		want string
	}{
		"a short name in one region":          {v.Named(Name{"p", "east", "c"}), "east"},
		"and in another":                      {v.Named(Name{"p", "west", "c"}), "west"},
		"only in the fleet, after recreation": {v.Named(Name{"q", "east", "c"}), "of new"},
		"no name":                             {v.Named(Name{}), ""},
		"a membership by number":              {v.Member(Membership{"7", "east", "m"}), "east"},
		"a membership by ID":                  {v.Member(Membership{"host", "east", "m"}), "east"},
		"a member that is not GKE":            {v.Member(Membership{"7", "east", "attached"}), "of attached"},
		"no membership":                       {v.Member(Membership{}), ""},
		"a closed DNS name, spelt otherwise":  {v.At("https://EAST.gke.goog:443/", nil), "east"},
		"a shared address, by its CA":         {v.At("https://10.0.0.2", []byte("west-ca")), "west"},
		"an address with a stranger's CA":     {v.At("https://10.0.0.2", []byte("other")), ""},
		"an address with both CAs":            {v.At("https://10.0.0.2", []byte("east-ca west-ca")), ""},
		"the gateway, spelt otherwise":        {v.At("https://connectgateway.googleapis.com/v1beta1/projects/7/locations/east/memberships/m", nil), "east"},
		"no server":                           {v.At("", nil), ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := ""
			if tc.got != nil {
				got = tc.got.ID
			}
			check(t, tc.want, got)
		})
	}
}

func TestRoutesComeInTheOrderAskedFor(t *testing.T) {
	var got []string
	for _, endpoint := range sampleView().Named(Name{"p", "east", "c"}).Open([]Route{ConnectGateway, DNSEndpoint, PrivateIP}) {
		got = append(got, endpoint.Server)
	}
	check(t, []string{"https://east-connectgateway.googleapis.com/v1/projects/7/locations/east/gkeMemberships/m", "https://10.0.0.2"}, got)
}

func TestASlowProjectDelaysOnlyWhatItCouldHold(t *testing.T) {
	v := sampleView()
	check(t, []bool{false, true, true, false}, []bool{v.Awaits("p"), v.Awaits("slow"), v.Awaits(""), (*View)(nil).Awaits("")})
}
