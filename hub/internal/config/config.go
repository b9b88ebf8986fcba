// Package config reads and checks the hub's configuration file.
package config

import (
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// Kind is the file's kind.
const Kind = "HubConfig"

// Config is the hub's configuration. The comment on each key becomes its row in docs/configuration.md.
type Config struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	Manager Manager `json:"manager,omitzero"`
	Kueue   Kueue   `json:"kueue"`
	// Workers gives the hub its own access to some MultiKueueClusters. Listing a cluster does not make it a worker.
	Workers         []Worker        `json:"workers,omitempty"`
	Google          Google          `json:"google"`
	ClusterProfiles ClusterProfiles `json:"clusterProfiles,omitzero"`
	Connections     Connections     `json:"connections"`
	// TeamLabels are the labels that say who pays. A job that lacks one inherits it from its namespace.
	TeamLabels []string `json:"teamLabels,omitempty"`
	// ExcludeKinds are the kinds that get no new runs, such as `Pod`. An unknown kind needs its group, as in
	// `RayService.ray.io`.
	ExcludeKinds kinds.Names             `json:"excludeKinds,omitempty"`
	Accelerators []model.AcceleratorRule `json:"accelerators,omitempty"`
	// CauseRules are up to 50 rules that add a hint to a container's failure.
	CauseRules []model.CauseRule `json:"causeRules,omitempty"`
	Logs       Logs              `json:"logs"`
	// Retention is how long an MLRun stays after its run has ended.
	Retention      Duration       `json:"retention"`
	History        History        `json:"history"`
	Server         Server         `json:"server,omitzero"`
	Prices         usage.Prices   `json:"prices,omitzero"`
	Backfill       Backfill       `json:"backfill"`
	LeaderElection LeaderElection `json:"leaderElection"`
	// Notifications lists up to 64 destinations for notifications.
	Notifications []Destination `json:"notifications,omitempty"`
	Export        Export        `json:"export"`
}

// Manager gives the manager cluster's connection and Google Cloud identity.
type Manager struct {
	// GKE is the manager's `project`, `location` and `name`, to reach it through GKE. It replaces the other three keys.
	GKE v1alpha1.ClusterIdentity `json:"gke,omitzero"`
	// Kubeconfig is the manager's kubeconfig file. The default is as for kubectl, or else the pod's ServiceAccount.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Context is the context in that file.
	Context string `json:"context,omitempty"`
	// Identity is the manager's `project`, `location` and `name`, for the run IDs of local jobs. The default is from the
	// kubeconfig.
	Identity v1alpha1.ClusterIdentity `json:"identity,omitzero"`
}

// Kueue repeats two settings of the manager's Kueue that no API object shows.
type Kueue struct {
	// Namespace has the workers' kubeconfig Secrets and ClusterProfiles.
	Namespace string `json:"namespace"`
	// Origin must equal Kueue's `multiKueue.origin`, or no copy is recognised.
	Origin string `json:"origin"`
}

// Worker gives one MultiKueueCluster's connection, its Google Cloud identity, or both.
type Worker struct {
	// Name is the MultiKueueCluster's name.
	Name string `json:"name"`
	// Kubeconfig is the worker's kubeconfig file.
	Kubeconfig string `json:"kubeconfig,omitempty"`
	// Context is the context in that file, or else in your own kubeconfig.
	Context string `json:"context,omitempty"`
	// Identity is the worker's `project`, `location` and `name`.
	Identity v1alpha1.ClusterIdentity `json:"identity,omitzero"`
}

// Connections tunes the watch on each worker.
type Connections struct {
	// ProbeInterval is how often each cluster, its credentials and this file are checked.
	ProbeInterval Duration `json:"probeInterval"`
	// ProbeTimeout is how long a worker has to answer.
	ProbeTimeout Duration `json:"probeTimeout"`
	// SyncTimeout is how long listing one kind's objects may take.
	SyncTimeout Duration `json:"syncTimeout"`
}

// Backfill limits the writes for jobs that ended before the hub started.
type Backfill struct {
	// RunsPerSecond is how fast old runs are recorded, exported and deleted.
	RunsPerSecond int `json:"runsPerSecond"`
}

// LeaderElection says where the hub's Lease is on the manager.
type LeaderElection struct {
	// Namespace has the Lease. It must be the one that runhub was installed in.
	Namespace string `json:"namespace"`
}

// Default returns the configuration of a hub that has no file.
func Default() *Config {
	return &Config{
		APIVersion: v1alpha1.APIVersion,
		Kind:       Kind,
		Kueue:      Kueue{Namespace: "kueue-system", Origin: "multikueue"},
		// At this rate, two hubs use half of Connect Gateway's 2,400 requests a minute, and leave the rest to Kueue and
		// kubectl.
		Google: Google{Routes: allRoutes(), RefreshInterval: Duration{time.Minute}, GatewayRequestsPerMinute: 600},
		Connections: Connections{
			ProbeInterval: Duration{10 * time.Second},
			ProbeTimeout:  Duration{5 * time.Second},
			SyncTimeout:   Duration{2 * time.Minute},
		},
		// A month and a few days, so that kubectl and the page still show last month.
		Retention:      Duration{35 * day},
		Logs:           Logs{Relay: true, Tails: true, Retention: Duration{30 * day}},
		Server:         Server{SessionLifetime: Duration{8 * time.Hour}},
		Backfill:       Backfill{RunsPerSecond: 20},
		LeaderElection: LeaderElection{Namespace: "runhub-system"},
		Export: Export{
			Mode: ExportDisabled, Kinds: kinds.Names{"JobSet", "TrainJob"}, CreateAfter: Duration{2 * time.Minute}, CloseDeadline: Duration{day},
			Endpoint: "https://hypercomputecluster.googleapis.com/v1alpha",
		},
	}
}
