package correlate

import (
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// statusLead is how much earlier a job's status can show the loss of a pod than the pod itself does, given clock skew.
const statusLead = model.ClockSkew + time.Second

// setback is a time at which a job itself shows that it was interrupted.
type setback struct {
	// since is when the job was last known to be healthy or had last restarted, and at is when the setback showed.
	since, at time.Time
	// restarts is how many restarts are known to have happened between since and at.
	restarts int32
	// fails is true if the attempt failed then.
	fails bool
}

// setbacksOf reads an attempt's intervals. A restart that follows the loss of pods is a part of the same setback.
func setbacksOf(a *v1alpha1.Attempt) (all []setback) {
	since, recovering, last := model.Began(a), false, len(a.Intervals)-1
	for i := 1; i <= last; i++ {
		before, interval := a.Intervals[i-1], a.Intervals[i]
		restarts := min(interval.Restarts-before.Restarts, 1)
		if interval.StartUnseen {
			restarts = interval.Restarts - before.Restarts
		}
		switch lost := interval.Activity == v1alpha1.ActivityRecovering && before.Activity != v1alpha1.ActivityRecovering; {
		case restarts > 0 && recovering && all[len(all)-1].restarts == 0:
			all[len(all)-1].restarts = restarts
		case restarts > 0, lost && !onlyFinishing(a, i):
			all, recovering = append(all, setback{since: since, at: interval.From.Time, restarts: max(0, restarts)}), true
		}
		if interval.Activity == v1alpha1.ActivityRunning && before.Activity != v1alpha1.ActivityRunning || restarts > 0 {
			since = interval.From.Time
		}
		recovering = recovering && interval.Activity != v1alpha1.ActivityRunning
	}
	if a.Result.Phase != v1alpha1.PhaseFailed {
		return all
	}
	var seen int32
	if last >= 0 {
		seen = a.Intervals[last].Restarts
	}
	if recovering && all[len(all)-1].restarts == 0 && a.Restarts == seen {
		all[len(all)-1].fails = true
		return all
	}
	return append(all, setback{since: since, at: a.EndedAt.Time, restarts: max(0, a.Restarts-seen), fails: true})
}

// onlyFinishing reports whether pods stopped being ready because their work was done.
func onlyFinishing(a *v1alpha1.Attempt, i int) bool {
	interval := a.Intervals[i]
	if i == len(a.Intervals)-1 {
		return a.Result.Phase == v1alpha1.PhaseSucceeded
	}
	next := a.Intervals[i+1]
	return next.Restarts == interval.Restarts && !slices.Equal(next.Pods, a.Intervals[i-1].Pods) && next.From.Sub(interval.From.Time) < causePatience
}

// addUnexplained adds an interruption for each setback that no pod and no Workload accounts for, and for an end
// without a result. It holds back those whose cause may still turn up, and returns the times at which they are due.
func addUnexplained(v *view, status *v1alpha1.MLRunStatus) (due []time.Time) {
	for n := range status.Attempts {
		a := &status.Attempts[n]
		if a.ID == "" && !a.Open() {
			continue
		}
		stored := lastAttempt(v.stored, func(was *v1alpha1.Attempt) bool { return was.Key() == a.Key() })
		all := slices.Concat(withoutTimedOutPods(a), unexplained(a, stored))
		if end, found := v.unexplainedEnd(status, a, stored); found {
			// Pods that were lost as the copy was removed are no separate interruption.
			all = append(slices.DeleteFunc(all, func(i v1alpha1.Interruption) bool {
				return i.Witness == v1alpha1.WitnessJob && end.At.Sub(i.At.Time) <= statusLead
			}), end)
		}
		// Once a run is over, only a spoke can still have something to tell.
		cluster := v.Clusters[a.Cluster]
		hopeless := status.Phase.Final() && cluster.ReportedSince.IsZero()
		// Only a spoke can explain a restart too, since Kueue never causes one. Without a spoke, the interruption
		// is recorded at once, which saves a second write.
		noSpoke := cluster.ReportedSince.IsZero() && cluster.Link == Up && v.passed(cluster.WatchingSince.Add(causePatience))
		setInterruptions(a, slices.DeleteFunc(all, func(i v1alpha1.Interruption) bool {
			vague := i.Cause == v1alpha1.CauseUnknown && i.Witness != v1alpha1.WitnessPod || i.Witness == v1alpha1.WitnessJob && !status.Phase.Final()
			if early := vague && !hopeless && (!noSpoke || i.Reason != v1alpha1.ReasonRestarting) && !hasInterruption(stored, i.ID) && !v.passed(i.At.Add(causePatience)); !early {
				return false
			}
			due = append(due, i.At.Add(causePatience))
			return true
		}))
	}
	return due
}

func timedOut(a *v1alpha1.Attempt) bool {
	return a.Result.Phase == v1alpha1.PhaseFailed && strings.Contains(string(a.Result.Reason), batchv1.JobReasonDeadlineExceeded)
}

// withoutTimedOutPods leaves out the deletion by which a controller enforced the job's deadline.
func withoutTimedOutPods(a *v1alpha1.Attempt) []v1alpha1.Interruption {
	return slices.DeleteFunc(slices.Clone(a.Interruptions), func(i v1alpha1.Interruption) bool {
		return timedOut(a) && i.Cause == v1alpha1.CauseDeleted && a.EndedAt.Sub(i.At.Time) < evictionTime
	})
}

func shownByJob(what string, at time.Time, cause v1alpha1.Cause, reason v1alpha1.Reason, message string) v1alpha1.Interruption {
	return v1alpha1.Interruption{ID: model.Digest(what), At: *model.Stamp(at), Cause: cause, Witness: v1alpha1.WitnessJob, Reason: reason, Message: message}
}

// unexplained returns interruptions for the setbacks that no witness accounts for. A pod failure is used up by the
// setback that it explains, so that no setback is given another's cause. The stored attempt may be nil.
func unexplained(a, stored *v1alpha1.Attempt) (added []v1alpha1.Interruption) {
	witnesses := withoutTimedOutPods(a)
	unused := make([]int32, len(witnesses))
	for i := range witnesses {
		unused[i] = 1 + witnesses[i].Repeats
	}
	for _, s := range setbacksOf(a) {
		missing := max(1, s.restarts)
		if s.fails {
			missing = s.restarts + 1
		}
		for i := range witnesses {
			if w := &witnesses[i]; w.Witness == v1alpha1.WitnessWorkload && s.restarts == 0 && !s.fails && stoppedBy(a, w, s.at) {
				missing = 0
			} else if w.Witness == v1alpha1.WitnessPod && !w.Last().Before(s.since.Add(-model.ClockSkew)) && !w.At.After(s.at.Add(statusLead)) {
				taken := min(missing, unused[i])
				missing, unused[i] = missing-taken, unused[i]-taken
			}
		}
		if entry, needed := entryFor(a, s, missing, witnesses); needed && (a.TrimmedInterruptions.Through.Time.Before(s.since) || hasInterruption(stored, entry.ID)) {
			added = append(added, entry)
		}
	}
	return added
}

// stoppedBy reports whether an eviction is why an attempt had no pods at a time.
func stoppedBy(a *v1alpha1.Attempt, eviction *v1alpha1.Interruption, t time.Time) bool {
	if eviction.At.After(t.Add(causePatience)) {
		return false
	}
	return t.Sub(eviction.At.Time) <= statusLead || t.Sub(eviction.At.Time) < evictionTime && !resumedBetween(a, eviction.At.Time, t.Add(-time.Second))
}

func entryFor(a *v1alpha1.Attempt, s setback, missing int32, witnesses []v1alpha1.Interruption) (entry v1alpha1.Interruption, needed bool) {
	entry = shownByJob(s.at.UTC().String(), s.at, v1alpha1.CauseUnknown, "PodsNotReady", "")
	paused := slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return !p.Partial && p.From.Sub(s.at).Abs() <= statusLead })
	switch {
	case s.fails && timedOut(a):
		entry = shownByJob("end", a.EndedAt.Time, v1alpha1.CauseDeadlineExceeded, a.Result.Reason, a.Result.Message)
		return entry, len(witnesses) == 0 || witnesses[len(witnesses)-1].Cause != v1alpha1.CauseDeadlineExceeded
	case s.fails:
		entry.Reason, entry.Message = a.Result.Reason, a.Result.Message
	case s.restarts > 0:
		entry.Reason = v1alpha1.ReasonRestarting
	case paused && a.Local && !model.Admitted(a.Allocations): // The job has no Workload, so somebody suspended it by hand.
		entry.Cause, entry.Reason = v1alpha1.CauseDeactivated, "Suspended"
	case paused:
		entry.Reason = "Suspended"
	}
	entry.Repeats = max(0, missing-1)
	return entry, missing > 0
}

