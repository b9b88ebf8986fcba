package model

import (
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// An attempt has room for only so many intervals. As that fills up, smaller changes are left out. How
// exact an interval is follows from its place in the list, so no later change alters a recorded hour.

const (
	// Once readinessRoom places are used, a loss of readiness is kept only while it lasts.
	readinessRoom = 64
	// Once exactRoom places are used, a shrinking pod set is recorded again only when it has lost over
	// 1/shrinkSteps of its size.
	exactRoom   = 80
	shrinkSteps = 40
	// maxIntervals is the schemas' limit. The interval that takes the last place says only that sizes
	// are unknown from then on.
	maxIntervals = 128
	// countsPerPlace is how many pod counts take as much room as one interval.
	countsPerPlace = 4
)

func roomUsed(intervals []v1alpha1.Interval) int {
	counts := 0
	for i := range intervals {
		counts += len(intervals[i].Pods)
	}
	return max(len(intervals), counts/countsPerPlace)
}

// fewestAt returns the fewest pods that can have been needed in interval i, given that small changes are left out.
// bounded is true if the interval's own counts are an upper bound.
func fewestAt(intervals []v1alpha1.Interval, i int) (fewest []v1alpha1.PodCount, bounded bool) {
	for i > 0 && slices.Equal(intervals[i-1].Pods, intervals[i].Pods) {
		i--
	}
	used := roomUsed(intervals[:i])
	if used < exactRoom {
		return intervals[i].Pods, true
	}
	fewest, bounded = slices.Clone(intervals[i].Pods), used < maxIntervals-1
	for j, set := range fewest {
		first, _ := countOf(intervals[0].Pods, set.Name)
		if fewest[j].Count = 0; bounded {
			fewest[j].Count = max(0, set.Count-max(first, set.Count)/shrinkSteps)
		}
	}
	return fewest, bounded
}

// thinned drops the samples that show no change, or a change for which there is no room.
func thinned(samples []v1alpha1.Interval) []v1alpha1.Interval {
	kept := slices.Clone(samples[:1])
	var latest []v1alpha1.Interval // latest holds the present activity, if that has no permanent place in the list.
	for _, sample := range samples[1:] {
		last := kept[len(kept)-1]
		fewest, bounded := fewestAt(kept, len(kept)-1)
		if !bounded {
			break
		}
		if !between(fewest, sample.Pods, last.Pods) {
			kept, latest = append(kept, sample), nil
			continue
		}
		sample.Pods = last.Pods
		recovered := sample.Activity == v1alpha1.ActivityRunning && last.Activity != v1alpha1.ActivityRunning
		switch used := roomUsed(kept); {
		case sameState(last, sample), roomUsed(append(slices.Clip(kept), sample)) >= maxIntervals-1:
			latest = nil
		case used < readinessRoom || recovered:
			kept, latest = append(kept, sample), nil
		case latest == nil || !sameState(latest[0], sample):
			latest = []v1alpha1.Interval{sample}
		}
	}
	return append(kept, latest...)
}

func between(fewest, pods, most []v1alpha1.PodCount) bool {
	atMost := func(a, b v1alpha1.PodCount) bool { return a.Name == b.Name && a.Count <= b.Count }
	return slices.EqualFunc(fewest, pods, atMost) && slices.EqualFunc(pods, most, atMost)
}
