package correlate

import (
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// readinessPatience is how long Kueue gets to add PodsReady to a Workload that it has admitted.
const readinessPatience = 5 * time.Second

// mergeHoldings records what a copy was given, and how much of that it needed when. The hub's own
// sighting or the spoke's report may be nil.
func (v *view) mergeHoldings(a *v1alpha1.Attempt, s ledger.Sighting, own *ledger.Sighting, report *observe.Report) {
	stored := attemptOf(v.stored, a.UID)
	live := stored == nil || stored.Open()
	if !live && a.ID == "" {
		return // An earlier release recorded this attempt to its end, so leave the attempt as it is.
	}
	if report != nil {
		a.Intervals = model.MergeIntervals(a.Intervals, report.Intervals)
	}
	// A job stays on its cluster after its end. What it looks like then says nothing of its past.
	if own != nil && live {
		a.Intervals = model.MergeIntervals(a.Intervals, own.Intervals)
	}
	for i := range a.Intervals {
		if from := &a.Intervals[i].From; i == 0 || from.Before(a.StartedAt) {
			*from = *a.StartedAt
		}
	}
	if live && !s.OnlyAbsent() {
		a.ReadinessUnknown = s.ReadinessUnknown && (a.ReadinessUnknown || s.Finished() || s.Gone() || v.passed(a.StartedAt.Add(readinessPatience)))
	}

	// Until Kueue resumes a copy, its template lacks the node labels of its new flavor.
	if !s.OnlyAbsent() && (!s.Suspended || s.Gone() || v.Kind.Gated) {
		v.allocate(a, model.AllocationsOf(s.Job, s.Life, v.Kind, v.workloadsOn(s.Cluster), v.Clusters[s.Cluster].Flavors))
	}
	if report != nil {
		v.allocate(a, report.Allocations)
	}
	if s.PodSets != nil {
		v.allocate(a, []v1alpha1.Allocation{{PodSets: s.PodSets}})
	}
	if a.Allocations != nil {
		a.AcceleratorType = onlyType(model.Given(v.stored, a))
	}
}

func (v *view) allocate(a *v1alpha1.Attempt, found []v1alpha1.Allocation) {
	var classified []v1alpha1.Allocation
	for _, allocation := range found {
		// A hub that hears of a copy's end late can take the next copy's Workloads for this one's.
		admissions := slices.DeleteFunc(slices.Clone(allocation.Admissions), func(admission v1alpha1.Admission) bool {
			return !a.Open() && admission.From.After(a.EndedAt.Add(model.ClockSkew))
		})
		if len(admissions) > 0 || len(allocation.Admissions) == 0 {
			classified = append(classified, v1alpha1.Allocation{PodSets: model.Classify(allocation.PodSets, v.Accelerators), Admissions: admissions})
		}
	}
	if len(classified) > 0 {
		a.Allocations = model.MergeAllocations(a.Allocations, classified)
	}
}

func (v *view) workloadsOn(cluster string) (lives []model.WorkloadLife) {
	for _, wl := range slices.Concat(v.Seen.Workloads, v.Seen.RemoteWorkloads) {
		if wl.Cluster == cluster {
			lives = append(lives, wl.WorkloadLife)
		}
	}
	return lives
}

// onlyType returns the model of some pod sets' accelerators, if they all have the same.
func onlyType(sets []v1alpha1.PodSet) (name string) {
	for _, set := range sets {
		for _, accelerator := range set.Accelerators() {
			if accelerator.Type == "" || name != "" && accelerator.Type != name {
				return ""
			}
			name = accelerator.Type
		}
	}
	return name
}

// assumeRequested stores the run's current request as the allocation of each attempt that has none, so that a later
// resize does not change the attempt's hours.
func assumeRequested(v *view, status *v1alpha1.MLRunStatus) {
	for i := range status.Attempts {
		switch a := &status.Attempts[i]; {
		case a.Allocations != nil:
		case a.ID != "":
			a.Allocations, a.AcceleratorType = model.Requested(status, a), onlyType(model.Given(status, a))
		case !maps.Equal(model.DevicesOf(status.PodSets), model.DevicesOf(v.stored.PodSets)):
			// An earlier release recorded the attempt, and the job is being resized now: keep the old size.
			a.Allocations = model.Requested(v.stored, a)
		}
	}
}