// unexplainedEnd covers a copy that was removed without a result, and with no eviction to account for that.
func (v *view) unexplainedEnd(status *v1alpha1.MLRunStatus, a, stored *v1alpha1.Attempt) (end v1alpha1.Interruption, found bool) {
	canonical := a.Number == status.CanonicalAttempt
	if a.Open() || a.Result.Phase != "" && !inferred(a) || canonical && status.Phase == v1alpha1.PhaseSucceeded || a.Result.Phase == v1alpha1.PhaseSucceeded {
		return end, false
	}
	for _, i := range slices.Backward(a.Interruptions) {
		if i.Witness == v1alpha1.WitnessWorkload && !resumedBetween(a, i.At.Add(time.Second), a.EndedAt.Time) {
			return end, false
		}
	}
	if n := len(a.Pauses); a.Result.Phase != "" || n > 0 && a.Pauses[n-1].To == nil && slices.ContainsFunc(setbacksOf(a), func(s setback) bool { return a.Pauses[n-1].From.Sub(s.at).Abs() <= statusLead }) {
		return end, false // The copy's failure or suspension already counts as a setback.
	}
	end = shownByJob("end", a.EndedAt.Time, v1alpha1.CauseUnknown, v1alpha1.ReasonCopyDeleted, "")
	var evictions int32
	for i := range status.Attempts {
		evictions += int32(len(witnessedBy(status.Attempts[i].Interruptions, v1alpha1.WitnessWorkload)))
	}
	accounted := !a.EndUnseen && status.Totals.Evictions <= evictions
	next := lastAttempt(status, func(next *v1alpha1.Attempt) bool { return next.Number == a.Number+1 })
	switch cancelled := canonical && status.Phase == v1alpha1.PhaseCancelled; {
	case cancelled && status.OutcomeKnown() && status.EndedAt.Sub(a.EndedAt.Time) < causePatience:
		end.Cause, end.Reason = v1alpha1.CauseDeleted, status.Reason
	// The job was deleted unseen, but a spoke saw its last copy go, unfinished and not evicted.
	case cancelled && !status.OutcomeKnown() && accounted && v.reportOf(a.Cluster, a.UID) != nil && !a.EndedAt.Before(status.LastSeenAt):
		end.Cause = v1alpha1.CauseDeleted
	// Kueue moves a job with no eviction if two workers have admitted it.
	case next != nil && next.Cluster != a.Cluster && (accounted && v.workload != nil && v.workloadState().Evictions <= evictions || wasRival(next, a)):
		end.Cause, end.Reason = v1alpha1.CauseDeleted, v1alpha1.Reason(v1alpha1.EndSuperseded)
		end.Message = "Kueue moved the job to " + next.Cluster + ", which had admitted it too"
	case stored != nil && stored.LastInterruption() != nil && stored.LastInterruption().ID == end.ID && (a != latestAttempt(status) || status.Phase.Final()):
		was := stored.LastInterruption()
		// Keep the stored cause, since later evictions say nothing about this end.
		end.Cause, end.Reason, end.Message = was.Cause, was.Reason, was.Message
	// Kueue deletes a copy only after an eviction, or at the run's end.
	case accounted && !v.fromReport && v.workload != nil && (!status.Phase.Final() || !canonical && a.EndedAt.Before(status.EndedAt)):
		end.Cause = v1alpha1.CauseDeleted
	}
	return end, true
}

// wasRival reports whether next's worker had already admitted the job when attempt a started, and took over as a ended.
func wasRival(next, a *v1alpha1.Attempt) bool {
	return !a.EndUnseen && model.Began(next).Sub(a.EndedAt.Time).Abs() <= statusLead && slices.ContainsFunc(next.Allocations, func(allocation v1alpha1.Allocation) bool {
		return len(allocation.Admissions) > 0 && !allocation.Admissions[0].From.After(model.Started(a))
	})
}
