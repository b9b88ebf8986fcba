package providers

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	inventory "sigs.k8s.io/cluster-inventory-api/apis/v1alpha1"

	"runhub.dev/runhub/providers/internal/gke"
	"runhub.dev/runhub/providers/internal/kubeconfig"
	"runhub.dev/runhub/providers/internal/profile"
)

// The labels by which a MultiKueueCluster names its GKE cluster. XManager Cloud reads the same ones.
const (
	ProjectLabel     = "xmc.google.com/project"
	LocationLabel    = "xmc.google.com/location"
	ClusterNameLabel = "xmc.google.com/cluster-name"
)

// Identity is a cluster's name in Google Cloud. The zero value means unknown.
type Identity struct {
	Project, Location, Name string
}

// IdentitySource is where an identity came from.
type IdentitySource string

// The sources of an identity, in order of precedence.
const (
	IdentityFromConfig     IdentitySource = "Config"
	IdentityFromLabels     IdentitySource = "Labels"
	IdentityFromProfile    IdentitySource = "ClusterProfile"
	IdentityFromEndpoint   IdentitySource = "Endpoint"
	IdentityFromKubeconfig IdentitySource = "Kubeconfig"
)

var gcloudClusterEntry = regexp.MustCompile(`^gke_([a-z0-9][a-z0-9.:-]{0,127})_([a-z0-9-]{1,63})_([a-z0-9-]{1,63})$`)

// parseClusterEntry reads the name that gcloud gives a cluster in a kubeconfig,
// gke_PROJECT_LOCATION_NAME. For any other name it returns the zero Identity.
func parseClusterEntry(entry string) Identity {
	parts := gcloudClusterEntry.FindStringSubmatch(entry)
	if parts == nil {
		return Identity{}
	}
	return Identity{Project: parts[1], Location: parts[2], Name: parts[3]}
}

// parseLabels returns an identity if all three labels are set. Otherwise it returns the keys of the missing labels.
func parseLabels(labels map[string]string) (identity Identity, missing []string) {
	for _, key := range []string{ProjectLabel, LocationLabel, ClusterNameLabel} {
		if labels[key] == "" {
			missing = append(missing, key)
		}
	}
	if missing != nil {
		return Identity{}, missing
	}
	return Identity{Project: labels[ProjectLabel], Location: labels[LocationLabel], Name: labels[ClusterNameLabel]}, nil
}

// declaredIdentity returns the identity that the operator has set in the configuration or in labels, or
// else advice on how to set one. It ignores the member's name, which need not be the cluster's name.
func declaredIdentity(member Member) Identification {
	if member.Identity != (Identity{}) {
		return Identification{Identity: member.Identity, Source: IdentityFromConfig}
	}
	identity, missing := parseLabels(member.Labels)
	if missing == nil {
		return Identification{Identity: identity, Source: IdentityFromLabels}
	}
	return Identification{Advice: fmt.Sprintf(
		"Label the MultiKueueCluster with %s, or set the worker's identity in the hub's configuration.", strings.Join(missing, ", "))}
}

func (i Identification) declared() bool {
	return i.Source == IdentityFromConfig || i.Source == IdentityFromLabels
}

// clues are what a member's ClusterProfile and kubeconfig say about which cluster the member is.
type clues struct {
	profile *inventory.ClusterProfile // Nil if the member has no ClusterProfile.
	access  kubeconfig.Access         // It has no Config if it was refused.
}

// locate returns the listed cluster that has the profile's membership, and the one at the member's server.
func (c clues) locate(view *gke.View) (inFleet, atServer *gke.Cluster) {
	atServer = view.At(c.access.Server, c.access.CA)
	if c.profile == nil {
		return nil, atServer
	}
	for _, offer := range profile.Offers(c.profile) {
		atServer = cmp.Or(atServer, view.At(offer.Cluster.Server, offer.Cluster.CertificateAuthorityData))
	}
	return view.Member(gke.ParseMembership(c.profile.Annotations[profile.MembershipAnnotation])), atServer
}

// identify takes the whole identity from the first source that has one, and returns the cluster that
// Google lists for the member, if any.
func identify(member Member, from clues, view *gke.View) (Identification, *gke.Cluster) {
	inFleet, atServer := from.locate(view)
	var annotated gke.Name
	if from.profile != nil {
		annotated = view.WithProjectID(gke.ParseName(from.profile.Annotations[profile.ClusterNameAnnotation]))
	}
	who := declaredIdentity(member)
	switch entry := parseClusterEntry(from.access.ClusterEntry); {
	case who.declared():
	case hasIdentity(inFleet):
		who = Identification{Identity: Identity(inFleet.Name), Source: IdentityFromProfile}
	case isIdentity(annotated):
		who = Identification{Identity: Identity(annotated), Source: IdentityFromProfile}
	case hasIdentity(atServer):
		who = Identification{Identity: Identity(atServer.Name), Source: IdentityFromEndpoint}
	case entry != (Identity{}):
		who = Identification{Identity: entry, Source: IdentityFromKubeconfig}
	}

	named := view.Named(gke.Name(who.Identity))
	if located := cmp.Or(inFleet, atServer); named == nil && !hasIdentity(located) {
		// Google has no name for the cluster that could contradict this identity. That is so for a cluster outside GKE.
		return who, located
	}
	return who, named
}

func hasIdentity(cluster *gke.Cluster) bool { return cluster != nil && isIdentity(cluster.Name) }

// isIdentity reports whether a name can serve as an identity. A name with a project number cannot,
// since export and the console's links need the project's ID.
func isIdentity(name gke.Name) bool {
	return name != (gke.Name{}) && !gke.IsProjectNumber(name.Project)
}
