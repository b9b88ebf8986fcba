package correlate

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// The evidence for an interruption, its witness, is a pod, a Workload or the job. This file handles what the spoke
// saw on pods, evictions.go what Kueue says on Workloads, and unexplained.go what only the job itself shows.

const (
	// keptInterruptions is how many of an attempt's interruptions an MLRun keeps. Older ones are trimmed once they
	// have been stored.
	keptInterruptions = 5
	// maxInterruptions is the schema's limit.
	maxInterruptions = 64
	// causePatience is how long the witnesses get before an interruption is put down as Unknown.
	causePatience = 10 * time.Second
)

// mergeInterruptions adds to each attempt the interruptions that its pods and Workloads show.
func mergeInterruptions(v *view, status *v1alpha1.MLRunStatus) {
	evictions := v.evictionsByAttempt(status)
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if a.ID == "" && !a.Open() {
			continue // An earlier release recorded this attempt to its end, so leave the attempt as it is.
		}
		pods := v.withHints(a, v.podInterruptions(a))
		evicted := mergeEvictions(a, slices.Concat(witnessedBy(a.Interruptions, v1alpha1.WitnessWorkload), evictions[a.Key()]))
		setInterruptions(a, joinWitnesses(a, pods, evicted))
	}
}

func witnessedBy(all []v1alpha1.Interruption, witness v1alpha1.Witness) []v1alpha1.Interruption {
	return slices.DeleteFunc(slices.Clone(all), func(i v1alpha1.Interruption) bool { return i.Witness != witness })
}

func byTime(a, b v1alpha1.Interruption) int { return a.At.Compare(b.At.Time) }

// setInterruptions stores an attempt's interruptions in order of time, leaving out any that may have been trimmed already.
func setInterruptions(a *v1alpha1.Attempt, all []v1alpha1.Interruption) {
	all = slices.DeleteFunc(all, func(i v1alpha1.Interruption) bool { return !a.TrimmedInterruptions.Through.Before(&i.At) })
	slices.SortStableFunc(all, byTime)
	if a.Interruptions = all; len(all) == 0 {
		a.Interruptions = nil
	}
}

// podInterruptions returns an attempt's stored pod interruptions, corrected and extended by the spoke's report.
func (v *view) podInterruptions(a *v1alpha1.Attempt) []v1alpha1.Interruption {
	all, report := witnessedBy(a.Interruptions, v1alpha1.WitnessPod), v.reportOf(a.Cluster, a.UID)
	if report == nil {
		return all
	}
	for _, reported := range report.Interruptions {
		switch i := slices.IndexFunc(all, func(known v1alpha1.Interruption) bool { return known.ID == reported.ID }); {
		case i < 0:
			all = append(all, *reported.DeepCopy())
		// The cache of a worker that is down may be old, and would undo what another hub wrote.
		case v.Clusters[a.Cluster].Link != Down && reported.Repeats >= all[i].Repeats:
			all[i] = *reported.DeepCopy()
		}
	}
	return all
}

// withHints adds the advice of the cause rules to container failures. A stored hint is kept after the log tail that
// it came from has been deleted on the worker.
func (v *view) withHints(a *v1alpha1.Attempt, all []v1alpha1.Interruption) []v1alpha1.Interruption {
	for n := range all {
		i := &all[n]
		if i.Container == "" || !slices.Contains([]v1alpha1.Cause{v1alpha1.CauseApplicationError, v1alpha1.CauseOutOfMemory, v1alpha1.CauseHardwareFault}, i.Cause) {
			continue
		}
		var inLog model.Matches
		tail := slices.IndexFunc(v.Clusters[a.Cluster].Tails, func(t *observe.Tail) bool { return t.Copy == a.UID && t.Pod == i.Pod && t.At.Equal(i.Last()) })
		if tail >= 0 {
			inLog = v.Clusters[a.Cluster].Tails[tail].Matches
		}
		rule := v.Rules.Find(i, inLog)
		if j := slices.IndexFunc(a.Interruptions, func(was v1alpha1.Interruption) bool { return was.ID == i.ID && was.Pod == i.Pod && was.Hint != "" }); j >= 0 && (tail < 0 || rule == nil) {
			rule = &model.CauseRule{Hint: a.Interruptions[j].Hint, Cause: a.Interruptions[j].Cause}
		}
		if rule != nil {
			if i.Hint = strings.TrimSpace(rule.Hint); i.Cause == v1alpha1.CauseApplicationError {
				i.Cause = cmp.Or(rule.Cause, i.Cause)
			}
		}
	}
	return all
}

