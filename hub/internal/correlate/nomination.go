package correlate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

const (
	// maxWaits is the schema's limit.
	maxWaits = 64
	// StepPatience is how long Kueue gets for one step of a dispatch, before the run is said to be stuck at it.
	StepPatience = 10 * time.Second
)

// waitReasons are in the order in which one outranks another: the furthest step comes first.
func waitReasons() []v1alpha1.Reason {
	return []v1alpha1.Reason{v1alpha1.ReasonNameTakenOnWorker, v1alpha1.ReasonCopyNotCreated, v1alpha1.ReasonNotAdmittedByWorker, v1alpha1.ReasonWorkloadNotCopied}
}

// explainNomination covers a Workload that has quota on the manager, and no worker yet.
func (v *view) explainNomination() explanation {
	wl := v.workloadState()
	if len(wl.Nominated) == 0 {
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonWaitingForWorker, detailed("Waiting for Kueue to nominate a worker", wl.Obstacle)}
	}
	waits, stored := v.refusals()
	if stored {
		return explanation{v1alpha1.PhaseDispatching, v.stored.Reason, v.stored.Message}
	}
	reason := v1alpha1.ReasonWaitingForWorker
	for _, candidate := range slices.Backward(waitReasons()) {
		if slices.ContainsFunc(waits, func(wait v1alpha1.WorkerWait) bool { return wait.Reason == candidate }) {
			reason = candidate
		}
	}
	var quotes []string
	for _, wait := range waits {
		switch wait.Reason {
		case v1alpha1.ReasonNameTakenOnWorker:
			quotes = append(quotes, fmt.Sprintf("%s: another %s has this name there; delete it, or rename this one", wait.Cluster, v.Kind.RunsAs.Kind))
		case v1alpha1.ReasonCopyNotCreated:
			if reason == wait.Reason {
				return explanation{v1alpha1.PhaseDispatching, reason, v.copyNotCreated(wait.Cluster)}
			}
		case v1alpha1.ReasonWorkloadNotCopied:
			quotes = append(quotes, fmt.Sprintf("%s: Kueue has not copied the Workload there; check that it has namespace %s, and that its MultiKueueCluster is active", wait.Cluster, v.Run.Namespace))
		default:
			quotes = append(quotes, wait.Cluster+": "+v.twinOn(wait.Cluster).Obstacle)
		}
	}
	workers := strings.Join(slices.Sorted(slices.Values(wl.Nominated)), " or ")
	message := fmt.Sprintf("Waiting for %s to admit the Workload.", workers)
	switch reason {
	case v1alpha1.ReasonWaitingForWorker:
		// The wording is general, since the hub does not write each of the quick steps that follow.
		message = fmt.Sprintf("Kueue is dispatching the job to %s.", workers)
	case v1alpha1.ReasonWorkloadNotCopied:
		message = "Waiting for the Workload to reach a worker."
	case v1alpha1.ReasonNameTakenOnWorker:
		message = fmt.Sprintf("Waiting for %s to take the job.", workers)
	}
	return explanation{v1alpha1.PhaseDispatching, reason, message}.adding(strings.Join(quotes, "; "))
}

func (v *view) copyNotCreated(worker string) string {
	kind := v.Run.Spec.Source.Kind
	return fmt.Sprintf("%s has admitted the Workload and holds quota for it, but has no copy of the %s. An admission policy or webhook there may refuse it, "+
		"or its CRD or Kueue's right to create it may be missing. Try `kubectl --context WORKER create --dry-run=server`, or read the log of Kueue on the manager.", worker, kind)
}

// twinOn returns a worker's copy of the Workload, or nil.
func (v *view) twinOn(worker string) *model.Workload {
	return v.Clusters[worker].Twins[v.workloadState().Name]
}

// refusals returns the nominated workers on which a step is stuck. If the hub has lost sight of a worker that was
// stuck, the stored list is returned instead, and stored is true.
func (v *view) refusals() (waits []v1alpha1.WorkerWait, stored bool) {
	for _, name := range slices.Sorted(slices.Values(v.workloadState().Nominated)) {
		cluster := v.Clusters[name]
		if slices.ContainsFunc(v.stored.WaitingFor, func(said v1alpha1.WorkerWait) bool {
			return said.Cluster == name && v.stored.Phase != v1alpha1.PhaseStarting && slices.Contains(waitReasons(), said.Reason) &&
				(cluster.Link != Up || !cluster.SeesWorkloads && said.Reason != v1alpha1.ReasonNameTakenOnWorker)
		}) {
			return slices.Clone(v.stored.WaitingFor), true
		}
		if reason := v.stuckStepOn(name); reason != "" {
			waits = append(waits, v1alpha1.WorkerWait{Cluster: name, Reason: reason})
		}
	}
	return waits[:min(len(waits), maxWaits)], false
}

