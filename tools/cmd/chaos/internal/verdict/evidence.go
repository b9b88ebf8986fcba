// Package verdict judges what the hub recorded in a chaos trial against what the trial saw for
// itself. It is pure, and shares no logic with the hub.
package verdict

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	spokeapi "runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/tools/emulator"
)

// Evidence is all that is known at one moment.
type Evidence struct {
	// Sources and Copies are the trial's own observations.
	Sources []Source
	Copies  []Copy
	// Injections are what it did.
	Injections []Injection
	// The rest is what the hub and the spokes wrote.
	Runs []v1alpha1.MLRun
	// Filed are the runs in the history, and Tails its log tails.
	Filed     []v1alpha1.MLRun
	Tails     []spokeapi.Tail
	Reports   []spokeapi.JobSetReport
	CloudRuns []emulator.Run
}

// Source is a JobSet on the manager. No name is used twice.
type Source struct {
	Name string
	UID  types.UID
	// SeenAt and DeletedAt are when the trial first saw it, and saw it go.
	SeenAt, DeletedAt time.Time
	// DeletedUnwatched is true if that was while the hub could not follow the manager, or just before.
	DeletedUnwatched bool
	// Result is its terminal condition or, failing that, its Workload's.
	Result v1alpha1.Phase
	// Orphaned is true if Kueue finished its Workload because it, or only its copy, was deleted.
	Orphaned bool
}

// Deleted reports whether the JobSet has gone.
func (s Source) Deleted() bool { return !s.DeletedAt.IsZero() }

// has reports whether a run is the JobSet's. One that was made from a report has only its name.
func (s Source) has(run v1alpha1.MLRun) bool {
	return run.Spec.Source.UID == s.UID || run.Spec.Source.UID == "" && run.Spec.Source.Name == s.Name
}

// Over reports whether the JobSet will never run again.
func (s Source) Over() bool { return s.Result != "" || s.Deleted() || s.Orphaned }

// Copy is a JobSet on a worker.
type Copy struct {
	Namespace, Name string
	UID             types.UID
	CreatedAt       time.Time
	Cluster         string
	Identity        v1alpha1.ClusterIdentity
	// StartedAt is when its status first showed a pod. It is zero if it never did.
	StartedAt time.Time
	Result    v1alpha1.Phase
	Gone      bool
	// RivalRunID is the cloud run that a rival in its pods wrote to, if any.
	RivalRunID string
}

// Started reports whether the copy ever had a pod.
func (c Copy) Started() bool { return !c.StartedAt.IsZero() }

// Over reports whether the copy has finished or gone.
func (c Copy) Over() bool { return c.Result != "" || c.Gone }

func (c Copy) String() string { return fmt.Sprintf("%s, copy %s on %s", c.Name, c.UID, c.Cluster) }

// runID is what the SDK derives in the copy's pods.
func (c Copy) runID() string {
	raw := strings.Join([]string{c.Identity.Name, c.Namespace, "JobSet", c.Name, c.CreatedAt.UTC().Format("20060102-150405")}, "_")
	return fmt.Sprintf("%x", sha256.Sum256([]byte(raw)))
}

// workload is how a cloud run names the copy. Copies made in one second share it.
func (c Copy) workload() emulator.Workload {
	return emulator.Workload{
		Cluster:   fmt.Sprintf("projects/%s/locations/%s/clusters/%s", c.Identity.Project, c.Identity.Location, c.Identity.Name),
		Namespace: c.Namespace, Kind: "JobSet", Name: c.Name, CreatedAt: c.CreatedAt.UTC(),
	}
}
