package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Requested returns a stand-in for an attempt's unknown allocation: what the run asked for, with the accelerator
// model that the attempt is known to have had. The attempt may be nil.
func Requested(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) []v1alpha1.Allocation {
	if len(status.PodSets) == 0 {
		return nil
	}
	sets := slices.Clone(status.PodSets)
	for i := range sets {
		if accelerator := &sets[i].Accelerator; a != nil && accelerator.PerPod > 0 {
			accelerator.Type = cmp.Or(accelerator.Type, a.AcceleratorType)
		}
	}
	return []v1alpha1.Allocation{{PodSets: sets}}
}

func allocationsOf(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) []v1alpha1.Allocation {
	if a != nil && len(a.Allocations) > 0 {
		return a.Allocations
	}
	return Requested(status, a)
}

// Given returns the pod sets of an attempt's latest admissions or, for a nil one, what the run asks for.
func Given(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) []v1alpha1.PodSet {
	allocations, latest := allocationsOf(status, a), time.Time{}
	for _, allocation := range allocations {
		for _, admission := range allocation.Admissions {
			latest = Later(latest, admission.From.Time)
		}
	}
	return givenAt(allocations, latest)
}

// Peak returns those of the Given pods that an attempt needed at once, when it needed the most accelerators.
func Peak(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) []v1alpha1.PodSet {
	given := Given(status, a)
	if a == nil || len(a.Intervals) == 0 {
		return given
	}
	size := func(interval v1alpha1.Interval) float64 {
		devices := DevicesOf(needed(given, interval.Pods, true))
		return devices.Sum(v1alpha1.DeviceAccelerator) + devices.Sum(v1alpha1.DeviceSlice)
	}
	return needed(given, slices.MaxFunc(a.Intervals, func(a, b v1alpha1.Interval) int { return cmp.Compare(size(a), size(b)) }).Pods, true)
}

// givenAt returns the pod sets of the admissions that were in force at a time, one admission for each group (replica).
func givenAt(allocations []v1alpha1.Allocation, t time.Time) (sets []v1alpha1.PodSet) {
	if len(allocations) > 0 && !Admitted(allocations) {
		return allocations[0].PodSets
	}
	type choice struct {
		v1alpha1.Admission
		allocation int
	}
	standing := map[string]choice{}
	for i, allocation := range allocations {
		for _, admission := range allocation.Admissions {
			// For a time before its first known admission, a copy with a single Workload is taken to have had that admission.
			chosen, found := standing[admission.Group]
			if future := admission.From.After(t); !future && (!found || chosen.From.After(t) || !admission.From.Before(&chosen.From)) ||
				future && admission.Group == "" && (!found || admission.From.Before(&chosen.From)) {
				standing[admission.Group] = choice{admission, i}
			}
		}
	}
	times := map[int]int64{}
	for _, chosen := range standing {
		if chosen.Until == nil || chosen.Until.After(t) || chosen.Until.Equal(&chosen.From) && t.Equal(chosen.From.Time) {
			times[chosen.allocation]++
		}
	}
	for _, i := range slices.Sorted(maps.Keys(times)) {
		for _, set := range allocations[i].PodSets {
			set.Pods *= times[i]
			sets = append(sets, set)
		}
	}
	return sets
}

// heldAt returns the pods that an attempt certainly held at t, given that it held any, and the most that it may
// have held. The two differ where a change in the attempt's size was missed.
func heldAt(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt, t time.Time) (certain, atMost []v1alpha1.PodSet) {
	allocations := allocationsOf(status, a)
	// An admission that ended in the second of its start does not stand for what follows.
	given, admitted := givenAt(allocations, t.Add(time.Nanosecond)), Admitted(allocations)
	if unrecordedAt(allocations, t) {
		given, admitted = largest(status, a), false
	} else if admissionMissedAt(a, t) {
		given = withRequestedModels(status, given)
	}
	i := intervalAt(a, t)
	if i < 0 {
		return given, given
	}
	fewest, bounded := fewestAt(a.Intervals, i)
	if certain, atMost = needed(given, fewest, admitted), needed(given, a.Intervals[i].Pods, admitted); !bounded {
		for j := range given {
			atMost[j].Pods = max(atMost[j].Pods, given[j].Pods)
		}
	}
	if i+1 < len(a.Intervals) && a.Intervals[i+1].StartUnseen && !t.Before(TimeOf(a.Intervals[i+1].LastSeenAt)) {
		for j, after := range needed(given, a.Intervals[i+1].Pods, admitted) {
			certain[j].Pods, atMost[j].Pods = min(certain[j].Pods, after.Pods), max(atMost[j].Pods, after.Pods)
		}
	}
	// A restart that no interval shows has brought back the pods that were done.
	if i+1 == len(a.Intervals) && a.Restarts > a.Intervals[i].Restarts {
		for j, first := range needed(given, a.Intervals[0].Pods, admitted) {
			atMost[j].Pods = max(atMost[j].Pods, first.Pods)
		}
	}
	return certain, atMost
}

// needed sets each pod set's size to the number of pods that are needed. If admitted is true, the given size is the limit.
func needed(given []v1alpha1.PodSet, pods []v1alpha1.PodCount, admitted bool) []v1alpha1.PodSet {
	sets, left := slices.Clone(given), slices.Clone(pods)
	for i := range sets {
		j := slices.IndexFunc(left, func(count v1alpha1.PodCount) bool { return count.Name == sets[i].Name })
		if j < 0 {
			continue
		}
		if !admitted || left[j].Count < sets[i].Pods {
			sets[i].Pods = left[j].Count
		}
		left[j].Count -= sets[i].Pods
	}
	return sets
}

// intervalAt returns the index of the stored interval that covers a time, or -1 if none is stored.
func intervalAt(a *v1alpha1.Attempt, t time.Time) int {
	if a == nil {
		return -1
	}
	i := len(a.Intervals) - 1
	for i > 0 && a.Intervals[i].From.After(t) {
		i--
	}
	return i
}

// changesOf returns, in order, the times at which what an attempt did or held may have changed.
func changesOf(a *v1alpha1.Attempt) []time.Time {
	times := []time.Time{TimeOf(a.ReadyAt), TimeOf(a.DisplacedAt)}
	for _, interval := range a.Intervals {
		times = append(times, interval.From.Time, TimeOf(interval.LastSeenAt))
	}
	for i := range a.Interruptions {
		times = append(times, a.Interruptions[i].At.Time)
	}
	for _, allocation := range a.Allocations {
		for _, admission := range allocation.Admissions {
			times = append(times, admission.From.Time, TimeOf(admission.Until))
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}
