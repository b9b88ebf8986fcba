package correlate

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

const (
	// watchLag is how far one healthy watch may trail another.
	watchLag = 2 * time.Second
	// maxEvidenceWait is the longest that a sick worker can delay the end of a run that was on it.
	maxEvidenceWait = 30 * time.Second
	// evidencePoll is how often such a wait looks again, since a successful probe raises no event.
	evidencePoll = time.Second
)

// ending is the manager's word that a run is over. A copy's own result is not: with a short TTL the
// manager never sees it, and runs the job again.
type ending struct {
	explanation
	// at is when it happened, and seenAt when the hub learnt of it.
	at, seenAt time.Time
}

func (e *evaluation) ending() (ending, bool) {
	if result := e.source.Result; e.source.Finished() {
		return ending{explanation{result.Phase, result.Reason, result.Message}, e.source.FinishedAt, e.source.EndSeenAt}, true
	}
	if finish := e.placement().Finish; finish != nil && finish.Reason != kueue.WorkloadSliceReplaced {
		end := ending{explanation{v1alpha1.PhaseFailed, finish.Reason, detailed("Kueue finished the Workload", finish.Message)}, finish.At, e.workload.EndSeenAt}
		if finish.Reason == kueue.WorkloadFinishedReasonSucceeded {
			end.phase = v1alpha1.PhaseSucceeded
		}
		// Kueue also finishes a Workload because its JobSet is gone, which is no failure.
		if !e.source.Gone() || end.phase == v1alpha1.PhaseSucceeded || finish.Reason == kueue.WorkloadFinishedReasonFailed {
			return end, true
		}
	}
	return ending{e.deletion(), e.source.EndSeenAt, e.source.EndSeenAt}, e.source.Gone()
}

func (e *evaluation) deletion() explanation {
	return explanation{v1alpha1.PhaseCancelled, v1alpha1.ReasonJobSetDeleted, "The " + e.Run.Spec.Source.Kind + " was deleted before it finished."}
}

// conclude makes the run final, once it is clear which attempt the ending belongs to.
func (e *evaluation) conclude(end ending) {
	if end.phase == v1alpha1.PhaseCancelled {
		e.concludeDeleted(end)
		return
	}
	var deciding *v1alpha1.Attempt
	if e.source.Finished() {
		deciding = e.attemptFinishedAs(end.phase, end.at)
	}
	if deciding == nil {
		if !e.evidenceComplete(end) {
			return
		}
		deciding = e.likelyDecider(end)
	}
	e.finish(end.explanation, end.at, deciding)
	if len(e.status.Attempts) == 0 {
		message := "The manager reports a result, but no copy of this JobSet started."
		if e.source.Finished() {
			message += " Kueue may have mirrored the leftover copy of an earlier JobSet of this name."
		}
		e.setCondition(v1alpha1.ConditionFinishedWithoutRunning, true, "NoCopyStarted", message)
	}
}

// likelyDecider returns the attempt behind a result that the hub saw on no copy, or nil.
func (e *evaluation) likelyDecider(outcome ending) *v1alpha1.Attempt {
	endMissed := func(a *v1alpha1.Attempt) bool { return a.EndUnseen || e.outOfSight(a) }
	sameResult := func(a *v1alpha1.Attempt) bool { return a.Result.Phase == outcome.phase }
	cluster := e.placement().ClusterName

	if seen := e.lastAttempt(func(a *v1alpha1.Attempt) bool { return sameResult(a) && e.finishedSinceAdmission(a) }); seen != nil && !e.source.Finished() {
		return seen
	}
	decider := e.lastAttempt(func(a *v1alpha1.Attempt) bool {
		// Only the JobSet's condition carries the copy's own time. A Workload's is later.
		return (endMissed(a) || sameResult(a) && !e.source.Finished()) && (cluster == "" || e.servesAdmission(a))
	})
	accounted := e.lastAttempt(func(a *v1alpha1.Attempt) bool { return cluster != "" && e.servesAdmission(a) && a.Result.Phase == "" }) != nil
	if decider == nil && !accounted {
		decider = e.inferFinishedAttempt()
	}
	decider = cmp.Or(decider, e.lastAttempt(endMissed), e.lastAttempt(sameResult))
	if decider != nil && inferred(decider) {
		decider.Result = e.source.Result
		end(decider, outcome.at, !e.source.Finished())
	}
	return decider
}

func (e *evaluation) concludeDeleted(end ending) {
	latest := e.latestAttempt()
	// The verdict is the latest attempt's and cannot be taken back, so that must be the last one too.
	isLast := latest != nil && (e.Run.Spec.Local || e.source.Presence == observe.Deleted && e.servesAdmission(latest))
	sawAllEnd := isLast && !latest.EndUnseen && e.lastAttempt((*v1alpha1.Attempt).Open) == nil && e.source.Presence == observe.Deleted
	if settled := sawAllEnd || isLast && latest.Result.Phase != ""; !settled && !e.evidenceComplete(end) {
		return
	}
	latest = cmp.Or(e.inferLastAttempt(end), latest)
	// Behind an earlier attempt that is out of sight, its worker may have been given a new copy.
	unseen := e.lastAttempt(func(a *v1alpha1.Attempt) bool { return a != latest && e.outOfSight(a) && e.servesAdmission(a) })
	if unseen == nil && latest != nil && latest.Result.Phase != "" {
		e.finishAs(latest)
		return
	}
	if unseen != nil || !e.knownUnfinished(latest) {
		end.reason, end.message = v1alpha1.ReasonOutcomeUnknown, "The "+e.Run.Spec.Source.Kind+" was deleted, and the hub did not see whether it had finished."
	}
	e.finish(end.explanation, end.at, unseen)
}

