package emulator

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strings"
	"time"

	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
)

var (
	zoneSuffixPattern = regexp.MustCompile(`-[a-z]$`)
	uncleanPattern    = regexp.MustCompile(`[^a-z0-9]+`)
)

// runID shares no code with the hub on purpose: that the two agree is one of
// the things under test.
func (r Rival) runID(js *jobset.JobSet) string {
	parts := []string{r.Cluster, js.Namespace, "JobSet", js.Name, js.CreationTimestamp.UTC().Format("20060102-150405")}
	if r.Producer == SDKLegacyID {
		return strings.Trim(uncleanPattern.ReplaceAllString(strings.ToLower(strings.Join(parts, "-")), "-"), "-")
	}
	digest := sha256.Sum256([]byte(strings.Join(parts, "_")))
	return hex.EncodeToString(digest[:])
}

// newRun returns the fields that every producer sends for js.
func (r Rival) newRun(js *jobset.JobSet, displayName, tool string) object {
	return object{
		"name":         r.runID(js),
		"displayName":  displayName,
		"orchestrator": "GKE",
		"runPhase":     phaseActive,
		"tools":        []any{object{tool: object{}}},
		"workloadDetails": object{"gke": object{
			"id":         js.Name,
			"kind":       "JobSet",
			"namespace":  js.Namespace,
			"cluster":    "projects/" + r.Project + "/locations/" + r.Location + "/clusters/" + r.Cluster,
			"createTime": js.CreationTimestamp.UTC().Format(time.RFC3339),
		}},
	}
}

func regionOf(location string) string { return zoneSuffixPattern.ReplaceAllString(location, "") }
