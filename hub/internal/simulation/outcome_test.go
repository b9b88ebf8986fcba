package simulation

import (
	"cmp"
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/tools/emulator"
)

// Once the hubs have settled, the record must be what the model says, wherever the evidence survived.
// In a history without faults all of it does, so that is also what a hub without faults records.

const outcome = "outcome"

func (h *history) checkOutcome() {
	for name, run := range h.runs.byName {
		h.require(run.Status.Phase != "", outcome, "MLRun %s has no status", name)
	}
	for _, j := range h.jobs {
		run := h.runs.bySource[j.source.uid]
		if run == nil {
			h.require(!j.managed() || !h.known(j.source, existed), "I1", "%s has no MLRun", j.source)
			h.require(!slices.ContainsFunc(j.attempts(), (*instance).reported), "I8", "%s has no MLRun, although a spoke reported a copy", j.source)
			h.counts["jobs with no MLRun"]++
			continue
		}
		if !h.require(h.runs.byName[run.Name] == run && run.Status.Phase != "", "I8", "the MLRun of %s has not come back, or has no status", j.source) {
			continue
		}
		if run.FromReport() {
			h.counts["MLRuns made from reports"]++
		}
		h.counts["MLRuns"]++
		h.checkAttempts(j, run)
		h.checkPhase(j, run)
		h.checkTimes(j, run)
		if h.cloud.enabled() {
			h.checkExport(j, run)
		}
	}
	if h.cloud.enabled() {
		h.checkCloud()
	}
}

func (h *history) checkAttempts(j *job, run *v1alpha1.MLRun) {
	missed := 0
	for _, c := range j.attempts() {
		a := attemptOf(run, c)
		if a == nil || a.EndUnseen { // From the manager, each admission looks like another copy.
			missed += c.resumes
		}
		if a == nil {
			h.require(!h.known(c, started), outcome, "%s is not recorded", c)
			h.counts["attempts without evidence"]++
			missed++
			continue
		}
		h.counts["attempts recorded"]++
		h.require(a.RunID == c.sdkID(), outcome, "%s has no run ID", c)
		h.require(a.Open() != c.ended(), outcome, "the attempt of %s is still open", c)
		h.require(a.Result.Phase != "" || !h.known(c, finished), outcome, "the result of %s is not recorded", c)
		h.require(!a.EndUnseen || !h.known(c, deleted) || c.replayed && !c.reported(), outcome, "the end of %s is recorded as unseen", c)
		h.require(a.Stray == (!c.ended() && !c.suspended && j.source.ended()), outcome, "%s has stray: %t", c, a.Stray)
	}
	for _, a := range run.Status.Attempts {
		if a.Evidence == v1alpha1.EvidenceInferred {
			missed--
			h.require(missed >= 0, outcome, "inferred attempt %d of %s stands for no copy that was missed", a.Number, j.source)
			h.require(!a.Open(), outcome, "inferred attempt %d of %s is still open", a.Number, j.source)
		}
	}
}

func (h *history) checkPhase(j *job, run *v1alpha1.MLRun) {
	status, attempts := &run.Status, j.attempts()
	if !j.source.ended() {
		if i := slices.IndexFunc(attempts, func(c *instance) bool { return !c.ended() }); i >= 0 {
			h.require(status.Phase == v1alpha1.PhaseRunning && status.Canonical() == attemptOf(run, attempts[i]), outcome, "%s runs, but the MLRun is %s", attempts[i], summary{run})
		} else {
			waiting := []v1alpha1.Phase{v1alpha1.PhaseQueued, v1alpha1.PhaseRequeued, v1alpha1.PhaseSuspended}
			h.require(slices.Contains(waiting, status.Phase), outcome, "nothing runs, but the MLRun is %s", summary{run})
		}
		return
	}
	if !h.require(status.Phase.Final(), outcome, "%s is over, but the MLRun is %s", j.source, summary{run}) {
		return
	}
	if j.decider != nil && h.known(j.source, finished) {
		h.require(status.Phase == j.source.result, outcome, "%s has %s, but the MLRun is %s", j.source, j.source.result, summary{run})
		// Two copies that finish alike in one second cannot be told apart.
		canonical := status.Canonical()
		h.require(!h.known(j.decider, finished) || canonical.Result.Phase == j.decider.result && canonical.EndedAt.Time.Equal(j.decider.finishedAt),
			outcome, "%s decided, but the MLRun is %s", j.decider, summary{run})
		return
	}
	if !status.OutcomeKnown() { // Any other phase was checked as it was written.
		h.counts["unknown outcomes"]++
		h.require(!h.missedNothing(j), outcome, "the outcome of %s is unknown, although the hub missed nothing", j.source)
	}
}

