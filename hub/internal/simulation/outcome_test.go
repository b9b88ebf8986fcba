package simulation

import (
	"slices"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/tools/emulator"
)

// Once the hubs have settled, the record must be what the model says, wherever the evidence survived.
// In a history without faults all of it does, so that is also what a hub without faults records.

const outcome = "outcome"

func (h *history) checkOutcome() {
	for _, j := range h.jobs {
		run := h.runs.bySource[j.source.uid]
		if run == nil {
			h.require(!h.known(j.source, existed), "I1", "%s has no MLRun", j.source)
			h.counts["JobSets that no hub saw"]++
			continue
		}
		if run.Status.Phase == "" {
			h.require(false, outcome, "the MLRun of %s has no status", j.source)
			continue
		}
		h.counts["MLRuns"]++
		h.checkAttempts(j, run)
		h.checkPhase(j, run)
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
		h.require(!a.EndUnseen || !h.known(c, deleted) || c.replayed && !c.site.spoke, outcome, "the end of %s is recorded as unseen", c)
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
		if i := slices.IndexFunc(attempts, func(c *jobSet) bool { return !c.ended() }); i >= 0 {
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
	if j.decider != nil && h.known(j.source, finished) && !j.source.hidden {
		h.require(status.Phase == j.source.result, outcome, "%s has %s, but the MLRun is %s", j.source, j.source.result, summary{run})
		// Two copies that finish alike in one second cannot be told apart.
		canonical := status.Canonical()
		h.require(!h.known(j.decider, finished) || canonical.Result.Phase == j.decider.result && canonical.EndedAt.Time.Equal(j.decider.finishedAt),
			outcome, "%s decided, but the MLRun is %s", j.decider, summary{run})
		return
	}
	h.require(slices.Contains(h.verdictsOnDeletion(j, run), verdictOf(status)), outcome, "%s was deleted, and the MLRun is %s, not one of %q", j.source, summary{run}, h.verdictsOnDeletion(j, run))
}

// verdict is a final phase, or an admission that it is unknown.
type verdict string

const unknown verdict = "OutcomeUnknown"

func verdictOf(status *v1alpha1.MLRunStatus) verdict {
	if status.Reason == v1alpha1.ReasonOutcomeUnknown {
		return unknown
	}
	return verdict(status.Phase)
}

// verdictsOnDeletion returns what a run may end as, if no hub could record a result of the manager's.
func (h *history) verdictsOnDeletion(j *job, run *v1alpha1.MLRun) (allowed []verdict) {
	if j.decider != nil {
		allowed = append(allowed, verdict(j.source.result))
	}
	// The latest attempt's own result stands in. If no evidence of it is left, the one before is the latest.
	attempts, cancellable := j.attempts(), j.decider == nil
	for _, c := range slices.Backward(attempts) {
		if c.result != "" {
			allowed = append(allowed, verdict(c.result))
		}
		cancellable = cancellable || c != j.decider && (c.result == "" || !c.finishedAt.Before(j.source.deletedAt))
		if c.hidden {
			continue
		}
		if h.known(c, finished) && c.finishedAt.Before(j.source.deletedAt) && c == attempts[len(attempts)-1] {
			return allowed
		}
		if attemptOf(run, c) != nil {
			break
		}
	}
	if cancellable {
		allowed = append(allowed, verdict(v1alpha1.PhaseCancelled))
	}
	if h.faults.injected > 0 {
		allowed = append(allowed, unknown)
	}
	return allowed
}

func (h *history) checkExport(j *job, run *v1alpha1.MLRun) {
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
		if a != nil && a.Result.Phase != "" && len(copies) == 1 && (h.cloud.behaviour.CompletedWritable || !h.cloud.hasRival && h.faults.injected == 0) {
			h.require((filed.Phase == "FAILED") == (owner.result == v1alpha1.PhaseFailed), outcome, "%s has %s, but its cloud run is %s", owner, owner.result, filed.Phase)
		}
	}
}

func (h *history) copiesOf(filed emulator.Run) []*jobSet {
	return h.copiesBehind(runName{filed.Project, filed.Region, filed.ID}, filed.Workload.CreatedAt)
}
