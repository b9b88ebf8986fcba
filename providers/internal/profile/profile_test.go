package profile

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/yaml"
)

func TestAccess(t *testing.T) {
	providers := []Provider{
		{Name: "first", Exec: clientcmdapi.ExecConfig{Command: "one", Args: []string{"own"}}, AllowedHosts: []string{"*.gke.goog", "exact.example"}},
		{Name: "second", Exec: clientcmdapi.ExecConfig{Command: "two"}, AllowedHosts: []string{"*"}},
	}
	first := func(cluster string) string { return "accessProviders: [{name: first, cluster: {" + cluster + "}}]" }
	const server = `server: "https://a.gke.goog"`
	for name, tc := range map[string]struct{ status, wantCommand, wantErr string }{
		"a pattern":                   {first(server), "one own", ""},
		"a name, with a port":         {first(`server: "https://Exact.example:6443"`), "one own", ""},
		"the operator's order counts": {`accessProviders: [{name: second, cluster: {` + server + `}}, {name: first, cluster: {` + server + `}}]`, "one own", ""},
		"the earlier field":           {`credentialProviders: [{name: second, cluster: {server: "https://any.example"}}]`, "two", ""},
		"the profile adds no arguments": {
			first(server + `, extensions: [{name: clusterprofiles.multicluster.x-k8s.io/exec/additional-args, extension: [theirs]}]`), "one own", "",
		},
		"an unknown provider": {`accessProviders: [{name: third, cluster: {` + server + `}}]`, "", ErrNoProvider.Error()},
		"another host":        {first(`server: "https://a.gke.goog.example"`), "", "not among the allowedHosts"},
		"a longer name":       {first(`server: "https://inexact.example"`), "", "not among the allowedHosts"},
		"plain HTTP":          {first(`server: "http://a.gke.goog"`), "", "not a plain https URL"},
		"a proxy":             {first(server + `, proxy-url: "https://p"`), "", "proxy-url"},
		"unverified TLS":      {first(server + `, insecure-skip-tls-verify: true`), "", "insecure-skip-tls-verify"},
		"a file":              {first(server + `, certificate-authority: /ca`), "", "a file path"},
	} {
		t.Run(name, func(t *testing.T) {
			var profile inventory.ClusterProfile
			if err := yaml.UnmarshalStrict([]byte(tc.status), &profile.Status); err != nil {
				t.Fatal(err)
			}
			access, err := Access(&profile, providers)
			if tc.wantErr != "" || err != nil {
				if err == nil || tc.wantErr == "" || !strings.Contains(err.Error(), tc.wantErr) {
					t.Errorf("got %v, want an error with %q", err, tc.wantErr)
				}
				return
			}
			exec := access.Config.ExecProvider
			if diff := cmp.Diff(strings.Fields(tc.wantCommand), append([]string{exec.Command}, exec.Args...)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
