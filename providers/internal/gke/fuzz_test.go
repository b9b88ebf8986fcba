package gke

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"google.golang.org/api/gkehub/v1"
)

// FuzzResourceNames checks that a name is read whole or not at all, and that its parts cannot
// steer a request, which carries a token, to another host or path.
func FuzzResourceNames(f *testing.F) {
	f.Add("projects/example.com:p/locations/us-east4/clusters/c")
	f.Add("//container.googleapis.com/projects/p/zones/us-east4-a/clusters/c")
	f.Add("//gkehub.googleapis.com/projects/123/locations/global/memberships/m")
	f.Add("projects/1/locations/us-east4/memberships/m")
	f.Add("projects/../locations/l/clusters/c")
	f.Fuzz(func(t *testing.T, text string) {
		name, membership := ParseName(text), ParseMembership(text)
		if name != (Name{}) {
			if membership != (Membership{}) || ParseName(name.String()) != name || !strings.HasSuffix(text, "/clusters/"+name.Name) {
				t.Errorf("%q is read as %+v and %+v", text, name, membership)
			}
			checkPlainPath(t, "https://api.invalid/"+name.String())
		}
		if membership != (Membership{}) {
			server := fromMembership(&gkehub.Membership{Name: text}, "1", googleGateway).Endpoints[0].Server
			host := checkPlainPath(t, server)
			if !strings.HasSuffix(host, "connectgateway.googleapis.com") || strings.Count(host, ".") != 2 || !strings.HasSuffix(text, "/"+path.Base(server)) {
				t.Errorf("%q leads to %s", text, server)
			}
		}
	})
}

func checkPlainPath(t *testing.T, address string) (host string) {
	t.Helper()
	parsed, err := url.Parse(address)
	if err != nil || "https://"+parsed.Host+path.Clean(parsed.Path) != address {
		t.Fatalf("%s is more than a host and a clean path (%v)", address, err)
	}
	return parsed.Host
}
