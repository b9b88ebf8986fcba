// Package api has what the hub's HTTPS API and its clients agree on. The hub's openapi.yaml describes it.
package api

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/usage"
)

// These are the API's paths. The path of one run is RunsPath/NAMESPACE/NAME.
const (
	StatusPath  = "/api/v1/status"
	OpenAPIPath = "/api/v1/openapi.json"
	RunsPath    = "/api/v1/runs"
	UsagePath   = "/api/v1/usage"
	NodesPath   = "/api/v1/nodes"
	SearchPath  = "/api/v1/search"
	LinksPath   = "/api/v1/links"
	WatchPath   = "/api/v1/watch"
)

// MaxPageSize is the most runs that a page has.
const MaxPageSize = 500

// HubsConfigMap is in the namespace of the hubs' Lease. It has a key for each hub, and a Hub in JSON as its value.
const HubsConfigMap = "runhub-hubs"

// Hub says how to reach one hub.
type Hub struct {
	URL string `json:"url"`
	// CA holds, in PEM, the certificates by which to verify the hub.
	CA        string    `json:"ca"`
	StartedAt time.Time `json:"startedAt"`
}

// HubsIn returns the hubs that have published themselves, in the order of their keys.
func HubsIn(published *corev1.ConfigMap) (hubs []Hub) {
	for _, key := range slices.Sorted(maps.Keys(published.Data)) {
		var hub Hub
		if json.Unmarshal([]byte(published.Data[key]), &hub) == nil {
			hubs = append(hubs, hub)
		}
	}
	return hubs
}

// These are the healthy states of a history.
const (
	HistoryReady   = "Ready"
	HistoryOpening = "Opening"
)

// Status is what a hub tells anybody, so that a client can choose one before it sends credentials.
type Status struct {
	// History is Ready, Opening, or the kind of its fault.
	History string `json:"history"`
	// Since is when the history begins. It is zero if the history cannot be read.
	Since time.Time `json:"since,omitzero"`
}

// RunList is one page of runs, newest first.
type RunList struct {
	Items []*v1alpha1.MLRun `json:"items"`
	// Next is the cursor of the next page, and is empty on the last. A page before that can be short, or empty.
	Next string `json:"next"`
	usage.Completeness
}

// EventType is what an Event tells.
type EventType string

// The types of event.
const (
	// Watching comes first, and then at intervals. A list that is read after it misses nothing.
	Watching EventType = "WATCHING"
	Changed  EventType = "CHANGED"
	// Failed comes last, and has a message.
	Failed EventType = "ERROR"
)

// Event is one line of a watch.
type Event struct {
	Type    EventType       `json:"type"`
	Run     *v1alpha1.MLRun `json:"run,omitempty"`
	Message string          `json:"message,omitempty"`
}
