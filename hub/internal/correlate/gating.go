package correlate

import (
	"slices"
	"strconv"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// A job that Kueue gates is never suspended, so only its Workloads tell when it held nothing. They keep
// only their latest admission or eviction. The span in which others were missed becomes a partial pause.

// pausesByWorkloads reports whether the run's copies are gated jobs that the hub watches directly, so that their
// pauses have to be worked out from their Workloads.
func (v *view) pausesByWorkloads() bool { return v.Kind.Gated && !v.Kind.FromWorkloads }

// stillGated reports whether a worker's copy has pods, but nothing shows that any was admitted. Kueue
// can make such a copy, and leave it there, while it evicts the job.
func (v *view) stillGated(s ledger.Sighting) bool {
	if !v.pausesByWorkloads() || v.Run.Spec.Local || s.Ready > 0 || !s.ReadyAt.IsZero() {
		return false
	}
	if report := v.reportOf(s.Cluster, s.UID); report != nil && (model.Admitted(report.Allocations) || !report.ReadyAt.IsZero()) {
		return false
	}
	return !slices.ContainsFunc(v.serving(s), func(wl ledger.WorkloadSighting) bool { return len(wl.Grants) > 0 || !wl.ReleasedAt.IsZero() })
}

// markMissedAdmissions records a partial pause for each span in which admissions or evictions of a gated copy may
// have been missed. Call it after all else about the copy has been merged. The report may be nil.
func (v *view) markMissedAdmissions(a *v1alpha1.Attempt, s ledger.Sighting, report *observe.Report) {
	stored, reported := v.earlierAllocations(a, report)
	admitted := model.Admitted(a.Allocations)
	var missed model.Spans
	for _, pause := range a.Pauses {
		// Keep a stored span unless the spoke saw its end, and therefore all of it. When the attempt's first
		// admissions become known, all spans are worked out anew.
		if pause.To != nil && admitted == model.Admitted(stored) && !changesAt(reported, pause.To.Time) && (reported == nil || a.Open() || pause.To.Before(a.EndedAt)) {
			missed = missed.With(model.Between(pause.From.Time, pause.To.Time))
		}
	}
	workloads := v.serving(s)
	for _, wl := range workloads {
		for _, at := range gapEnds(a, wl) {
			if !changesAt(stored, at) && !changesAt(reported, at) {
				missed = missed.With(model.Between(model.Later(a.CreatedAt.Time, lastChange(a.Allocations, wl.Group, at)), at))
			}
		}
		endReleased(a, wl)
	}
	if reported == nil {
		missed = missed.With(endDroppedReplicas(a, workloads)).With(v.unexplainedAtEnd(a))
	}
	var open []v1alpha1.Pause
	if !admitted {
		missed, open = missed.With(recoveries(a)), gatedSince(a, workloads)
	}
	slices.SortFunc(missed, func(a, b model.Span) int { return a.From.Compare(b.From) })
	a.Pauses = nil
	for _, span := range missed {
		a.Pauses = append(a.Pauses, v1alpha1.Pause{From: *model.Stamp(span.From), To: model.Stamp(span.To), Partial: true})
	}
	a.Pauses = bounded(append(a.Pauses, open...))
}

// markMissedHolds records a partial pause where a Workload that stands in for its job lost an admission unseen.
// Kueue counts evictions, so those become ordinary pauses. But it counts nothing when it puts a StatefulSet with no
// replicas on hold.
func (v *view) markMissedHolds(a *v1alpha1.Attempt, s ledger.Sighting, report *observe.Report) {
	stored, reported := v.earlierAllocations(a, report)
	for _, wl := range v.serving(s) {
		endReleased(a, wl)
		earlier := openAdmission(a.Allocations, wl.Group, wl.AdmittedAt)
		if earlier != nil && !changesAt(stored, wl.AdmittedAt) && !changesAt(reported, wl.AdmittedAt) &&
			!slices.ContainsFunc(a.Pauses, func(p v1alpha1.Pause) bool { return p.To == nil || earlier.From.Before(p.To) }) {
			a.Pauses = bounded(append(a.Pauses, v1alpha1.Pause{From: earlier.From, To: model.Stamp(wl.AdmittedAt), Partial: true}))
		}
	}
}

// earlierAllocations returns what was stored of an attempt before this evaluation, and what its report has.
func (v *view) earlierAllocations(a *v1alpha1.Attempt, report *observe.Report) (stored, reported []v1alpha1.Allocation) {
	if was := attemptOf(v.stored, a.UID); was != nil {
		stored = was.Allocations
	}
	if report != nil {
		reported = report.Allocations
	}
	return stored, reported
}

// serving returns the Workloads that a copy runs under.
func (v *view) serving(s ledger.Sighting) []ledger.WorkloadSighting {
	all := v.workloadsOn(s.Cluster)
	return slices.DeleteFunc(slices.Concat(v.Seen.Workloads, v.Seen.RemoteWorkloads), func(wl ledger.WorkloadSighting) bool {
		return wl.Cluster != s.Cluster || !wl.Serves(s.Job, s.Life, all)
	})
}

// endReleased ends a stored admission at the time when its Workload lost it. A hub that started after the eviction
// has no other evidence of that end.
func endReleased(a *v1alpha1.Attempt, wl ledger.WorkloadSighting) {
	if ended := openAdmission(a.Allocations, wl.Group, wl.ReleasedAt); ended != nil {
		ended.Until = model.Stamp(wl.ReleasedAt)
	}
}

// gapEnds returns the times of a Workload's admissions and evictions before which something was missed.
// That includes the end of an earlier Workload for its replica.
func gapEnds(a *v1alpha1.Attempt, wl ledger.WorkloadSighting) []time.Time {
	if len(wl.Grants) > 0 && openAdmission(a.Allocations, wl.Group, wl.Grants[0].From.Time) != nil {
		return append(slices.Clip(wl.SkippedTo), wl.Grants[0].From.Time)
	}
	return wl.SkippedTo
}

// gatedSince returns the open pause of an attempt with no admission on record, if all its Workloads are evicted.
func gatedSince(a *v1alpha1.Attempt, workloads []ledger.WorkloadSighting) []v1alpha1.Pause {
	if len(workloads) == 0 {
		return slices.DeleteFunc(slices.Clone(a.Pauses), func(p v1alpha1.Pause) bool { return p.To != nil })
	}
	var since time.Time
	for _, wl := range workloads {
		if wl.ReleasedAt.IsZero() {
			return nil
		}
		since = model.Later(since, wl.ReleasedAt)
	}
	return []v1alpha1.Pause{{From: *model.Stamp(since)}}
}

// changesAt reports whether an admission began or ended at a time.
func changesAt(allocations []v1alpha1.Allocation, t time.Time) bool {
	return slices.ContainsFunc(allocations, func(allocation v1alpha1.Allocation) bool {
		return slices.ContainsFunc(allocation.Admissions, func(admission v1alpha1.Admission) bool {
			return admission.From.Time.Equal(t) || model.TimeOf(admission.Until).Equal(t)
		})
	})
}

// lastChange returns when one of a group's admissions last began or ended before a time, or zero.
func lastChange(allocations []v1alpha1.Allocation, group string, before time.Time) (last time.Time) {
	for _, allocation := range allocations {
		for _, admission := range allocation.Admissions {
			for _, t := range []time.Time{admission.From.Time, model.TimeOf(admission.Until)} {
				if admission.Group == group && t.Before(before) {
					last = model.Later(last, t)
				}
			}
		}
	}
	return last
}

// openAdmission returns a group's latest admission before a time, if no end of it is known.
func openAdmission(allocations []v1alpha1.Allocation, group string, before time.Time) *v1alpha1.Admission {
	from := lastChange(allocations, group, before)
	for _, allocation := range allocations {
		for i := range allocation.Admissions {
			if admission := &allocation.Admissions[i]; admission.Group == group && admission.Until == nil && admission.From.Time.Equal(from) {
				return admission
			}
		}
	}
	return nil
}

// endDroppedReplicas ends the admissions of the replicas that a job was scaled down by, if the deletion
// of their Workloads was missed. It returns the time in which that happened.
func endDroppedReplicas(a *v1alpha1.Attempt, workloads []ledger.WorkloadSighting) (unseen model.Spans) {
	for _, allocation := range a.Allocations {
		for i := range allocation.Admissions {
			admission := &allocation.Admissions[i]
			index, err := strconv.ParseInt(admission.Group, 10, 64)
			exists := slices.ContainsFunc(workloads, func(wl ledger.WorkloadSighting) bool {
				return wl.Group == admission.Group && !wl.Gone && !wl.CreationTimestamp.After(admission.From.Time)
			})
			if err != nil || admission.Until != nil || exists || len(allocation.PodSets) == 0 {
				continue
			}
			set := allocation.PodSets[0]
			lacks := func(interval v1alpha1.Interval) bool {
				return slices.ContainsFunc(interval.Pods, func(pods v1alpha1.PodCount) bool { return pods.Name == set.Name && pods.Count <= index*set.Pods })
			}
			for j, interval := range a.Intervals {
				if j > 0 && !interval.From.Before(&admission.From) && lacks(interval) && (interval.StartUnseen || !lacks(a.Intervals[j-1])) {
					if admission.Until = new(interval.From); interval.StartUnseen {
						unseen = unseen.With(model.Between(model.Later(a.Intervals[j-1].From.Time, model.TimeOf(interval.LastSeenAt)), interval.From.Time))
					}
					break
				}
			}
		}
	}
	return unseen
}

// unexplainedAtEnd returns the span from a loss of pods to the attempt's end, if the worker's watches lag far
// enough to have missed events in it. The copy may have been evicted and given another flavor then, and its
// Workloads are deleted with it.
func (v *view) unexplainedAtEnd(a *v1alpha1.Attempt) model.Spans {
	lag := v.Clusters[a.Cluster].Lag
	if stored := attemptOf(v.stored, a.UID); lag == 0 || a.Open() || stored != nil && !stored.Open() {
		return nil
	}
	for _, recovery := range recoveries(a) {
		if recovery.From.After(v.Now.Add(-lag - model.ClockSkew)) {
			return model.Between(recovery.From, a.EndedAt.Time)
		}
	}
	return nil
}

// recoveries returns the times, now over, in which a copy had lost pods. With no admission on record,
// it may have been evicted then.
func recoveries(a *v1alpha1.Attempt) (spans model.Spans) {
	for i, interval := range a.Intervals {
		until := model.TimeOf(a.EndedAt)
		if i+1 < len(a.Intervals) {
			until = a.Intervals[i+1].From.Time
		}
		if interval.Activity == v1alpha1.ActivityRecovering {
			spans = append(spans, model.Between(interval.From.Time, until)...)
		}
	}
	return spans
}
