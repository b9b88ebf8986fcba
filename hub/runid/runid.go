// Package runid derives the ID under which the ML Diagnostics SDK files a workload's run.
package runid

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"time"
)

// Workload is an object as its own pods see it. Under MultiKueue that is the copy on the worker,
// not the original on the manager.
type Workload struct {
	// Cluster is the GKE cluster's name, or its resource path.
	Cluster string
	// Namespace, Kind and Name are the object's own. The kind is case-sensitive: "JobSet".
	Namespace, Kind, Name string
	// CreatedAt is the object's creationTimestamp.
	CreatedAt time.Time
}

// Derive returns the 64 hex digits of the workload's run ID. It refuses an incomplete workload,
// whose ID no SDK would ever use.
func Derive(w Workload) (string, error) {
	path := strings.TrimRight(w.Cluster, "/")
	cluster := path[strings.LastIndex(path, "/")+1:]
	switch {
	case cluster == "" || w.Namespace == "" || w.Kind == "" || w.Name == "":
		return "", errors.New("a run ID needs the workload's cluster, namespace, kind and name")
	case w.CreatedAt.IsZero():
		return "", errors.New("a run ID needs the workload's creationTimestamp")
	}
	parts := []string{cluster, w.Namespace, w.Kind, w.Name, w.CreatedAt.UTC().Format("20060102-150405")}
	digest := sha256.Sum256([]byte(strings.Join(parts, "_")))
	return hex.EncodeToString(digest[:]), nil
}
