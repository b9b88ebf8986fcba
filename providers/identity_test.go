package providers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"runhub.dev/runhub/providers/internal/kubeconfig"
)

func TestParseClusterEntry(t *testing.T) {
	for name, tc := range map[string]struct {
		entry string
		want  Identity
	}{
		"regional":                {"gke_ml-prod_us-east4_train-1", Identity{"ml-prod", "us-east4", "train-1"}},
		"zonal":                   {"gke_p_europe-west4-b_n", Identity{"p", "europe-west4-b", "n"}},
		"a domain-scoped project": {"gke_example.com:p_l_n", Identity{"example.com:p", "l", "n"}},
		"empty":                   {},
		"a fleet membership":      {entry: "connectgateway_p_global_n"},
		"a part too few":          {entry: "gke_p_n"},
		"a part too many":         {entry: "gke_p_l_n_admin"},
		"an empty part":           {entry: "gke_p__n"},
		"a prefix":                {entry: "old-gke_p_l_n"},
		"a line break":            {entry: "gke_p_l_n\n"},
		"a slash":                 {entry: "gke_p/q_l_n"},
		"an overlong name":        {entry: "gke_p_l_" + strings.Repeat("n", 64)},
	} {
		t.Run(name, func(t *testing.T) {
			if got := parseClusterEntry(tc.entry); got != tc.want {
				t.Errorf("got %+v, want %+v", got, tc.want)
			}
		})
	}
}

func TestIdentify(t *testing.T) {
	const entry = "gke_ep_el_en"
	all := map[string]string{"xmc.google.com/project": "lp", "xmc.google.com/location": "ll", "xmc.google.com/cluster-name": "ln"}
	partial := map[string]string{"xmc.google.com/project": "lp", "xmc.google.com/location": ""}
	advice := func(labels string) Identification {
		return Identification{Advice: "Label the MultiKueueCluster with " + labels + ", or set the worker's identity in the hub's configuration."}
	}
	for name, tc := range map[string]struct {
		member Member
		entry  string
		want   Identification
	}{
		"the configuration comes first": {
			Member{Identity: Identity{"cp", "cl", "cn"}, Labels: all}, entry,
			Identification{Identity: Identity{"cp", "cl", "cn"}, Source: IdentityFromConfig},
		},
		"then the labels": {Member{Labels: all}, entry, Identification{Identity: Identity{"lp", "ll", "ln"}, Source: IdentityFromLabels}},
		"partial labels are not mixed with the kubeconfig": {
			Member{Labels: partial}, entry, Identification{Identity: Identity{"ep", "el", "en"}, Source: IdentityFromKubeconfig},
		},
		"the advice names the missing labels": {Member{Labels: partial}, "worker", advice("xmc.google.com/location, xmc.google.com/cluster-name")},
		"names of the member and its context are no source": {
			Member{Name: entry, Context: entry}, "", advice("xmc.google.com/project, xmc.google.com/location, xmc.google.com/cluster-name"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, _ := identify(tc.member, clues{access: kubeconfig.Access{ClusterEntry: tc.entry}}, nil)
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
