package providers

import (
	"strings"
	"testing"

	"runhub.dev/runhub/providers/internal/gke"
)

// FuzzClusterEntry checks that an identity accounts for the whole entry, and is a cluster's valid name.
func FuzzClusterEntry(f *testing.F) {
	for _, seed := range []string{"gke_p_us-east4_c", "gke_example.com:p_us-east4-a_c", "gke_p_l_c_d", "gke_.._l_c", "connectgateway_p_global_m"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, entry string) {
		identity := parseClusterEntry(entry)
		if identity == (Identity{}) {
			return
		}
		name := gke.Name(identity)
		if strings.Join([]string{"gke", name.Project, name.Location, name.Name}, "_") != entry || gke.ParseName(name.String()) != name {
			t.Errorf("%q is read as %+v", entry, identity)
		}
	})
}
