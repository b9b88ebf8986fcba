package model

import (
	"slices"
	"time"
)

// MaxEvictions is how many evictions are kept for one Workload, and in one report.
const MaxEvictions = 8

// Eviction is a Workload's Evicted condition, with what Kueue clears as it evicts.
type Eviction struct {
	Condition
	// From is the worker that the Workload named, if that was seen.
	From string
	// Objection is the message of the admission check that led to the eviction, if that was seen.
	Objection string
}

func evictionsAfter(life WorkloadLife, wl *Workload) []Eviction {
	known := life.Evicted
	if wl.Eviction == nil || len(known) > 0 && known[len(known)-1].Condition == *wl.Eviction {
		return known
	}
	eviction := Eviction{Condition: *wl.Eviction, From: wl.ClusterName, Objection: wl.Objection}
	if before := life.Workload; before != nil && before.Evictions+1 >= wl.Evictions {
		if eviction.From == "" {
			eviction.From = before.ClusterName
		}
		if eviction.Objection == "" {
			eviction.Objection = before.Objection
		}
	}
	return append(slices.Clip(known[max(0, len(known)+1-MaxEvictions):]), eviction)
}

// EvictedAround reports whether one of the evictions began within a margin of a time.
func EvictedAround(evictions []Eviction, t time.Time, margin time.Duration) bool {
	return slices.ContainsFunc(evictions, func(e Eviction) bool { return e.At.Sub(t).Abs() <= margin })
}