// joinWitnesses merges records of the same event into one interruption: an eviction and the pod losses that it
// caused, or a node's failure and the eviction that followed. Both lists are oldest first.
func joinWitnesses(a *v1alpha1.Attempt, pods, evictions []v1alpha1.Interruption) []v1alpha1.Interruption {
	for n := range evictions {
		eviction := &evictions[n]
		if eviction.Cause == v1alpha1.CauseWorkerLost || eviction.Cause == v1alpha1.CauseUnknown {
			continue // The copy may have run on.
		}
		pods = slices.DeleteFunc(pods, func(pod v1alpha1.Interruption) bool {
			if eviction.Cause == v1alpha1.CauseNodeLost && eviction.Pod == "" && isNodes(pod.Cause) && pod.At.Before(&eviction.At) && !ranBetween(a, pod.At.Time, eviction.At.Time) {
				eviction.At, eviction.Cause, eviction.Pod, eviction.Node, eviction.NodeProblem = pod.At, pod.Cause, pod.Pod, pod.Node, pod.NodeProblem
			}
			from := eviction.At.Time
			if pod.Cause == v1alpha1.CauseDeleted { // The manager's clock may be ahead.
				from = from.Add(-model.ClockSkew)
			}
			follows := pod.At.After(from) || pod.At.Time.Equal(from) && (pod.Cause == v1alpha1.CauseDeleted || pod.Pod == eviction.Pod)
			return follows && (pod.Cause == v1alpha1.CauseDeleted || pod.Pod == eviction.Pod || stopping(a, pod.At.Time)) && pod.At.Sub(from) < evictionTime && !resumedBetween(a, eviction.At.Time, pod.At.Time)
		})
	}
	return append(pods, evictions...)
}

// stopping reports whether an attempt was being suspended or removed at a time. A copy runs on after an
// eviction that does not reach its worker, and its pods can then fail by themselves.
func stopping(a *v1alpha1.Attempt, t time.Time) bool {
	return !a.Open() && a.Result.Phase == "" && a.EndedAt.Sub(t) <= statusLead ||
		slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return p.From.Sub(t) <= statusLead && (p.To == nil || p.To.After(t)) })
}

func isNodes(cause v1alpha1.Cause) bool {
	return slices.Contains([]v1alpha1.Cause{
		v1alpha1.CauseNodeLost, v1alpha1.CauseNodeShutdown, v1alpha1.CauseNodeDrained, v1alpha1.CauseNodePressure, v1alpha1.CauseHardwareFault,
	}, cause)
}

// ranBetween reports whether an attempt got back to running in a span.
func ranBetween(a *v1alpha1.Attempt, from, to time.Time) bool {
	return slices.ContainsFunc(a.Intervals, func(i v1alpha1.Interval) bool {
		return i.Activity == v1alpha1.ActivityRunning && i.From.After(from) && !i.From.After(to)
	})
}

// trimInterruptions drops each attempt's oldest interruptions. Unless the schema's limit forces it, an interruption
// is dropped only after it has been stored, since every hub's history reads interruptions from the MLRun.
func trimInterruptions(v *view, status *v1alpha1.MLRunStatus) {
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if len(a.Interruptions) <= keptInterruptions {
			continue
		}
		was, n := lastAttempt(v.stored, func(was *v1alpha1.Attempt) bool { return was.Key() == a.Key() }), 0
		for next := 1; was != nil && next <= len(a.Interruptions)-keptInterruptions && hasInterruption(was, a.Interruptions[next-1].ID); next++ {
			if a.Interruptions[next-1].At.Before(&a.Interruptions[next].At) {
				n = next
			}
		}
		model.TrimInterruptions(a, max(n, len(a.Interruptions)-maxInterruptions))
	}
}

// hasInterruption reports whether an attempt, which may be nil, lists the interruption with this ID.
func hasInterruption(a *v1alpha1.Attempt, id string) bool {
	return a != nil && slices.ContainsFunc(a.Interruptions, func(i v1alpha1.Interruption) bool { return i.ID == id })
}

// leadWithCause rewrites a failed run's message to give the cause, which can come to light after the run has ended.
func leadWithCause(status *v1alpha1.MLRunStatus) {
	a := status.Canonical()
	if status.Phase != v1alpha1.PhaseFailed || a == nil || a.ID == "" || a.Result.Phase != v1alpha1.PhaseFailed {
		return
	}
	var x explanation
	last := a.LastInterruption()
	switch {
	case last == nil:
		return
	case last.Witness == v1alpha1.WitnessJob && last.Cause == v1alpha1.CauseUnknown:
		x = x.adding(cmp.Or(a.Result.Message, "It has failed")).adding("The cause is Unknown, since no spoke saw a pod bring this about.")
	case last.Witness == v1alpha1.WitnessJob:
		x = x.adding(model.Describe(last) + ".")
	default:
		x = x.adding(model.Describe(last) + ".").adding(last.Hint).adding(a.Result.Message)
	}
	if last.Pod != a.FirstFailure.Pod || last.ExitCode != a.FirstFailure.ExitCode {
		x = x.adding(describeFailure(a.FirstFailure))
	}
	status.Message = model.Clip(x.message, model.MaxMessage)
}
