package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	clientcmdv1 "k8s.io/client-go/tools/clientcmd/api/v1"
	inventoryapi "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/emulator/gke"
	"runhub.dev/runhub/tools/sandbox"
)

type profileCluster = clientcmdv1.Cluster

// addProfile creates the ClusterProfile for a member, under another name, as a fleet's sync does.
func (g *googleRig) addProfile(t *testing.T, member string, annotations map[string]string, provider string, cluster profileCluster) {
	t.Helper()
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&inventoryapi.ClusterProfile{
		TypeMeta:   metav1.TypeMeta{APIVersion: inventoryapi.GroupVersion.String(), Kind: "ClusterProfile"},
		ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.KueueNamespace, Name: member + "-profile", Annotations: annotations},
		Spec:       inventoryapi.ClusterProfileSpec{ClusterManager: inventoryapi.ClusterManager{Name: "gke-fleet"}},
		Status: inventoryapi.ClusterProfileStatus{
			Conditions:      []metav1.Condition{holds("Joined", "Joined")},
			AccessProviders: []inventoryapi.AccessProvider{{Name: provider, Cluster: cluster}},
		},
	})
	must(t, err)
	profile, status := &unstructured.Unstructured{Object: content}, content["status"]
	must(t, client.IgnoreAlreadyExists(g.Manager.Client.Create(t.Context(), profile)))
	editStatus(t, g.Manager, profile, func() { profile.Object["status"] = status })
}

func (g *googleRig) addProfileMember(t *testing.T, member string, labels map[string]string) {
	t.Helper()
	must(t, g.Manager.Client.Create(t.Context(), &kueue.MultiKueueCluster{
		ObjectMeta: metav1.ObjectMeta{Name: member, Labels: labels},
		Spec: kueue.MultiKueueClusterSpec{
			ClusterSource: kueue.ClusterSource{ClusterProfileRef: &kueue.ClusterProfileReference{Name: member + "-profile"}},
		},
	}))
}

// credentialPlugin notes what it is told of the cluster in the file $1, and prints the token in $TOKEN_FILE.
const credentialPlugin = `#!/bin/sh
printf '%s' "$KUBERNETES_EXEC_INFO" >> "$1"
printf '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "%s"}}' "$(cat "$TOKEN_FILE")"
`

// accessProviders lists no project, so that the profiles are the only way to the workers.
func (g *googleRig) accessProviders(t *testing.T) {
	plugin, token, calls := filepath.Join(g.dir, "plugin"), filepath.Join(g.dir, "token"), filepath.Join(g.dir, "calls")
	must(t, os.WriteFile(plugin, []byte(credentialPlugin), 0o700))
	must(t, os.WriteFile(token, []byte(g.google.IssueToken()), 0o600))

	good := g.addCluster(t, g.a, "worker-profiled", "ml/us-east4/profiled", gke.PrivateIP)
	g.addProfile(t, good.as.Name, nil, "google", profileCluster{Server: good.URL(gke.PrivateIP), CertificateAuthorityData: good.CACert()})
	g.addProfileMember(t, good.as.Name, good.as.IdentityLabels())

	other := g.addCluster(t, g.b, "other", "ml/us-east4/other", gke.DNSEndpoint)
	server := other.URL(gke.DNSEndpoint)
	refusals := map[string]struct {
		provider       string
		cluster        profileCluster
		reason, advice string
	}{
		"other-host":  {"google", profileCluster{Server: strings.Replace(server, "127.0.0.1", "localhost", 1)}, "InvalidCredentials", "allowedHosts"},
		"proxied":     {"google", profileCluster{Server: server, ProxyURL: g.tripwire.URL}, "InvalidCredentials", "proxy-url"},
		"unverified":  {"google", profileCluster{Server: server, InsecureSkipTLSVerify: true}, "InvalidCredentials", "insecure-skip-tls-verify"},
		"no-provider": {"unconfigured", profileCluster{Server: server}, "NoCredentials", "accessProviders"},
	}
	for name, refusal := range refusals {
		g.addProfile(t, name, nil, refusal.provider, refusal.cluster)
		g.addProfileMember(t, name, nil)
	}
	g.addProfileMember(t, "no-profile", nil)

	g.start(t, googleHub{args: []string{"-v=9"}, rest: fmt.Sprintf(`clusterProfiles:
  accessProviders:
  - name: google
    command: %q
    args: [%q]
    env: [{name: TOKEN_FILE, value: %q}]
    apiVersion: client.authentication.k8s.io/v1
    provideClusterInfo: true
    allowedHosts: ["*.gke.goog", 127.0.0.1]
`, plugin, calls, token)})
	awaitRoute(t, g, good.as.Name, providers.RouteClusterProfile)
	g.barrier(t, good.as)
	for name, refusal := range refusals {
		wantText(t, g.awaitWorker(t, name, v1alpha1.ConditionConnected, refusal.reason).Message, refusal.advice)
	}
	wantText(t, g.awaitWorker(t, "no-profile", v1alpha1.ConditionConnected, "NoCredentials").Message, "no-profile-profile")

	must(t, equal("requests for the refused profiles", other.Traffic().Requests, map[gke.Route]int{}))
	told, err := os.ReadFile(calls)
	must(t, err)
	for call := range strings.Lines(string(told)) {
		wantText(t, call, good.URL(gke.PrivateIP))
	}

	t.Log("A refused profile is corrected")
	g.addProfile(t, "proxied", nil, "google", profileCluster{Server: server})
	awaitRoute(t, g, "proxied", providers.RouteClusterProfile)
}
