package integration

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"cloud.google.com/go/container/apiv1/containerpb"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/providers"
	"runhub.dev/runhub/tools/emulator/gke"
)

// inventory gives each scenario a project of its own. The first two never answer with a listing.
func (g *googleRig) inventory(t *testing.T) {
	g.google.SetListingFault("hung", gke.ListingFault{Hang: true})
	g.google.SetListingFault("denied", gke.ListingFault{Code: http.StatusForbidden})
	projects := []string{"hung", "denied", "known", "recreated", "provisioning"}
	fleets := []string{"known", "known-fleet", "rejoined-fleet"}
	scenarios := map[string]func(*testing.T){
		"identity by endpoint":           g.identityByEndpoint,
		"identity by profile":            g.identityByProfile,
		"a hung project delays no other": g.hungProject,
		"a project is denied at first":   g.deniedProject,
		"a cluster is being provisioned": g.provisioningCluster,
		"a cluster is recreated":         func(t *testing.T) { g.recreated(t, "recreated", gke.PublicIP) },
		"a fleet's member is recreated":  func(t *testing.T) { g.recreated(t, "rejoined", gke.ConnectGateway) },
	}
	for name, fault := range map[string]gke.ListingFault{"partial": {Missing: "us-east4"}, "failed": {Code: http.StatusInternalServerError}} {
		direct, far := name, name+"-far"
		projects, fleets = append(projects, direct), append(fleets, far+"-fleet")
		scenarios["a "+name+" listing of clusters"] = func(t *testing.T) { g.badListing(t, direct, direct, gke.DNSEndpoint, fault) }
		scenarios["a "+name+" listing of memberships"] = func(t *testing.T) { g.badListing(t, far, far+"-fleet", gke.ConnectGateway, fault) }
	}
	g.start(t, googleHub{
		google: []string{
			fmt.Sprintf("projects: [%s]", strings.Join(projects, ", ")), fmt.Sprintf("fleetProjects: [%s]", strings.Join(fleets, ", ")),
		},
		rest: "workers:\n- {name: by-file, kubeconfig: by-file.kubeconfig}\n",
	})
	g.together(t, scenarios)
}

func (g *googleRig) kubeconfigFor(server string, ca []byte) *clientcmdapi.Config {
	return &clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: server, CertificateAuthorityData: ca}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {Token: g.google.IssueToken()}},
		Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}}, CurrentContext: "c",
	}
}

func (g *googleRig) identityByEndpoint(t *testing.T) {
	byFile := g.addCluster(t, g.b, "by-file", "known/us-east4/by-file", gke.DNSEndpoint)
	writeKubeconfig(t, filepath.Join(g.dir, "by-file.kubeconfig"), g.kubeconfigFor(byFile.URL(gke.DNSEndpoint), nil))
	g.addMember(t, "by-file", nil)

	bySecret := g.addCluster(t, g.b, "by-secret", "known/us-east4/by-secret", gke.DNSEndpoint, gke.PrivateIP)
	g.setSecret(t, "by-secret", g.kubeconfigFor(bySecret.URL(gke.PrivateIP), bySecret.CACert()))
	g.addMember(t, "by-secret", nil)

	byGateway := g.addCluster(t, g.b, "by-gateway", "known/us-east4/by-gateway", gke.ConnectGateway)
	g.addProfile(t, "by-gateway", nil, "unconfigured", profileCluster{Server: byGateway.URL(gke.ConnectGateway)})
	g.addProfileMember(t, "by-gateway", nil)

	for _, w := range []gkeWorker{byFile, bySecret, byGateway} {
		g.awaitIdentity(t, w, "Endpoint")
	}
	// The operator's own kubeconfig comes before Google's routes, and the other two after.
	awaitRoute(t, g, "by-file", providers.RouteConfig)
	awaitRoute(t, g, "by-secret", gke.DNSEndpoint)
	awaitRoute(t, g, "by-gateway", gke.ConnectGateway)

	t.Log("Another network has a cluster at the same private address")
	g.setSecret(t, "other-ca", g.kubeconfigFor(bySecret.URL(gke.PrivateIP), byFile.CACert()))
	g.addMember(t, "other-ca", nil)
	g.awaitWorker(t, "other-ca", v1alpha1.ConditionConnected, "Unreachable")
	g.awaitWorker(t, "other-ca", v1alpha1.ConditionIdentified, "IdentityUnknown")
}

