package providers

import (
	"fmt"
	"regexp"
	"strings"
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

// identify takes the whole identity from the first source that has one. A member's own name is no
// source: it need not be the cluster's.
func identify(member Member, clusterEntry string) Identification {
	if member.Identity != (Identity{}) {
		return Identification{Identity: member.Identity, Source: IdentityFromConfig}
	}
	identity, missing := parseLabels(member.Labels)
	if missing == nil {
		return Identification{Identity: identity, Source: IdentityFromLabels}
	}
	if identity := parseClusterEntry(clusterEntry); identity != (Identity{}) {
		return Identification{Identity: identity, Source: IdentityFromKubeconfig}
	}
	return Identification{Advice: fmt.Sprintf(
		"Label the MultiKueueCluster with %s, or set the worker's identity in the hub's configuration.", strings.Join(missing, ", "))}
}
