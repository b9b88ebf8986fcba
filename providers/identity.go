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

var gcloudClusterEntry = regexp.MustCompile(`^gke_([a-z0-9.:-]{1,128})_([a-z0-9-]{1,63})_([a-z0-9-]{1,63})$`)

// parseClusterEntry reads the name that gcloud gives a cluster in a kubeconfig,
// gke_PROJECT_LOCATION_NAME. For any other name it returns the zero Identity.
func parseClusterEntry(entry string) Identity {
	parts := gcloudClusterEntry.FindStringSubmatch(entry)
	if parts == nil {
		return Identity{}
	}
	return Identity{Project: parts[1], Location: parts[2], Name: parts[3]}
}

// parseLabels returns an identity only if all three labels are set, and otherwise those that are not.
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

// declaredIdentity returns the identity that the operator has written down, or else advice. A member's
// own name is no source: it need not be the cluster's.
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

// settled reports whether a further listing could not change the answer.
func (i Identification) settled() bool { return i.Source != "" && i.Source != IdentityFromKubeconfig }

// clues are what a member's own sources say of it.
type clues struct {
	profile *inventory.ClusterProfile // Nil without one.
	access  kubeconfig.Access         // It has no Config if it was refused.
}

// identify takes the whole identity from the first source that has one, and returns the cluster that
// Google lists for it, if any. A fleet member that is not a GKE cluster is listed, but has no identity.
func identify(member Member, from clues, view *gke.View) (Identification, *gke.Cluster) {
	named := func(name gke.Name, source IdentitySource) (Identification, *gke.Cluster) {
		return Identification{Identity: Identity(name), Source: source}, view.Named(name)
	}
	unknown := declaredIdentity(member)
	if unknown.declared() {
		return named(gke.Name(unknown.Identity), unknown.Source)
	}

	var inFleet *gke.Cluster
	located := []*gke.Cluster{view.At(from.access.Server, from.access.CA)}
	if from.profile != nil {
		if inFleet = view.Member(gke.ParseMembership(from.profile.Annotations[profile.MembershipAnnotation])); hasIdentity(inFleet) {
			return named(inFleet.Name, IdentityFromProfile)
		}
		if name := gke.ParseName(from.profile.Annotations[profile.ClusterNameAnnotation]); isIdentity(name) {
			return named(name, IdentityFromProfile)
		}
		for _, offer := range profile.Offers(from.profile) {
			located = append(located, view.At(offer.Cluster.Server, offer.Cluster.CertificateAuthorityData))
		}
	}
	cluster := cmp.Or(located...)
	if hasIdentity(cluster) {
		return named(cluster.Name, IdentityFromEndpoint)
	}
	if identity := parseClusterEntry(from.access.ClusterEntry); identity != (Identity{}) {
		return named(gke.Name(identity), IdentityFromKubeconfig)
	}
	return unknown, cmp.Or(inFleet, cluster)
}

func hasIdentity(cluster *gke.Cluster) bool { return cluster != nil && isIdentity(cluster.Name) }

// isIdentity refuses a project's number, since export and the console's links need its ID.
func isIdentity(name gke.Name) bool {
	return name != (gke.Name{}) && !gke.IsProjectNumber(name.Project)
}