// knownUnfinished reports whether the hub can be sure that a deleted JobSet had no result.
func (e *evaluation) knownUnfinished(latest *v1alpha1.Attempt) bool {
	switch {
	case latest != nil && latest.Open():
		return e.inSight(latest)
	case latest != nil && latest.EndUnseen, e.source.Presence != observe.Deleted:
		return false
	}
	cluster := e.placement().ClusterName
	return cluster == "" || e.watched(cluster) || e.lastAttempt(e.servesAdmission) != nil
}

// evidenceComplete reports whether the clusters that the run was on have had their say. Their
// watches are independent, so the manager's word can overtake a copy's last event.
func (e *evaluation) evidenceComplete(end ending) bool {
	clusters := slices.Clone(e.placement().Clusters())
	for _, a := range e.status.Attempts {
		if a.Open() {
			clusters = append(clusters, a.Cluster)
		}
	}
	if anywhere := len(clusters) == 0 && e.source.Started() || e.source.Presence == observe.Missing; anywhere && !e.Run.Spec.Local {
		clusters = e.workers()
	}
	behind := func(name string) bool {
		c := e.Clusters[name]
		listedSince := c.WatchingSince.After(end.at.Add(watchLag))
		return c.Link == Pending || c.Link == Up && !listedSince && c.ConfirmedAt.Before(end.seenAt.Add(watchLag))
	}
	if len(e.decision.Verify) == 0 && !behind(observe.Manager) && !slices.ContainsFunc(clusters, behind) {
		return true
	}
	e.reached(e.Now.Add(evidencePoll))
	return e.reached(end.seenAt.Add(maxEvidenceWait))
}

// reviseOutcome applies late evidence to a final run. Only an unknown outcome can change its phase.
func (e *evaluation) reviseOutcome() {
	if e.status.Reason == v1alpha1.ReasonOutcomeUnknown {
		e.settleOutcome()
	}
	if e.source != nil && e.source.Result.Phase == e.status.Phase {
		e.status.EndedAt = stamp(e.source.FinishedAt) // The Workload's time, if that came first, names no attempt.
	}
	if len(e.status.Attempts) == 0 {
		return
	}
	deciding := cmp.Or(e.attemptFinishedAs(e.status.Phase, e.endedAt()), e.status.Canonical(), e.latestAttempt())
	if e.status.Phase != v1alpha1.PhaseCancelled && !deciding.Open() && !deciding.EndUnseen && deciding.Result.Phase == "" {
		deciding = cmp.Or(e.lastAttempt(func(a *v1alpha1.Attempt) bool { return a.EndUnseen }), deciding) // This one is known to have had no result.
	}
	e.status.CanonicalAttempt = deciding.Number
	if meta.IsStatusConditionTrue(e.status.Conditions, v1alpha1.ConditionFinishedWithoutRunning) {
		e.setCondition(v1alpha1.ConditionFinishedWithoutRunning, false, "CopyFound", "A copy that started has come to light.")
	}
}

// settleOutcome replaces an unknown outcome, once no better evidence is on its way.
func (e *evaluation) settleOutcome() {
	if e.source != nil && e.source.Finished() { // Another hub missed this.
		end, _ := e.ending()
		e.conclude(end)
		return
	}
	latest, canonical := e.latestAttempt(), e.status.Canonical()
	if latest == nil || canonical != nil && canonical != latest && e.outOfSight(canonical) {
		return
	}
	switch finished := latest.Result.Phase != ""; {
	case !finished && (!latest.Open() || !e.inSight(latest)) && !e.outlivedRun(latest):
	case slices.ContainsFunc(e.workers(), func(name string) bool { return e.Clusters[name].Link == Pending }):
		e.reached(e.Now.Add(evidencePoll)) // It may have a later attempt.
	case finished:
		e.finishAs(latest)
	default:
		e.setPhase(e.deletion())
	}
}

func (e *evaluation) endedAt() time.Time {
	return cmp.Or(e.status.EndedAt, e.status.ExplainedAt, &e.Run.CreationTimestamp).Time
}

func (e *evaluation) finishAs(a *v1alpha1.Attempt) {
	e.finish(explanation{a.Result.Phase, a.Result.Reason, a.Result.Message}, a.EndedAt.Time, a)
}

func (e *evaluation) finish(x explanation, at time.Time, deciding *v1alpha1.Attempt) {
	if deciding != nil && x.phase == v1alpha1.PhaseFailed {
		x = x.adding(describeFailure(deciding.FirstFailure))
	}
	e.setPhase(x)
	e.status.EndedAt = stamp(at)
	if deciding != nil {
		e.status.CanonicalAttempt = deciding.Number
	}
	e.setCondition(v1alpha1.ConditionFinished, true, string(x.phase), "The run is over.")
}

// attemptFinishedAs returns the attempt whose terminal condition the manager has. Kueue mirrors the
// condition as it is, time included.
func (e *evaluation) attemptFinishedAs(phase v1alpha1.Phase, at time.Time) *v1alpha1.Attempt {
	if canonical := e.status.Canonical(); canonical != nil && finishedAs(canonical, phase, at) {
		return canonical
	}
	return e.lastAttempt(func(a *v1alpha1.Attempt) bool { return finishedAs(a, phase, at) })
}

func finishedAs(a *v1alpha1.Attempt, phase v1alpha1.Phase, at time.Time) bool {
	return a.Result.Phase == phase && a.EndedAt.Equal(stamp(at))
}