// rightPhases returns what a run that is over may be said to have ended as, whatever the hub missed.
func (j *job) rightPhases() []v1alpha1.Phase {
	if j.decider != nil {
		return []v1alpha1.Phase{j.source.result}
	}
	attempts := j.attempts()
	if len(attempts) == 0 || attempts[len(attempts)-1].result == "" {
		return []v1alpha1.Phase{v1alpha1.PhaseCancelled}
	}
	// The last copy's own result stands in. If that came after the deletion, both are true.
	last := attempts[len(attempts)-1]
	if last.finishedAt.Before(cmp.Or(j.source.terminatingAt, j.source.deletedAt, j.source.orphanedAt)) {
		return []v1alpha1.Phase{last.result}
	}
	return []v1alpha1.Phase{last.result, v1alpha1.PhaseCancelled}
}

func (h *history) checkExport(j *job, run *v1alpha1.MLRun) {
	if !j.kind.exported() {
		exported := slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.State != "" })
		h.require(!exported && len(run.Finalizers) == 0, "I4", "a %s is exported: %s", j.kind, summary{run})
		return
	}
	unclosed := slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Export.Unclosed() })
	// While a copy lives, the hub may be about to claim its run.
	mayClaim := slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return a.Open() && a.Export.State == "" })
	h.require(unclosed == (len(run.Finalizers) > 0) || mayClaim && !unclosed, "I4", "the finalizer is wrong: %s", summary{run})
	if a := run.Status.Canonical(); a != nil && a.UID != "" && h.cloud.policy.Mode == config.ExportCreate && (a.Open() || run.Status.Phase.Final()) {
		c := j.attempt(a.UID)
		h.require(slices.ContainsFunc(h.cloud.server.Runs(), func(filed emulator.Run) bool { return slices.Contains(h.copiesOf(filed), c) }), "I4", "%s is canonical, and has no cloud run", c)
	}
}

func (h *history) checkCloud() {
	violations := h.cloud.server.Violations()
	h.require(len(violations) == 0, "I4", "the hub overwrote another producer: %q", violations)
	for _, filed := range h.cloud.server.Runs() {
		h.counts["cloud runs"]++
		copies := h.copiesOf(filed)
		owner := copies[len(copies)-1]
		var a *v1alpha1.Attempt
		if run := h.runs.bySource[owner.job.source.uid]; run != nil {
			a = attemptOf(run, owner)
		}
		if named := (runName{filed.Project, filed.Region, filed.ID}); a == nil && (!h.cloud.claimed[named] || h.cloud.letGo[named]) {
			continue // The hub knows nothing of its copy.
		}
		h.require(filed.Phase != "ACTIVE" || !owner.ended(), "I4", "the cloud run of %s stays ACTIVE", owner)
		// A closed run may be frozen, and one that is shared may have been closed for the other copy.
		if a != nil && a.Result.Phase != "" && len(copies) == 1 && (h.cloud.behaviour.CompletedWritable || !h.cloud.hasRival && h.missedNothing(owner.job)) {
			h.require((filed.Phase == "FAILED") == (owner.result == v1alpha1.PhaseFailed), outcome, "%s has %s, but its cloud run is %s", owner, owner.result, filed.Phase)
		}
	}
}

func (h *history) copiesOf(filed emulator.Run) []*instance {
	return h.copiesBehind(runName{filed.Project, filed.Region, filed.ID}, filed.Workload.CreatedAt)
}
