package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestGoogleAndProfileKeys(t *testing.T) {
	dir := t.TempDir()
	got := mustLoad(t, write(t, dir, header+`
manager: {gke: {project: p, location: l, name: m}}
google: {projects: [p], routes: [ConnectGateway], credentialsFile: key.json, endpoints: {container: "http://127.0.0.1:1"}}
clusterProfiles:
  accessProviders:
  - {name: a, command: ./plugin, provideClusterInfo: true, allowedHosts: ["*-connectgateway.googleapis.com", "::1"]}
  - {name: b, command: plugin, allowedHosts: ["*"]}
`))
	a, b := got.ClusterProfiles.AccessProviders[0], got.ClusterProfiles.AccessProviders[1]
	if diff := cmp.Diff([]string{filepath.Join(dir, "key.json"), filepath.Join(dir, "plugin"), "plugin"}, []string{got.Google.CredentialsFile, a.Command, b.Command}); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !cmp.Equal(got.Google.Routes, []Route{"ConnectGateway"}) || !a.ProvideClusterInfo || b.ProvideClusterInfo || !got.Google.Lists() || Default().Google.Lists() {
		t.Errorf("got %+v", got)
	}
}

func TestGoogleAndProfileRefusals(t *testing.T) {
	provider := func(fields string) string { return "clusterProfiles: {accessProviders: [{" + fields + "}]}" }
	const usable = `name: a, command: c, allowedHosts: ["*"]`
	for content, want := range map[string]string{
		"manager: {gke: {project: p, location: l, name: m}, context: c}":           "manager.gke: says both",
		"manager: {gke: {project: p, name: m}}":                                    "manager.gke.location: is missing",
		"google: {projects: [123]}":                                                "google.projects[0]: is a project's number",
		"google: {projects: [p, p]}":                                               "google.projects[1]: repeats p",
		"google: {fleetProjects: [a/b]}":                                           "google.fleetProjects[0]: is \"a/b\"",
		"google: {routes: []}":                                                     "google.routes: is empty",
		"google: {routes: [dns]}":                                                  "set it to DNSEndpoint, PublicIP",
		"google: {routes: [PublicIP, PublicIP]}":                                   "google.routes[1]: repeats PublicIP",
		"google: {routes: [null]}":                                                 "google.routes[0]: is \"\"",
		"google: {gatewayRequestsPerMinute: 0}":                                    "must be at least 20",
		"google: {endpoints: {fleet: 'http://fleet.example'}}":                     "in the clear",
		"google: {endpoints: {fleet: 'http://127.0.0.1:1'}}":                       "set google.credentialsFile",
		"google: {credentialsFile: k, endpoints: {gateway: 'http://127.0.0.1:1'}}": "must be an https URL",
		provider("name: a, command: c"):                                            "allowedHosts: is missing",
		provider(`name: a, allowedHosts: ["*"]`):                                   "command: is missing",
		provider(`name: a, command: c, allowedHosts: ["*gke.goog"]`):               "allowedHosts[0]: is \"*gke.goog\"",
		provider(`name: a, command: c, allowedHosts: ["https://a"]`):               "without scheme or port",
		provider(usable + ", provideClusterInfo: maybe"):                           "set it to true or false",
		provider(usable + ", env: [{name: A=b}]"):                                  "env[0].name: is not a variable's name",
		provider(usable + "}, {" + usable):                                         "accessProviders[1].name: repeats",
	} {
		t.Run(content, func(t *testing.T) {
			if _, err := Load(write(t, t.TempDir(), header+content)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
		})
	}
}
