package correlate

import (
	"cmp"
	"slices"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// If a job is deleted with no result on the manager, its run takes the result of its last copy, or else is
// Cancelled. Scripts act on a known outcome, so unless the hub is sure which copy was the last and how that copy
// ended, the reason is OutcomeUnknown until later evidence settles it.

// successorPatience is how long Kueue gets to replace a Workload that is all the hub sees of a job.
const successorPatience = 5 * time.Second

// resume reopens a run that was Cancelled because its Workload was deleted, if the job turns out to have a new
// Workload. That happens when a StatefulSet is scaled to zero and back.
func resume(v *view, status *v1alpha1.MLRunStatus) {
	if s := v.source; v.Kind.FromWorkloads && status.Phase == v1alpha1.PhaseCancelled && s != nil && s.Presence == ledger.Present &&
		v.workloadState().Finish == nil && !s.CreationTimestamp.Time.Before(model.TimeOf(cmp.Or(status.LastSeenAt, status.EndedAt))) {
		status.Phase, status.Reason, status.EndedAt, status.EndUnseen, status.LastSeenAt = v1alpha1.PhaseRequeued, "", nil, false, nil
		setCondition(v, status, v1alpha1.ConditionFinished, false, "Resumed", "The job has a new Workload.")
	}
}

// orphaned reports whether Kueue has finished the Workload because its job was deleted. From v0.18 it
// does so as soon as the job has a deletionTimestamp (kueue#12820), and it mirrors the same reason
// from a worker on which only the copy was deleted.
func (v *view) orphaned() bool {
	finish := v.workloadState().Finish
	return finish != nil && finish.Reason == kueue.WorkloadFinishedReasonOwnerNotFound
}

// deletion returns the ending of a run whose source is gone, or whose Workload is orphaned.
func deletion(v *view, status *v1alpha1.MLRunStatus) ending {
	kind := v.Run.Spec.Source.Kind
	end := ending{explanation: explanation{v1alpha1.PhaseCancelled, v.reason("Deleted"), "The " + v.noun() + " was deleted before it finished."}}
	switch source := v.source; {
	case v.orphaned() && (source == nil || !source.Gone() || source.DeletionUnseen):
		end.at, end.seenAt = v.workloadState().Finish.At, v.workload.EndSeenAt
		if source != nil && !source.Gone() && !source.Terminating && !v.Kind.FromWorkloads {
			end.reason = v1alpha1.ReasonCopyDeleted
			end.message = "The copy was deleted on its worker, and Kueue has finished the Workload for that. To run it again, submit the " + kind + " again."
		}
	case source != nil && source.Gone():
		if end.at, end.seenAt, end.unseen = source.DeletedAt, source.EndSeenAt, source.DeletionUnseen; end.unseen {
			end.lastSeenAt = model.Later(source.LastSeenAt, v.Run.Spec.Source.CreatedAt.Time)
			if latest := latestAttempt(status); latest != nil && latest.CreatedAt != nil {
				end.lastSeenAt = model.Later(end.lastSeenAt, latest.CreatedAt.Time)
			}
		}
	}
	// Keep the stored end time unless this hub saw a deletion that was stored as unseen. The ledger may have
	// forgotten the sighting that the stored time came from.
	if stored := v.stored; stored.Phase.Final() && (end.at.IsZero() || end.unseen || !stored.EndUnseen) {
		end.at, end.unseen = endedAt(v, status), stored.EndUnseen
		end.seenAt, end.lastSeenAt = model.Later(end.seenAt, end.at), model.TimeOf(stored.LastSeenAt)
	}
	return end
}

func concludeDeleted(v *view, status *v1alpha1.MLRunStatus, end ending) {
	if v.Kind.FromWorkloads && !v.passed(end.seenAt.Add(successorPatience)) {
		return
	}
	// Wait for events that are still on their way, unless the last copy has ended and the outcome is known. If only
	// the copy seems to be deleted, wait too: those events may show that the job was deleted as well.
	if latest := latestAttempt(status); (latest == nil || latest.Open() || end.reason == v1alpha1.ReasonCopyDeleted || !outcomeIsKnown(v, status, end)) && !evidenceComplete(v, status, end) {
		return
	}
	inferLastAttempt(v, status, end)
	if settleDeleted(v, status, end) {
		return
	}
	end.reason, end.message = v1alpha1.ReasonOutcomeUnknown, "The "+v.noun()+" was deleted, and the hub did not see whether it had finished."
	finish(v, status, end, unseenPredecessor(v, status))
}

// settleDeleted gives a deleted run its outcome, and reports whether that is known.
func settleDeleted(v *view, status *v1alpha1.MLRunStatus, end ending) bool {
	switch latest := latestAttempt(status); {
	case !outcomeIsKnown(v, status, end):
		return false
	case latest != nil && latest.Result.Phase != "":
		finish(v, status, ending{explanation: explanation{latest.Result.Phase, latest.Result.Reason, latest.Result.Message}, at: latest.EndedAt.Time}, latest)
	default:
		finish(v, status, end, nil)
	}
	return true
}

func outcomeIsKnown(v *view, status *v1alpha1.MLRunStatus, end ending) bool {
	latest := latestAttempt(status)
	if latest != nil && latest.Result.Phase == "" && !v.knownUnfinished(latest, end) || unseenPredecessor(v, status) != nil {
		return false
	}
	if v.sawSourceUnfinished() {
		return v.Run.Spec.Local || workloadNamesLast(v, status, latest, end) || v.allWorkersCovered(latest, end)
	}
	// The manager may have taken any copy's result, or have failed the run by itself.
	if latest == nil || latest.Result.Phase == "" && (v.jobUnseen() || !latest.Open() && latest.EndedAt.Add(model.ClockSkew).Before(end.at)) {
		return false
	}
	disagrees := func(a *v1alpha1.Attempt) bool {
		if a.Result.Phase == "" {
			return !v.knownUnfinished(a, end) && !v.goneBefore(a, latest)
		}
		return a.Result.Phase != latest.Result.Phase && !v.goneBefore(a, latest)
	}
	return lastAttempt(status, disagrees) == nil && (v.Run.Spec.Local || v.allWorkersCovered(latest, end))
}

// goneBefore reports whether a spoke saw attempt a's copy deleted before the later attempt's copy was created.
// Kueue would not have created the later copy if it had taken a result from the first.
func (v *view) goneBefore(a, later *v1alpha1.Attempt) bool {
	report := v.reportOf(a.Cluster, a.UID)
	return a != later && report != nil && later.CreatedAt != nil && !report.DeletedAt.IsZero() && report.DeletedAt.Before(later.CreatedAt.Time)
}

// sawSourceUnfinished reports whether the hub knows that the manager never had a result.
func (v *view) sawSourceUnfinished() bool {
	return v.orphaned() || v.source != nil && v.source.Presence == ledger.Deleted
}

// knownUnfinished reports whether an attempt with no result on record had none at the run's end.
func (v *view) knownUnfinished(a *v1alpha1.Attempt, end ending) bool {
	if a.Open() {
		return v.inSight(a) && v.heardUpTo(a.Cluster, end)
	}
	s := v.sightingOf(a.Cluster, a.UID)
	return !a.EndUnseen || s != nil && s.Presence == ledger.Deleted
}

// unseenPredecessor returns an earlier attempt that is out of sight on the worker which the Workload last named.
// That worker may have been given a newer copy that the hub has not seen.
func unseenPredecessor(v *view, status *v1alpha1.MLRunStatus) *v1alpha1.Attempt {
	return lastAttempt(status, func(a *v1alpha1.Attempt) bool {
		return a != latestAttempt(status) && v.outOfSight(a) && v.servesAdmission(a)
	})
}

// workloadNamesLast reports whether the Workload's last state leaves no room for a copy after the
// latest known one. Then no other worker has to answer, so one that is down delays nothing.
func workloadNamesLast(v *view, status *v1alpha1.MLRunStatus, latest *v1alpha1.Attempt, end ending) bool {
	wl := v.workloadState()
	switch {
	case v.workload == nil:
		return latest == nil && !end.unseen && !v.source.Started() && v.stored.WorkloadName == ""
	case v.workload.Stale, !v.workload.Gone && wl.Finish == nil && !v.heardUpTo(ledger.Manager, end):
		return false
	case wl.ClusterName != "" && latest != nil && v.servesAdmission(latest):
		return true
	}
	// Each eviction ended one admission, and each attempt had one of its own.
	return wl.Evictions <= status.Totals.Attempts && !slices.ContainsFunc(status.Attempts, func(a v1alpha1.Attempt) bool { return inferred(&a) }) &&
		(wl.ClusterName == "" || v.watched(wl.ClusterName) && v.heardUpTo(wl.ClusterName, end) && lastAttempt(status, v.servesAdmission) == nil)
}

// reviseDeleted replaces an unknown outcome, once the evidence is there.
func reviseDeleted(v *view, status *v1alpha1.MLRunStatus) {
	// The hub that stored the unknown outcome missed this result.
	if v.source != nil && (v.source.Finished() || v.Kind.FromWorkloads && v.workloadState().HasResult()) {
		end, _ := endOf(v, status)
		conclude(v, status, end)
		return
	}
	settleDeleted(v, status, deletion(v, status))
}
