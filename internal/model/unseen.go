package model

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// This file says what can still be said of a time in which an attempt's admissions were missed.

// admissionMissedAt reports whether the admission under which a copy ran at a time is not on record. Each
// resumption follows a new admission, which may be to another flavor.
func admissionMissedAt(a *v1alpha1.Attempt, t time.Time) bool {
	if a == nil || !Admitted(a.Allocations) || hasGroups(a) {
		return false
	}
	var suspendedAt time.Time
	for _, pause := range a.Pauses {
		if pause.To != nil && !pause.To.After(t) {
			suspendedAt = pause.From.Time
		}
	}
	return !slices.ContainsFunc(a.Allocations, func(allocation v1alpha1.Allocation) bool {
		return slices.ContainsFunc(allocation.Admissions, func(admission v1alpha1.Admission) bool {
			return !admission.From.Time.Before(suspendedAt) && !admission.From.After(t.Add(ClockSkew))
		})
	})
}

// withRequestedModels returns the given pod sets with only the accelerator models that the job itself names.
func withRequestedModels(status *v1alpha1.MLRunStatus, given []v1alpha1.PodSet) []v1alpha1.PodSet {
	sets := slices.Clone(given)
	for i := range sets {
		if j := slices.IndexFunc(status.PodSets, func(asked v1alpha1.PodSet) bool { return asked.Name == sets[i].Name }); j >= 0 && status.PodSets[j].Accelerator.PerPod > 0 {
			sets[i].Accelerator, sets[i].MoreAccelerators = status.PodSets[j].Accelerator, status.PodSets[j].MoreAccelerators
		}
	}
	return sets
}

func hasGroups(a *v1alpha1.Attempt) bool {
	return slices.ContainsFunc(a.Allocations, func(allocation v1alpha1.Allocation) bool {
		return len(allocation.Admissions) > 0 && allocation.Admissions[0].Group != ""
	})
}

// atMostUnseen returns the most that an attempt may have held at a time at which nobody saw it. A
// Workload that was last seen evicted, or any replica, may have been admitted then.
func atMostUnseen(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt, t time.Time) []v1alpha1.PodSet {
	if _, atMost := heldAt(status, a, t); atMost != nil && !hasGroups(a) {
		if len(a.Intervals) > 0 { // A restart brings back the pods that were done.
			_, atFirst := heldAt(status, a, a.Intervals[0].From.Time)
			for i := range min(len(atMost), len(atFirst)) {
				atMost[i].Pods = max(atMost[i].Pods, atFirst[i].Pods)
			}
		}
		return atMost
	}
	sets := largest(status, a)
	for i := range sets {
		for _, interval := range a.Intervals {
			count, _ := countOf(interval.Pods, sets[i].Name)
			sets[i].Pods = max(sets[i].Pods, count)
		}
	}
	return sets
}
