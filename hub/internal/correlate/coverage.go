package correlate

import (
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// This file says what the hub may conclude from a cluster's silence.

// withoutStrangers returns the clusters, with a worker marked Down if its name now leads to a different cluster
// than the one on which Kueue still runs an attempt. Once Kueue gives up on that copy, the worker has really been
// replaced, and the copy's absence from the new cluster ends the attempt.
func (v *view) withoutStrangers() map[string]Cluster {
	clusters := v.Clusters
	for i := range v.stored.Attempts {
		a := &v.stored.Attempts[i]
		if c := clusters[a.Cluster]; a.Open() && a.ClusterUID != "" && c.UID != "" && c.UID != a.ClusterUID && v.kueueCountsOn(a) {
			clusters = maps.Clone(clusters)
			clusters[a.Cluster] = Cluster{Link: Down}
		}
	}
	return clusters
}

// kueueCountsOn reports whether the admission that an attempt was started for still stands.
func (v *view) kueueCountsOn(a *v1alpha1.Attempt) bool {
	wl := v.workloadState()
	if v.workload == nil || v.workload.Gone || wl.Finish != nil || wl.ClusterName != a.Cluster {
		return false
	}
	return wl.Evictions == 0 || !model.Began(a).Before(wl.ReservedAt) || a.AdmittedAt != nil && !a.AdmittedAt.Time.Before(wl.AdmittedAt)
}

// confirmedAfter reports whether the hub has heard all that happened on a cluster up to a time.
func (v *view) confirmedAfter(cluster string, t time.Time) bool {
	c := v.Clusters[cluster]
	return c.Link == Up && !c.ConfirmedAt.Before(t.Add(watchLag))
}

// allWorkersCovered reports whether every copy that ran after the latest known attempt, and before
// the run's end, would have left a trace in a watch or in a spoke's report.
func (v *view) allWorkersCovered(latest *v1alpha1.Attempt, end ending) bool {
	from, lastKnown := v.Run.Spec.Source.CreatedAt.Time, v.Run.Spec.Source.CreatedAt.Time
	if latest != nil {
		from, lastKnown = model.Began(latest), end.at
		if !latest.Open() {
			lastKnown = latest.EndedAt.Time
		}
	}
	from = from.Add(time.Second) // A copy still exists a second after its creation, so a watch that began then saw it.
	return !slices.ContainsFunc(v.workers(), func(name string) bool {
		c := v.Clusters[name]
		reported := !c.ReportedSince.IsZero() && !c.ReportedSince.After(from) && lastKnown.Add(c.ReportRetention).After(v.Now)
		return !v.heardUpTo(name, end) || c.WatchingSince.After(from) && !reported
	})
}

// heardUpTo reports whether the hub has a cluster's state as of a run's end, or a later one.
func (v *view) heardUpTo(cluster string, end ending) bool {
	c := v.Clusters[cluster]
	// A stall can hold back what a list has found, so the list must be confirmed too.
	listedSince := c.Link == Up && c.WatchingSince.After(end.at.Add(watchLag)) && !c.ConfirmedAt.Before(c.WatchingSince)
	return listedSince || v.confirmedAfter(cluster, end.seenAt)
}
