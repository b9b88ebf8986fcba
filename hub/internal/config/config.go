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

// Config is the hub's configuration. docs/configuration.md describes each key.
type Config struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`

	Manager         Manager                 `json:"manager,omitzero"`
	Kueue           Kueue                   `json:"kueue"`
	Workers         []Worker                `json:"workers,omitempty"`
	Google          Google                  `json:"google"`
	ClusterProfiles ClusterProfiles         `json:"clusterProfiles,omitzero"`
	Connections     Connections             `json:"connections"`
	TeamLabels      []string                `json:"teamLabels,omitempty"`
	ExcludeKinds    kinds.Names             `json:"excludeKinds,omitempty"`
	Accelerators    []model.AcceleratorRule `json:"accelerators,omitempty"`
	CauseRules      []model.CauseRule       `json:"causeRules,omitempty"`
	Logs            Logs                    `json:"logs"`
	Retention       Duration                `json:"retention"`
	History         History                 `json:"history"`
	Server          Server                  `json:"server,omitzero"`
	Prices          usage.Prices            `json:"prices,omitzero"`
	Backfill        Backfill                `json:"backfill"`
	LeaderElection  LeaderElection          `json:"leaderElection"`
	Notifications   []Destination           `json:"notifications,omitempty"`
	Export          Export                  `json:"export"`
}

// Manager says how to reach the manager cluster, and who it is.
type Manager struct {
	// GKE stands in for all the rest.
	GKE        v1alpha1.ClusterIdentity `json:"gke,omitzero"`
	Kubeconfig string                   `json:"kubeconfig,omitempty"`
	Context    string                   `json:"context,omitempty"`
	Identity   v1alpha1.ClusterIdentity `json:"identity,omitzero"`
}

// Kueue repeats two settings of the manager's Kueue that no API object shows.
type Kueue struct {
	Namespace string `json:"namespace"`
	Origin    string `json:"origin"`
}

// Worker says how to reach the MultiKueueCluster of that name, or who it is, or both.
type Worker struct {
	Name       string                   `json:"name"`
	Kubeconfig string                   `json:"kubeconfig,omitempty"`
	Context    string                   `json:"context,omitempty"`
	Identity   v1alpha1.ClusterIdentity `json:"identity,omitzero"`
}

// Connections tunes the watch on each worker.
type Connections struct {
	ProbeInterval Duration `json:"probeInterval"`
	ProbeTimeout  Duration `json:"probeTimeout"`
	SyncTimeout   Duration `json:"syncTimeout"`
}

// Backfill limits the writes for jobs that ended before the hub started.
type Backfill struct {
	RunsPerSecond int `json:"runsPerSecond"`
}

// LeaderElection places the hub's Lease on the manager.
type LeaderElection struct {
	Namespace string `json:"namespace"`
}

// Default returns the configuration of a hub that has no file.
func Default() *Config {
	return &Config{
		APIVersion: v1alpha1.APIVersion,
		Kind:       Kind,
		Kueue:      Kueue{Namespace: "kueue-system", Origin: "multikueue"},
		// Two hubs then take half of the gateway's 2,400 a minute, and leave the rest to Kueue and kubectl.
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
