package correlate

import (
	"cmp"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// chooseCurrent makes the attempt that carries the run canonical and returns it, or nil if no copy
// runs. The Workload's clusterName only breaks a tie: it can be empty or wrong for a whole run.
func chooseCurrent(v *view, status *v1alpha1.MLRunStatus) *v1alpha1.Attempt {
	named := func(a *v1alpha1.Attempt) bool { return a.Cluster == v.workloadState().ClusterName }
	anyKnown := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return knownToRun(v, status, a) }) != nil
	candidate := func(a *v1alpha1.Attempt) bool {
		if inferred(a) {
			return a.Open() && named(a) && !anyKnown && v.Clusters[a.Cluster].Link != Up
		}
		return knownToRun(v, status, a) || running(a) && named(a)
	}
	current := cmp.Or(lastAttempt(status, func(a *v1alpha1.Attempt) bool { return candidate(a) && named(a) }), lastAttempt(status, candidate))

	switch canonical := status.Canonical(); {
	case current != nil:
		status.CanonicalAttempt = current.Number
	case len(status.Attempts) > 0 && (canonical == nil || status.Totals.Attempts > v.stored.Totals.Attempts):
		status.CanonicalAttempt = latestAttempt(status).Number // The latest attempt began and ended between two evaluations.
	}
	return current
}

// knownToRun reports whether the attempt's copy is seen to run, or was until it went out of sight.
// No inference outranks that, or hubs that see different workers would undo each other's writes.
func knownToRun(v *view, status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	return running(a) && !inferred(a) && (v.inSight(a) || stillCurrent(v, status, a))
}

// stillCurrent reports whether an attempt that is out of sight keeps its place. Losing sight of it
// changes nothing, until the manager evicts the Workload.
func stillCurrent(v *view, status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt) bool {
	wasRunning := v.stored.Phase == v1alpha1.PhaseRunning || v.stored.Phase == v1alpha1.PhaseStarting
	// A run is also Starting while it waits for the next copy, on another worker.
	movedOn := slices.ContainsFunc(v.stored.WaitingFor, func(wait v1alpha1.WorkerWait) bool { return wait.Cluster != a.Cluster })
	// An earlier release stored no waitingFor. If such a run waits for pods although its canonical attempt is
	// Running, that release had already moved on from the attempt.
	if last := v.stored.Canonical(); last != nil && last.ID == "" && last.State == v1alpha1.AttemptRunning && v.stored.Reason == v1alpha1.ReasonWaitingForPods {
		movedOn = true
	}
	return a.Number == status.CanonicalAttempt && wasRunning && !movedOn && !v.newlyEvicted()
}

// newlyEvicted reports whether the Workload shows an eviction that the stored status does not count.
func (v *view) newlyEvicted() bool {
	wl := v.workloadState()
	return wl.Evictions > v.stored.Totals.Evictions || wl.Evictions == 0 && wl.Eviction != nil
}
