package logs

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

func TestCandidates(t *testing.T) {
	config := &clientcmdapi.Config{Contexts: map[string]*clientcmdapi.Context{
		"worker-a":                      {Cluster: "x"},
		"gke-a":                         {Cluster: "x"},
		"by-entry":                      {Cluster: "worker-a"},
		"renamed":                       {Cluster: "gke_p_us-east4_gke-a"},
		"gke_p_us-east4_gke-a":          {Cluster: "gke_p_us-east4_gke-a"},
		"connectgateway_f_global_gke-a": {Cluster: "x"},
		"gke_other_us-east4_gke-a":      {Cluster: "x"},
		"worker-ab":                     {Cluster: "x"},
		"empty":                         {},
	}}
	for name, tc := range map[string]struct {
		attempt v1alpha1.Attempt
		want    []string
	}{
		"gcloud's name first": {
			v1alpha1.Attempt{Cluster: "worker-a", Identity: v1alpha1.ClusterIdentity{Project: "p", Location: "us-east4", Name: "gke-a"}},
			[]string{"gke_p_us-east4_gke-a", "renamed", "by-entry", "connectgateway_f_global_gke-a", "gke-a", "worker-a"},
		},
		"no identity":       {v1alpha1.Attempt{Cluster: "worker-a"}, []string{"by-entry", "worker-a"}},
		"an unknown worker": {},
	} {
		if diff := cmp.Diff(tc.want, Candidates(config, &tc.attempt)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
