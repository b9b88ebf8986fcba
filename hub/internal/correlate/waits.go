package correlate

import (
	"fmt"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// This file walks the steps from a job's submission to its first pod, and names the step that is not done.
// nomination.go has the steps on the workers that Kueue chooses between.

// Kueue's limit on the pod sets of a Workload, in v0.17 and in v0.19.
const (
	earlierPodSetLimit = 8
	podSetLimit        = 18
)

// explainWait says why no copy runs.
func explainWait(v *view, status *v1alpha1.MLRunStatus) explanation {
	wl, canonical := v.workloadState(), status.Canonical()
	switch {
	case canonical != nil && canonical.Result.Phase != "" && v.resultMayCount(canonical):
		return awaitingResult(canonical)
	case v.workload == nil || v.workload.Gone:
		return v.explainWithoutWorkload()
	case wl.Deactivated:
		return v.explainDeactivation()
	case v.outOfSync(status):
		return v.explainOutOfSync()
	case wl.Eviction != nil:
		return v.explainEviction(status)
	case wl.ClusterName != "":
		return explainDispatched(v, status)
	case wl.ReservedAt.IsZero() && wl.Inadmissible:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonInadmissible, detailed("Kueue on the manager does not queue the Workload", wl.Obstacle)}.adding(fmt.Sprintf(
			"If the queue's name is wrong, delete the %s and submit it again with one from `kubectl get localqueues -n %s`. Otherwise ask the queue's administrator.", v.Run.Spec.Source.Kind, v.Run.Namespace))
	case wl.ReservedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForQuota, detailed(waitingForQuota, wl.Obstacle)}
	case v.Run.Spec.Local && wl.AdmittedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForAdmission, detailed("Quota is reserved; waiting for admission checks", wl.Obstacle)}
	case v.Run.Spec.Local:
		return startingOn("the manager")
	case !wl.AdmittedAt.IsZero() && len(wl.Nominated) == 0 && wl.Evictions == 0 && canonical == nil && !v.Kind.Gated:
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonNoMultiKueueCheck,
			"The Workload was admitted without a worker, so nothing will run it. Add a MultiKueue admission check to its ClusterQueue, or submit it without spec.managedBy."}
	}
	return v.explainNomination()
}

// resultMayCount reports whether the manager can still take a finished attempt's result. Losing
// sight of the copy does not change that.
func (v *view) resultMayCount(a *v1alpha1.Attempt) bool {
	stillAwaited := v.Clusters[a.Cluster].Link != Up && v.stored.Reason == v1alpha1.ReasonAwaitingResult && !v.newlyEvicted()
	return v.inSight(a) || stillAwaited || v.workloadState().Eviction == nil && v.servesAdmission(a)
}

func awaitingResult(a *v1alpha1.Attempt) explanation {
	phase := v1alpha1.PhaseRunning
	if a.ReadyAt == nil {
		phase = v1alpha1.PhaseStarting
	}
	return explanation{phase, v1alpha1.ReasonAwaitingResult, fmt.Sprintf("The copy on %s has finished, and the manager has not taken its result yet.", a.Place())}
}

func (v *view) explainWithoutWorkload() explanation {
	kind, sets := v.Run.Spec.Source.Kind, v.source.PodSetCount
	switch queued := !v.Run.Spec.Local || v.source.Queue != "" && v.source.Suspended; {
	case queued && sets > podSetLimit:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonTooManyPodSets, fmt.Sprintf("Kueue cannot create a Workload: the %s has %d pod sets, one for each replicated job or role, "+
			"and Kueue's limit is %d (%d in v0.17). Merge those that are alike by raising their replicas, and submit it again.", kind, sets, podSetLimit, earlierPodSetLimit)}
	case queued && sets > earlierPodSetLimit:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForWorkload, fmt.Sprintf("Waiting for Kueue on the manager to create a Workload. "+
			"If this lasts, check Kueue's limit on pod sets: the %s has %d, and v0.17 allows %d.", kind, sets, earlierPodSetLimit)}
	case queued:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForWorkload,
			"Waiting for Kueue on the manager to create a Workload. If this lasts, check that Kueue runs and that the " + kind + " has the label kueue.x-k8s.io/queue-name."}
	case v.source.Suspended:
		return explanation{v1alpha1.PhaseSuspended, v.reason("Suspended"), "The " + v.Run.Spec.Source.Kind + "'s spec.suspend is true, and it has no Workload."}
	}
	return startingOn("the manager")
}

