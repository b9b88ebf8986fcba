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

	// source is the manager's job, and workload the Workload that stands for it or last did. Either is
	// nil if it was not seen. workloads are all of its Workloads there.
	source    *ledger.Sighting
	workload  *ledger.WorkloadSighting
	workloads []ledger.WorkloadSighting
	// unwatchedSource is the UID of the source's object, if its watch has been stopped.
	unwatchedSource types.UID
	// copies are the run's own, oldest first. A local job is its own only copy.
	copies []ledger.Sighting
	// reports are what the spokes say of the run's copies. awaitsList is true if one is put off until
	// its copy has been listed.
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

// supersedes ranks the Workloads of one job. Kueue replaces one that no longer fits it. Of those for
// several replicas, the first one's leads: MultiKueue sends the others where that goes.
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

// noun is what to call the object that is watched for the source.
func (v *view) noun() string {
	if v.Kind.FromWorkloads {
		return "Workload"
	}
	return v.Run.Spec.Source.Kind
}

// reason is one that begins with the kind of the run's attempts, as JobSetDeleted does.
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
