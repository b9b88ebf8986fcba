package model

import (
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Each stored interval is a sample: at this version, the job was ready or not, and needed these pods.
// Watchers that saw different versions therefore merge by taking the union.

// intervalsAfter returns a started job's intervals after one more version of it.
func intervalsAfter(life Life, job *Job, heard Heard) []v1alpha1.Interval {
	known := life.Intervals
	if known == nil {
		known = []v1alpha1.Interval{{From: *Stamp(life.StartedAt), Activity: v1alpha1.ActivityStarting, Pods: job.FirstPods}}
	}
	// A version of a finishing job begins no interval, unless it shows a stage (a pod set) that was never seen to run.
	ending := job.Finished() || job.Finishing()
	if heard.Gone && heard.Listed || ending && !hasUnseenStage(known, job.Pods) {
		return known
	}
	sample := v1alpha1.Interval{
		From: *Stamp(Later(job.WrittenAt, life.StartedAt)), Activity: v1alpha1.ActivityStarting, Pods: job.Pods, Restarts: job.Restarts,
		ObservedVersion: job.ResourceVersion, StartUnseen: !heard.prompt(), LastSeenAt: Stamp(heard.currentUntil()),
	}
	if job.AllReady() || ending {
		sample.Activity = v1alpha1.ActivityRunning
	}
	last := known[len(known)-1]
	if !sameState(last, sample) {
		return MergeIntervals(known, []v1alpha1.Interval{sample})
	}
	if heard.prompt() {
		return known
	}
	// Another watcher may have seen a change that this watcher missed. Keep the unchanged sample, to mark where
	// that change ended. If there was no such change, a later merge drops the sample.
	sample.Activity = last.Activity
	if known = MergeIntervals(known, known); len(known) == maxIntervals {
		return known
	}
	return append(known, sample)
}

func hasUnseenStage(known []v1alpha1.Interval, pods []v1alpha1.PodCount) bool {
	return slices.ContainsFunc(pods, func(set v1alpha1.PodCount) bool {
		return set.Count > 0 && !slices.ContainsFunc(known, func(interval v1alpha1.Interval) bool {
			count, listed := countOf(interval.Pods, set.Name)
			return count > 0 || !listed
		})
	})
}

func countOf(pods []v1alpha1.PodCount, name string) (count int64, listed bool) {
	if i := slices.IndexFunc(pods, func(set v1alpha1.PodCount) bool { return set.Name == name }); i >= 0 {
		return pods[i].Count, true
	}
	return 0, false
}

func sameState(a, b v1alpha1.Interval) bool {
	return (a.Activity == v1alpha1.ActivityRunning) == (b.Activity == v1alpha1.ActivityRunning) && a.Restarts == b.Restarts && slices.Equal(a.Pods, b.Pods)
}

// MergeIntervals returns the intervals that two accounts of one copy add up to. It modifies neither.
func MergeIntervals(known, more []v1alpha1.Interval) []v1alpha1.Interval {
	if len(more) == 0 {
		return known
	}
	all := slices.Clone(known)
	for _, sample := range more {
		// The first interval is made from the job's spec, and has no version.
		i := slices.IndexFunc(all, func(other v1alpha1.Interval) bool {
			return sample.ObservedVersion == "" || other.ObservedVersion != "" && !OlderVersion(other.ObservedVersion, sample.ObservedVersion)
		})
		switch {
		case i < 0:
			all = append(all, sample)
		case all[i].ObservedVersion != sample.ObservedVersion:
			all = slices.Insert(all, i, sample)
		case !sample.StartUnseen:
			all[i].StartUnseen, all[i].LastSeenAt = false, nil
		case all[i].StartUnseen:
			all[i].LastSeenAt = Stamp(Later(TimeOf(all[i].LastSeenAt), TimeOf(sample.LastSeenAt)))
		}
	}
	all = thinned(all)
	for i := 1; i < len(all); i++ {
		previous, interval := all[i-1], &all[i]
		interval.From.Time = Later(interval.From.Time, previous.From.Time)
		if interval.Activity != v1alpha1.ActivityRunning {
			interval.Activity = whyNotReady(previous, *interval)
		}
	}
	return all
}

// whyNotReady tells a stage that is starting from pods that were lost.
func whyNotReady(previous, interval v1alpha1.Interval) v1alpha1.Activity {
	switch {
	case interval.Restarts > previous.Restarts:
		return v1alpha1.ActivityRecovering
	case previous.Activity != v1alpha1.ActivityRunning:
		return previous.Activity
	case grew(previous, interval):
		return v1alpha1.ActivityStarting
	}
	return v1alpha1.ActivityRecovering
}

func grew(previous, interval v1alpha1.Interval) bool {
	return slices.ContainsFunc(interval.Pods, func(set v1alpha1.PodCount) bool {
		before, listed := countOf(previous.Pods, set.Name)
		return listed && set.Count > before
	})
}
