// Package mldiag is a small REST client for the runs of Google's ML Diagnostics, which no official
// Go client covers. It has not been tried against the live service.
//
// It never sleeps or retries. An Error says what went wrong and how long to wait, and the caller's
// queue does the waiting.
package mldiag

import (
	"net/url"
	"regexp"
	"strings"
)

// Destination is a project and a region.
type Destination struct{ Project, Region string }

func (d Destination) String() string { return d.Project + "/" + d.Region }

func (d Destination) path() string {
	return "projects/" + url.PathEscape(d.Project) + "/locations/" + url.PathEscape(d.Region)
}

// Name identifies a run. The ID alone does not, since clusters of the same name in two projects derive the same IDs.
type Name struct {
	Destination
	ID string
}

func (n Name) path() string {
	return n.Destination.path() + "/machineLearningRuns/" + url.PathEscape(n.ID)
}

// ConsoleLink returns the run's page in the Google Cloud console.
func (n Name) ConsoleLink() string {
	return "https://console.cloud.google.com/kubernetes/aiml/run/" + url.PathEscape(n.Region) + "/" + url.PathEscape(n.ID) +
		"?project=" + url.QueryEscape(n.Project)
}

var (
	zonePattern = regexp.MustCompile(`^(.+[0-9])-[a-z][a-z0-9]*$`)
	// The longest known ID has 73 characters. The pattern allows 512, as the MLRun's schema does.
	runIDPattern = regexp.MustCompile(`machineLearningRuns/([A-Za-z0-9](?:[A-Za-z0-9._-]{0,510}[A-Za-z0-9])?)`)
)

// RegionOf returns the region of a zone, or a region as it is.
func RegionOf(location string) string {
	if parts := zonePattern.FindStringSubmatch(location); parts != nil {
		return parts[1]
	}
	return location
}

// runIDIn finds a run's ID in a resource name or a message. Only the ID is taken from an answer,
// since the project there may be a number.
func runIDIn(text string) string {
	if parts := runIDPattern.FindStringSubmatch(text); parts != nil {
		return parts[1]
	}
	return ""
}

// Cluster is a GKE cluster as a run names it.
type Cluster struct{ Project, Location, Name string }

func (c Cluster) String() string {
	return "projects/" + c.Project + "/locations/" + c.Location + "/clusters/" + c.Name
}

// parseCluster accepts a resource path with or without a prefix, or a bare name.
func parseCluster(path string) Cluster {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	cluster := Cluster{Name: parts[len(parts)-1]}
	for i := len(parts) - 4; i >= 0; i -= 2 {
		switch parts[i] {
		case "projects":
			cluster.Project = parts[i+1]
		case "locations", "zones":
			cluster.Location = parts[i+1]
		}
	}
	return cluster
}

// MayBe reports whether c, from an answer, can be the known cluster. A project number in an answer
// cannot be compared with an ID, and launch scripts give a zonal cluster's region as its location.
func (c Cluster) MayBe(known Cluster) bool {
	noProjectID := strings.Trim(c.Project, "0123456789") == ""
	inPlace := c.Location == "" || c.Location == known.Location || c.Location == RegionOf(known.Location)
	return c.Name == known.Name && inPlace && (noProjectID || c.Project == known.Project)
}
