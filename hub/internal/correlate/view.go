package correlate

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// view is what was seen of one run. No stage changes it.
type view struct {
	Input
	stored *v1alpha1.MLRunStatus
	// fromReport is true if the run was made from a report. Its source's UID is then only assumed.
	fromReport bool

	// source is the manager's job, and workload is that job's current or last Workload. Either is nil if it was not
	// seen. workloads are all of the job's Workloads on the manager.
	source    *ledger.Sighting
	workload  *ledger.WorkloadSighting
	workloads []ledger.WorkloadSighting
	// unwatchedSource is the UID of the source's object, if its watch has been stopped.
	unwatchedSource types.UID
	// copies are the run's own, oldest first. A local job is its own only copy.
	copies []ledger.Sighting
	// reports are what the spokes say of the run's copies. awaitsList is true if a report was left out because the
	// hub has yet to list the jobs on the report's worker.
	reports    []ledger.ReportSighting
	awaitsList bool
	// known are the copies that the hub or a spoke saw, oldest first.
	known []ledger.Sighting
}

// match picks, from all that was seen under a key, what belongs to one run.
func match(input Input) *view {
	v := &view{Input: input, stored: &input.Run.Status, fromReport: input.Run.FromReport()}
	v.Run = withSourceUID(input.Run, input.Seen)
	v.source, v.unwatchedSource = findSource(v)
	v.workloads, v.workload = findWorkloads(v)
	v.Clusters = v.withoutStrangers()
	v.copies = findCopies(v)
	v.reports, v.awaitsList = findReports(v)
	v.known = knownCopies(v)
	return v
}

func findSource(v *view) (source *ledger.Sighting, unwatched types.UID) {
	for i := range v.Seen.Jobs {
		// Several Workloads can stand for one job in turn.
		if s := &v.Seen.Jobs[i]; v.isSource(*s) && (source == nil || source.Gone() || !s.Gone() && !s.CreationTimestamp.Before(&source.CreationTimestamp)) {
			source = s
		}
	}
	if source != nil && source.Presence == ledger.Unwatched {
		return nil, source.UID
	}
	return source, ""
}

func (v *view) isSource(s ledger.Sighting) bool {
	return s.Cluster == ledger.Manager && s.JobUID() == v.Run.Spec.Source.UID
}

// findWorkloads goes by UID, since Kueue itself can let a recreated job ride on its predecessor's Workload.
func findWorkloads(v *view) (all []ledger.WorkloadSighting, chosen *ledger.WorkloadSighting) {
	for i := range v.Seen.Workloads {
		if wl := &v.Seen.Workloads[i]; wl.Owner.UID == v.Run.Spec.Source.UID {
			if all = append(all, *wl); chosen == nil || supersedes(wl, chosen) {
				chosen = wl
			}
		}
	}
	return all, chosen
}

// supersedes reports whether Workload a represents their job better than b. A job can have several, since Kueue
// replaces a Workload that no longer fits the job. If each replica has its own, the first replica's wins, because
// MultiKueue sends the others to the same worker.
func supersedes(a, b *ledger.WorkloadSighting) bool {
	switch {
	case a.Gone != b.Gone:
		return b.Gone
	case (a.Finish == nil) != (b.Finish == nil):
		return a.Finish == nil
	case a.Group != b.Group:
		return cmp.Or(len(a.Group)-len(b.Group), cmp.Compare(a.Group, b.Group)) < 0
	}
	return !a.CreationTimestamp.Before(&b.CreationTimestamp)
}

// workloadState returns the Workload's last known state, or an empty one.
func (v *view) workloadState() *model.Workload {
	if v.workload == nil {
		return &model.Workload{}
	}
	return v.workload.Workload
}

// noun returns what messages call the watched object: the job's kind, or "Workload" if a Workload stands in for the job.
func (v *view) noun() string {
	if v.Kind.FromWorkloads {
		return "Workload"
	}
	return v.Run.Spec.Source.Kind
}

// reason builds a reason by prefixing the kind of the run's attempts, as in JobSetDeleted.
func (v *view) reason(what string) v1alpha1.Reason {
	if v.Kind.Parent {
		return v1alpha1.Reason(v.Kind.RunsAs.Kind + what)
	}
	return v1alpha1.Reason(v.noun() + what)
}

func (v *view) pinned(a *v1alpha1.Attempt) bool { return slices.Contains(v.Pinned, a.Key()) }

func (v *view) passed(t time.Time) bool { return !v.Now.Before(t) }

// timeUntil returns how long it is until the first of these times that has not passed, or zero.
func (v *view) timeUntil(times ...time.Time) (wait time.Duration) {
	for _, t := range times {
		if left := t.Sub(v.Now); left > 0 && (wait == 0 || left < wait) {
			wait = left
		}
	}
	return wait
}
