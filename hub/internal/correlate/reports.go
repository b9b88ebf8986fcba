package correlate

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// A spoke's report fills in what the hub's own watch missed. It trails the copy, and stands still
// while the spoke is down, so it never overrules that watch.

func (e *evaluation) findReports() {
	if e.Run.Spec.Local {
		return
	}
	for _, report := range e.Seen.Reports {
		if e.attemptOf(report.Copy.UID) == nil && !e.isCopy(report.AsCopy()) {
			continue
		}
		if e.Clusters[report.Cluster].Link == Pending && report.DeletedAt.IsZero() && e.sightingOf(report.Cluster, report.Copy.UID) == nil {
			e.reached(e.Now.Add(evidencePoll)) // The copy itself is about to be listed.
			continue
		}
		e.reports = append(e.reports, report)
	}
}

// knownCopies returns the copies that the hub or a spoke saw, oldest first.
func (e *evaluation) knownCopies() []observe.Sighting {
	known := slices.Clone(e.copies)
	for _, report := range e.reports {
		i := slices.IndexFunc(known, func(s observe.Sighting) bool { return s.Cluster == report.Cluster && s.UID == report.Copy.UID })
		if i < 0 {
			known = append(known, report.AsCopy())
			continue
		}
		// The hub may have come too late to see these happen.
		known[i].StartedAt, known[i].ReadyAt = cmp.Or(report.StartedAt, known[i].StartedAt), cmp.Or(report.ReadyAt, known[i].ReadyAt)
	}
	e.sortCopies(known)
	return known
}

func (e *evaluation) sightingOf(cluster string, uid types.UID) *observe.Sighting {
	if i := slices.IndexFunc(e.copies, func(s observe.Sighting) bool { return s.Cluster == cluster && s.UID == uid }); i >= 0 {
		return &e.copies[i]
	}
	return nil
}

func (e *evaluation) reportOf(cluster string, uid types.UID) *observe.Report {
	if i := slices.IndexFunc(e.reports, func(r observe.ReportSighting) bool { return r.Cluster == cluster && r.Copy.UID == uid }); i >= 0 {
		return e.reports[i].Report
	}
	return nil
}

func (e *evaluation) mergeReport(a *v1alpha1.Attempt, report *observe.Report) {
	mergeProgress(a, report.Copy.Restarts, report.ReadyAt)
	a.FirstFailure = cmp.Or(a.FirstFailure, report.FirstFailure)
	// The cache of a worker that is down may be old, and would undo what another hub wrote.
	if e.Clusters[a.Cluster].Link != Down || report.Copy.Finished() || !report.DeletedAt.IsZero() {
		a.Placement = report.Placement
		a.Placement.Domains = slices.Clone(report.Placement.Domains)
	}

	if s := e.sightingOf(a.Cluster, a.UID); s != nil && s.Presence == observe.Present || !a.Open() && !a.EndUnseen {
		return
	}
	switch deletedAt := notBefore(report.DeletedAt, started(a)); {
	case report.Copy.Finished():
		a.Result = report.Copy.Result
		end(a, report.Copy.FinishedAt, false)
	case !report.DeletedAt.IsZero():
		// Of two upper bounds, the earlier is the better.
		if a.Open() || !report.DeletionUnseen || deletedAt.Before(a.EndedAt.Time) {
			end(a, deletedAt, report.DeletionUnseen)
		}
	case a.Open() && a.Evidence == v1alpha1.EvidenceReport:
		a.State = v1alpha1.AttemptStarting
		if a.ReadyAt != nil {
			a.State = v1alpha1.AttemptRunning
		}
	}
}

// outlivedRun reports whether a spoke saw the attempt's copy go unfinished once the run was over. One
// that went earlier proves nothing: a later copy may have finished on a worker with no spoke.
func (e *evaluation) outlivedRun(a *v1alpha1.Attempt) bool {
	return e.reportOf(a.Cluster, a.UID) != nil && !a.Open() && !a.EndUnseen && !a.EndedAt.Add(clockSkew).Before(e.endedAt())
}