// explainDispatched covers a Workload that names a worker where no copy runs.
func explainDispatched(v *view, status *v1alpha1.MLRunStatus) explanation {
	attempt := lastAttempt(status, v.servesAdmission)
	switch {
	case attempt == nil:
		return v.explainFirstPod(status, v.workloadState().ClusterName)
	case inferred(attempt) && attempt.Open():
		return startingOn(v.workloadState().ClusterName)
	case attempt.Result.Phase != "":
		return awaitingResult(attempt)
	case !attempt.Open():
		return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopyDeleted, fmt.Sprintf("The copy on %s is gone, and Kueue has not replaced it yet.", attempt.Cluster)}
	case v.readyByMirror(attempt):
		return v.runningOn(attempt.Cluster)
	}
	return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopySuspended, fmt.Sprintf("The copy on %s is suspended.", attempt.Cluster)}
}

// explainFirstPod covers the steps on the worker that Kueue has chosen: the job is copied, resumed, and gets pods.
func (v *view) explainFirstPod(status *v1alpha1.MLRunStatus, worker string) explanation {
	holder, kind := v.nameHolder(worker), v.Run.Spec.Source.Kind
	parentThere := slices.ContainsFunc(v.Seen.Parents, func(p ledger.Sighting) bool { return p.Cluster == worker && p.Presence == ledger.Present })
	switch overdue := v.passed(v.workloadState().AdmittedAt.Add(StepPatience)); {
	case v.Clusters[worker].Link != Up && v.stored.Phase == v1alpha1.PhaseStarting && len(v.stored.WaitingFor) > 0 && v.stored.WaitingFor[0].Cluster == worker:
		return explanation{v.stored.Phase, v.stored.Reason, v.stored.Message}
	case v.Clusters[worker].Link != Up, !overdue, v.Kind.FromWorkloads, v.source.ShowsStart():
	case holder == nil && parentThere:
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonCopyNotCreated, fmt.Sprintf(
			"%s has the %s, but its controller has made no %s. Check that the controller runs there, and that its runtime exists there.", worker, kind, v.Kind.RunsAs.Kind)}
	case holder == nil:
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonCopyNotCreated, v.copyNotCreated(worker)}
	case v.owns(holder) && holder.Suspended:
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonCopySuspended, fmt.Sprintf(
			"%s has the copy, but its Kueue has not resumed it. Check that Kueue runs there, and has %s among its integrations.", worker, kind)}
	}
	if problem := v.problemBeforeStart(status, worker); problem.Problem != "" {
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonWaitingForPods, fmt.Sprintf("The copy on %s has no pods.", worker)}.adding(problem.Message)
	}
	return startingOn(worker)
}

// explainEviction prefers the attempt's interruption, which has the reason of whichever cluster evicted.
func (v *view) explainEviction(status *v1alpha1.MLRunStatus) explanation {
	wl := v.workloadState()
	eviction := v.interruptionOf(v.latestEviction(), ledger.Manager)
	if a := status.Canonical(); a != nil {
		if last := a.LastInterruption(); last != nil && last.Witness == v1alpha1.WitnessWorkload && sameEviction(a, last, &eviction) && eviction.At.Sub(last.At.Time) < evictionTime {
			eviction = *last
		}
	}
	x := explanation{v1alpha1.PhaseRequeued, eviction.Reason, model.Describe(&eviction) + "."}
	if eviction.Cause == v1alpha1.CauseUnknown {
		x.message = detailed("Kueue evicted the Workload", eviction.Message)
	}
	if wl.Obstacle != "" && wl.Obstacle != wl.Eviction.Message {
		x = x.adding("It now waits on the manager: " + wl.Obstacle)
	}
	return x
}

// latestEviction returns the Workload's latest eviction. The caller must have checked that the Workload is evicted.
func (v *view) latestEviction() model.Eviction {
	if evicted := v.workload.Evicted; len(evicted) > 0 {
		return evicted[len(evicted)-1]
	}
	return model.Eviction{Condition: *v.workload.Eviction}
}
