package record

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers"
)

// gather collects all that a decision about a run rests on.
func (r *reconciler) gather(run *v1alpha1.MLRun, replacedAt time.Time) correlate.Input {
	kind, now := kinds.Of(run), r.Clock.Now()
	key, lag := kind.Key(run.Namespace, run.Spec.Source.Name), r.lagOf(ledger.Manager, r.Manager, kind)
	input := correlate.Input{
		Run: run, Kind: kind.Traits, ReplacedAt: replacedAt, Accelerators: r.Accelerators, Origin: r.Origin, Retention: r.Retention, Now: now,
		TeamLabels: r.TeamLabels, Rules: r.Rules, Namespace: r.watches.namespaceOf(run),
		Clusters: map[string]correlate.Cluster{ledger.Manager: {
			Link: correlate.Up, Identity: r.ManagerIdentity, WatchingSince: r.startedAt, ConfirmedAt: now.Add(-lag), Lag: lag,
		}},
	}
	if manager := input.Clusters[ledger.Manager]; r.Manager.State(kind.Resource().GroupResource()).Unwatched() {
		manager.Link = correlate.Down
		input.Clusters[ledger.Manager] = manager
	}
	if run.Status.User == "" {
		input.StampedSince = r.watches.stampedSince()
	}
	first := r.seen.Get(key)
	consulted, all := correlate.ClustersToConsult(run, first)
	if all {
		consulted = append(consulted, r.Fleet.Names()...)
	}
	for _, name := range consulted {
		if _, done := input.Clusters[name]; !done {
			input.Clusters[name] = r.viewOf(name, kind, first.Workloads, now)
		}
	}
	// Read again, after the clusters: a worker counts as up only once its copies are in the ledger.
	input.Seen = r.seen.Get(key)
	input.Preemptors = r.watches.preemptorsOf(input.Seen)
	for _, report := range input.Seen.Reports {
		if view, consulted := input.Clusters[report.Cluster]; consulted && report.Interruptions != nil {
			if worker := r.watches.cluster(report.Cluster); worker != nil {
				view.Tails = observe.TailsOf(worker.Source, key)
				input.Clusters[report.Cluster] = view
			}
		}
	}
	for _, wl := range slices.Concat(input.Seen.Workloads, input.Seen.RemoteWorkloads) {
		if view, consulted := input.Clusters[wl.Cluster]; consulted && len(wl.Grants) > 0 && (wl.Cluster == ledger.Manager) == run.Spec.Local {
			if cluster := r.watches.cluster(wl.Cluster); cluster != nil {
				view.Flavors = kinds.AddFlavorLabels(view.Flavors, cluster.Source, wl.Grants)
				input.Clusters[wl.Cluster] = view
			}
		}
	}
	for i := range run.Status.Attempts {
		if a := &run.Status.Attempts[i]; slices.ContainsFunc(r.Destinations, func(d Destination) bool { return d.Needs(a) }) {
			input.Pinned = append(input.Pinned, a.Key())
		}
	}
	return input
}

// viewOf says how well the hub sees one kind on a worker.
func (r *reconciler) viewOf(name string, kind kinds.Kind, originals []ledger.WorkloadSighting, now time.Time) correlate.Cluster {
	status, known := r.Fleet.Status(name)
	view := correlate.Cluster{Link: correlate.Down, Identity: v1alpha1.ClusterIdentity(status.Identification.Identity), UID: status.ClusterUID, ConfirmedAt: status.ConfirmedAt}
	if known && status.State == providers.Connecting {
		view.Link = correlate.Pending
	}
	worker := r.watches.cluster(name)
	if worker == nil {
		return view
	}
	if known && status.State == providers.Connected {
		view.Link = correlate.Up
	}
	// A probe can succeed while a watch is still replaying an outage.
	view.Lag = r.lagOf(name, worker.Source, kind)
	confirmations := []time.Time{status.ConfirmedAt, now.Add(-view.Lag)}
	for _, watched := range []kinds.Kind{kind, kind.Child()} {
		state := worker.State(watched.Resource().GroupResource())
		view.WatchingSince, confirmations = model.Later(view.WatchingSince, state.Since), append(confirmations, state.ConfirmedAt)
		if state.Unwatched() {
			view.Link = correlate.Down
		} else if !state.Current() && view.Link == correlate.Up {
			view.Link = correlate.Pending
		}
	}
	view.ConfirmedAt = slices.MinFunc(confirmations, time.Time.Compare)
	view.ReportedSince, view.ReportRetention = reportedSince(worker.Source, kind, now)
	view.Twins, view.SeesWorkloads = twinsOf(worker.Source, originals)
	return view
}

// lagOf returns the largest lag among a cluster's watches that bear on one kind.
func (r *reconciler) lagOf(name string, cluster watch.Source, kind kinds.Kind) (lag time.Duration) {
	for _, resource := range []schema.GroupResource{kind.Resource().GroupResource(), kind.Child().Resource().GroupResource(), kinds.WorkloadResource(), reportResource()} {
		if state := cluster.State(resource); state.Availability != watch.Absent && state.Availability != watch.Forbidden {
			lag = max(lag, r.Lag(name, resource.Resource))
		}
	}
	return lag
}

// twinsOf returns a worker's copies of these Workloads, and whether the hub can tell.
func twinsOf(worker watch.Source, originals []ledger.WorkloadSighting) (byName map[string]*model.Workload, known bool) {
	twins := workloadsOn(worker)
	for _, original := range originals {
		if twin, found := twins.Get(original.Namespace, original.Name); found {
			if byName == nil {
				byName = map[string]*model.Workload{}
			}
			byName[original.Name] = twin
		}
	}
	return byName, twins.Synced()
}

// reportedSince returns since when a worker's spoke has reported every copy of a kind, and how long the spoke keeps
// a report. Both are zero unless a spoke is running there and the hub has its reports.
func reportedSince(worker watch.Source, kind kinds.Kind, now time.Time) (since time.Time, retention time.Duration) {
	if worker.State(reportResource()).Availability != watch.Watching {
		return since, 0
	}
	for _, spoke := range watch.NewFeed[*observe.SpokeStatus](worker.Informer(spokeResource())).List() {
		if from := spoke.WatchingSince(kind.Child().Object().Kind); spoke.ValidUntil.After(now) && !from.IsZero() && (since.IsZero() || from.Before(since)) {
			since, retention = from, spoke.ReportRetention
		}
	}
	return since, retention
}

func workloadsOn(cluster watch.Source) *watch.Feed[*model.Workload] {
	return watch.NewFeed[*model.Workload](cluster.Informer(kinds.WorkloadResource()))
}

func reportResource() schema.GroupResource { return observe.Reports().Resource.GroupResource() }
func spokeResource() schema.GroupResource  { return observe.Spokes().Resource.GroupResource() }