func (v *view) stuckStepOn(worker string) v1alpha1.Reason {
	wl, twin, holder := v.workloadState(), v.twinOn(worker), v.nameHolder(worker)
	switch {
	case holder != nil && !v.owns(holder):
		return v1alpha1.ReasonNameTakenOnWorker
	case v.Clusters[worker].Link != Up:
	case twin == nil:
		// Once one worker has admitted the Workload, Kueue deletes it from the others.
		chosen := slices.ContainsFunc(wl.Nominated, func(other string) bool { return v.twinOn(other) != nil && !v.twinOn(other).AdmittedAt.IsZero() })
		if v.Clusters[worker].SeesWorkloads && !chosen && v.passed(wl.ReservedAt.Add(StepPatience)) {
			return v1alpha1.ReasonWorkloadNotCopied
		}
	case twin.AdmittedAt.IsZero() && twin.Obstacle != "":
		return v1alpha1.ReasonNotAdmittedByWorker
	case !twin.AdmittedAt.IsZero() && !twin.Adopted && (holder == nil || v.Kind.FromWorkloads) && v.passed(twin.AdmittedAt.Add(StepPatience)):
		return v1alpha1.ReasonCopyNotCreated
	}
	return ""
}

// stepDeadlines returns the times at which a step of the dispatch may come to count as stuck.
func (v *view) stepDeadlines() []time.Time {
	wl := v.workloadState()
	times := []time.Time{wl.ReservedAt.Add(StepPatience), wl.AdmittedAt.Add(StepPatience)}
	for _, worker := range wl.Nominated {
		if twin := v.twinOn(worker); twin != nil {
			times = append(times, twin.AdmittedAt.Add(StepPatience))
		}
	}
	return times
}

// outOfSyncTwin returns a worker's Workload that its Kueue gave up because the copy did not match it, or nil.
func (v *view) outOfSyncTwin() (found *ledger.WorkloadSighting) {
	for i := range v.Seen.RemoteWorkloads {
		twin := &v.Seen.RemoteWorkloads[i]
		if twin.Name == v.workloadState().Name && twin.Finish != nil && twin.Finish.Reason == kueue.WorkloadFinishedReasonOutOfSync {
			found = twin
		}
	}
	return found
}

// outOfSync reports whether no copy starts because a worker's Kueue finished the Workload as OutOfSync. Kueue
// deletes that Workload and tries again, so the reason stands until a copy starts, or something else is in the way.
func (v *view) outOfSync(status *v1alpha1.MLRunStatus) bool {
	wl, twin := v.workloadState(), v.outOfSyncTwin()
	if wl.ReservedAt.IsZero() && wl.Eviction == nil && wl.Obstacle != "" || slices.ContainsFunc(wl.Nominated, func(worker string) bool {
		return v.stuckStepOn(worker) == v1alpha1.ReasonNotAdmittedByWorker && v.passed(wl.ReservedAt.Add(StepPatience))
	}) {
		return false
	}
	if twin == nil {
		return v.stored.Reason == v1alpha1.ReasonOutOfSync && status.Totals.Attempts == v.stored.Totals.Attempts
	}
	latest := latestAttempt(status)
	return latest == nil || model.Started(latest).Before(twin.CreationTimestamp.Time)
}

func (v *view) explainOutOfSync() explanation {
	x, twin := explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonOutOfSync, v.stored.Message}, v.outOfSyncTwin()
	if v.stored.Reason != v1alpha1.ReasonOutOfSync {
		x.message = fmt.Sprintf("Kueue on %s finished the Workload as OutOfSync (%s), because the copy of the %s there does not match it. A mutating webhook or policy on that "+
			"worker has probably changed its pod template. Make the same change on the manager, or exempt the job there, and submit it again.",
			twin.Cluster, cmp.Or(twin.Finish.Message, "no message"), v.Run.Spec.Source.Kind)
	}
	return x
}
