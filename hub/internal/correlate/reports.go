package correlate

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// A spoke's report fills in what the hub's own watch missed. It trails the copy, and stands still
// while the spoke is down, so it never overrules that watch.

func findReports(v *view) (reports []ledger.ReportSighting, awaitsList bool) {
	for _, report := range v.Seen.Reports {
		switch {
		case v.Run.Spec.Local, attemptOf(v.stored, report.Copy.UID) == nil && !v.isCopy(report.AsCopy()):
		case v.Clusters[report.Cluster].Link == Pending && report.DeletedAt.IsZero() && v.sightingOf(report.Cluster, report.Copy.UID) == nil:
			awaitsList = true
		default:
			reports = append(reports, report)
		}
	}
	return reports, awaitsList
}

func knownCopies(v *view) []ledger.Sighting {
	known := slices.Clone(v.copies)
	for i := range known {
		known[i].StartedAt = v.startOf(known[i])
	}
	for _, report := range v.reports {
		i := slices.IndexFunc(known, func(s ledger.Sighting) bool { return s.Cluster == report.Cluster && s.UID == report.Copy.UID })
		if i < 0 {
			known = append(known, report.AsCopy())
			continue
		}
		// The hub may have begun watching too late to see the start.
		known[i].StartedAt = cmp.Or(report.StartedAt, known[i].StartedAt)
	}
	for i := range known {
		if v.stillGated(known[i]) {
			known[i].StartedAt = time.Time{}
		}
	}
	v.sortCopies(known)
	return known
}

// startOf returns when a copy started, or zero. For a gated copy, the time has to come from its Workloads.
func (v *view) startOf(s ledger.Sighting) (start time.Time) {
	switch {
	// Kueue has chosen this worker's Workload, so it counts as started although no controller there has adopted it.
	case v.Kind.FromWorkloads && !s.Started() && !s.OnlyAbsent() && !s.Suspended && v.hasWon(s):
		return s.Suspension.At.Time
	// A gated job has pods while it is still queued, so its start is its first admission.
	case v.Kind.Gated && !v.Kind.FromWorkloads && v.Run.Spec.Local:
		for _, wl := range v.workloads {
			if since := admittedBy(wl); !since.IsZero() && (start.IsZero() || since.Before(start)) {
				start = since
			}
		}
		return start
	}
	return s.StartedAt
}

// admittedBy returns a time by which a Workload is known to have been admitted, or zero.
func admittedBy(wl ledger.WorkloadSighting) time.Time {
	switch {
	case len(wl.Grants) > 0:
		return wl.Grants[0].From.Time
	case wl.Evictions > 0 && !wl.HasChecks: // With no admission check to wait for, having had quota means having been admitted.
		return wl.ReleasedAt
	}
	return time.Time{}
}

// hasWon reports whether a worker's Workload is the one that the manager's present admission names. The times are
// compared too, since the same worker can have had a Workload that lost in another round of dispatching.
func (v *view) hasWon(s ledger.Sighting) bool {
	wl, createdAt := v.workloadState(), s.CreationTimestamp.Time
	return s.Cluster == wl.ClusterName && s.Presence == ledger.Present &&
		!createdAt.Add(model.ClockSkew).Before(wl.ReservedAt) && !createdAt.After(wl.AdmittedAt.Add(model.ClockSkew))
}

func (v *view) sightingOf(cluster string, uid types.UID) *ledger.Sighting {
	if i := slices.IndexFunc(v.copies, func(s ledger.Sighting) bool { return s.Cluster == cluster && s.UID == uid }); i >= 0 {
		return &v.copies[i]
	}
	return nil
}

func (v *view) reportOf(cluster string, uid types.UID) *observe.Report {
	if i := slices.IndexFunc(v.reports, func(r ledger.ReportSighting) bool { return r.Cluster == cluster && r.Copy.UID == uid }); i >= 0 {
		return v.reports[i].Report
	}
	return nil
}

func (v *view) mergeReport(a *v1alpha1.Attempt, report *observe.Report) {
	a.Restarts = max(a.Restarts, report.Copy.Restarts)
	a.FirstFailure = cmp.Or(a.FirstFailure, report.FirstFailure)
	// A newer report wins, since a pod that seemed to fail can turn out to have been disrupted.
	if v.Clusters[a.Cluster].Link == Up && report.Interruptions != nil {
		a.FirstFailure = report.FirstFailure
	}
	// The cache of a worker that is down may be old, and would undo what another hub wrote.
	if v.Clusters[a.Cluster].Link != Down || report.Copy.Finished() || !report.DeletedAt.IsZero() {
		a.Placement = report.Placement
		a.Placement.Domains = slices.Clone(report.Placement.Domains)
	}

	if s := v.sightingOf(a.Cluster, a.UID); s != nil && s.Presence == ledger.Present || a.Result.Phase != "" {
		return
	}
	switch {
	case report.Copy.Finished():
		a.Result = report.Copy.Result
		end(a, report.Copy.FinishedAt, false)
	case !report.DeletedAt.IsZero():
		mergeDeletion(a, report.Life)
	case a.Open() && a.Evidence == v1alpha1.EvidenceReport:
		a.State = v1alpha1.AttemptStarting
		if n := len(a.Pauses); n > 0 && a.Pauses[n-1].To == nil {
			a.State = v1alpha1.AttemptSuspended
		} else if last := len(a.Intervals) - 1; a.ReadinessUnknown || last < 0 && a.ReadyAt != nil || last >= 0 && a.Intervals[last].Activity == v1alpha1.ActivityRunning {
			a.State = v1alpha1.AttemptRunning
		}
	}
}
