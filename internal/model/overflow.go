package model

import (
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// An attempt has room for only so many different allocations, and an elastic job can have more. The last place is
// kept for a placeholder that records only when the further allocations were admitted. Their time counts as
// unknown.

// unrecorded is the name of the placeholder's only pod set. No real pod set can have this name.
const unrecorded = "(unknown)"

func isUnrecorded(sets []v1alpha1.PodSet) bool {
	return slices.ContainsFunc(sets, func(set v1alpha1.PodSet) bool { return set.Name == unrecorded })
}

func indexOfUnrecorded(all []v1alpha1.Allocation) int {
	return slices.IndexFunc(all, func(a v1alpha1.Allocation) bool { return isUnrecorded(a.PodSets) })
}

func withUnrecorded(all []v1alpha1.Allocation, admission v1alpha1.Admission) []v1alpha1.Allocation {
	i := indexOfUnrecorded(all)
	if i < 0 {
		i, all = len(all), append(all, v1alpha1.Allocation{PodSets: []v1alpha1.PodSet{{Name: unrecorded}}})
	}
	if len(all[i].Admissions) < maxAdmissions {
		all[i].Admissions = append(all[i].Admissions, admission)
	}
	return all
}

// unrecordedAt reports whether what was given at a time is missing from the allocations.
func unrecordedAt(all []v1alpha1.Allocation, t time.Time) bool {
	i := indexOfUnrecorded(all)
	if i < 0 {
		return false
	}
	times := all[i].Admissions
	return len(times) == maxAdmissions && !t.Before(times[maxAdmissions-1].From.Time) || isUnrecorded(givenAt(all, t))
}

// unrecordedTime returns the part of the held time for which the attempt's allocation is not recorded.
func unrecordedTime(a *v1alpha1.Attempt, held Spans) Spans {
	if indexOfUnrecorded(a.Allocations) < 0 {
		return nil
	}
	return slices.DeleteFunc(held.SplitAt(changesOf(a)), func(span Span) bool { return !unrecordedAt(a.Allocations, span.From) })
}

// largest stands in for an unrecorded allocation. It has each pod set at the largest size that is known of it.
func largest(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) (sets []v1alpha1.PodSet) {
	for _, allocation := range slices.Concat(a.Allocations, Requested(status, a)) {
		for _, set := range allocation.PodSets {
			if i := slices.IndexFunc(sets, func(other v1alpha1.PodSet) bool { return other.Name == set.Name }); i >= 0 {
				sets[i].Pods = max(sets[i].Pods, set.Pods)
			} else if set.Name != unrecorded {
				sets = append(sets, set)
			}
		}
	}
	return sets
}