// The annotations have project numbers, which the hub looks up only for projects that host a fleet.
func (g *googleRig) identityByProfile(t *testing.T) {
	byMembership := g.addCluster(t, g.b, "by-membership", "known/us-west1/by-membership", gke.PublicIP, gke.ConnectGateway)
	byCluster := g.addCluster(t, g.b, "by-cluster", "known/us-west1/by-cluster", gke.PublicIP)
	for w, annotations := range map[gkeWorker]map[string]string{
		byMembership: {"fleet.gke.io/membershipName": byMembership.MembershipName()},
		byCluster:    {"fleet.gke.io/clusterName": byCluster.ResourceName()},
	} {
		g.addProfile(t, w.as.Name, annotations, "unconfigured", profileCluster{Server: g.google.GatewayURL})
		g.addProfileMember(t, w.as.Name, nil)
		g.awaitIdentity(t, w, "ClusterProfile")
		awaitRoute(t, g, w.as.Name, gke.PublicIP)
	}
}

// hungProject needs another project to be listed again and again within one hung request.
func (g *googleRig) hungProject(t *testing.T) {
	eventually(t, func() error {
		pending := g.google.Listings("hung")
		g.awaitListings(t, "recreated")
		return equal("listings of the hung project", g.google.Listings("hung"), max(pending, 1))
	})
}

func (g *googleRig) deniedProject(t *testing.T) {
	w := g.addWorker(t, g.b, "denied", "denied/us-east4/gke", gke.DNSEndpoint)
	g.awaitListings(t, "denied")
	g.awaitWorker(t, w.as.Name, v1alpha1.ConditionConnected, "NoCredentials")
	g.google.SetListingFault("denied", gke.ListingFault{})
	awaitRoute(t, g, w.as.Name, gke.DNSEndpoint)
}

func (g *googleRig) provisioningCluster(t *testing.T) {
	w := g.addCluster(t, g.b, "provisioning", "provisioning/us-east4/gke", gke.DNSEndpoint)
	w.SetStatus(containerpb.Cluster_PROVISIONING)
	g.awaitListings(t, "provisioning")
	g.addMember(t, w.as.Name, w.as.IdentityLabels())
	g.awaitWorker(t, w.as.Name, v1alpha1.ConditionConnected, "NoCredentials")
	w.SetStatus(containerpb.Cluster_RECONCILING)
	awaitRoute(t, g, w.as.Name, gke.DNSEndpoint)
}

func (g *googleRig) recreated(t *testing.T, project string, route gke.Route) {
	w := g.addWorker(t, g.b, project, project+"/us-east4/gke", route)
	awaitRoute(t, g, w.as.Name, route)
	lists := w.lists()
	w.Recreate()
	eventually(t, func() error { return equal("lists of JobSets", w.lists(), lists+1) })
	awaitRoute(t, g, w.as.Name, route)
}

// badListing uses a new member to see what the hub still knows, since an old one keeps its connection regardless.
func (g *googleRig) badListing(t *testing.T, project, listed string, route gke.Route, fault gke.ListingFault) {
	w := g.addWorker(t, g.b, project, project+"/us-east4/gke", route)
	awaitRoute(t, g, w.as.Name, route)

	g.google.SetListingFault(listed, fault)
	g.awaitListings(t, listed)
	g.addMember(t, project+"-late", w.as.IdentityLabels())
	g.awaitWorker(t, project+"-late", v1alpha1.ConditionConnected, "WrongCluster") // Only by reaching it can the hub tell.
	w.Delete()
	g.awaitWorker(t, w.as.Name, v1alpha1.ConditionConnected, "Unreachable")

	g.google.SetListingFault(listed, gke.ListingFault{})
	g.awaitWorker(t, w.as.Name, v1alpha1.ConditionConnected, "NoCredentials")
}
