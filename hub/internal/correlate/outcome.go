package correlate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

const (
	// watchLag is how far one healthy watch may trail another.
	watchLag = 2 * time.Second
	// maxEvidenceWait is the longest that a sick worker can delay the end of a run that was on it.
	maxEvidenceWait = 30 * time.Second
	// evidencePoll is how often such a wait looks again, since a successful probe raises no event.
	evidencePoll = time.Second
)

// ending is the manager's evidence that a run is over. A copy's own result does not end a run: with a short TTL the
// manager never sees that result, and runs the job again.
type ending struct {
	explanation
	// at is when the run ended, and seenAt when the hub learned of the end.
	at, seenAt time.Time
	// If unseen, at is only an upper bound, and lastSeenAt is the lower one.
	unseen     bool
	lastSeenAt time.Time
}

func endOf(v *view, status *v1alpha1.MLRunStatus) (ending, bool) {
	if result := v.source.Result; v.source.Finished() {
		return ending{explanation: explanation{result.Phase, result.Reason, result.Message}, at: v.source.FinishedAt, seenAt: v.source.EndSeenAt}, true
	}
	if finish := v.workloadState().Finish; finish != nil && finish.Reason != kueue.WorkloadSliceReplaced && !v.orphaned() {
		end := ending{explanation: explanation{v1alpha1.PhaseFailed, finish.Reason, detailed("Kueue finished the Workload", finish.Message)}, at: finish.At, seenAt: v.workload.EndSeenAt}
		if finish.Reason == kueue.WorkloadFinishedReasonSucceeded {
			end.phase = v1alpha1.PhaseSucceeded
		}
		// Any other reason may only follow from the deletion, which is no failure.
		if deleted := v.source.Gone() || v.source.Terminating; !deleted || v.workloadState().HasResult() {
			return end, true
		}
	}
	// Only the job itself tells whether it was deleted, or just its copy.
	return deletion(v, status), v.source.Gone() || v.orphaned() && v.Clusters[ledger.Manager].Link != Down
}

// conclude makes the run final, once it is clear which attempt the ending belongs to.
func conclude(v *view, status *v1alpha1.MLRunStatus, end ending) {
	if end.phase == v1alpha1.PhaseCancelled {
		concludeDeleted(v, status, end)
		return
	}
	var deciding *v1alpha1.Attempt
	if v.source.Finished() {
		deciding = attemptFinishedAs(status, end.phase, end.at)
	} else if v.Kind.FromWorkloads { // This kind has no mirrored condition that would identify the copy by its finish time.
		deciding = lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.Result.Phase == end.phase && v.servesAdmission(a) })
	}
	if deciding == nil {
		if !evidenceComplete(v, status, end) {
			return
		}
		deciding = likelyDecider(v, status, end)
	}
	finish(v, status, end, deciding)
	if len(status.Attempts) == 0 {
		message := "The manager reports a result, but no copy of this " + v.Run.Spec.Source.Kind + " started."
		if v.source.Finished() {
			message += " Kueue may have mirrored the leftover copy of an earlier job of this name."
		}
		setCondition(v, status, v1alpha1.ConditionFinishedWithoutRunning, true, "NoCopyStarted", message)
	}
}

// likelyDecider returns the attempt behind a result that the hub saw on no copy, or nil.
func likelyDecider(v *view, status *v1alpha1.MLRunStatus, outcome ending) *v1alpha1.Attempt {
	endMissed := func(a *v1alpha1.Attempt) bool { return a.EndUnseen || v.outOfSight(a) }
	sameResult := func(a *v1alpha1.Attempt) bool { return a.Result.Phase == outcome.phase }
	cluster := v.workloadState().ClusterName

	// Times are in whole seconds, so a result from the second of the reservation may have come after it.
	justBefore := func(a *v1alpha1.Attempt) bool {
		return a.EndedAt.Time.Equal(v.workloadState().ReservedAt) && !outcome.at.After(a.EndedAt.Add(model.ClockSkew))
	}
	if seen := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return sameResult(a) && (v.finishedSinceAdmission(a) || justBefore(a)) }); seen != nil && !v.source.Finished() {
		return seen
	}
	decider := lastAttempt(status, func(a *v1alpha1.Attempt) bool {
		// Only the job's condition carries the copy's own time. A Workload's is later.
		return (endMissed(a) || sameResult(a) && !v.source.Finished()) && (cluster == "" || v.servesAdmission(a))
	})
	accounted := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return cluster != "" && v.servesAdmission(a) && a.Result.Phase == "" }) != nil
	if decider == nil && !accounted {
		decider = inferFinishedAttempt(v, status)
	}
	decider = cmp.Or(decider, lastAttempt(status, endMissed), lastAttempt(status, sameResult))
	if decider == nil && v.Kind.Parent && string(v.source.Result.Reason) == batchv1.JobReasonDeadlineExceeded {
		// The parent ended its child at its deadline, and only the manager's mirror of it says so.
		if decider = lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.Result.Phase == "" && v.servesAdmission(a) }); decider != nil {
			decider.Result = v.source.Result
			end(decider, outcome.at, false)
		}
	}
	if decider != nil && inferred(decider) {
		decider.Result = v.source.Result
		end(decider, outcome.at, !v.source.Finished())
	}
	return decider
}

// evidenceComplete reports whether the hub has heard from the run's clusters up to the run's end, or has waited
// long enough. Their watches are independent, so the manager's event can arrive before a copy's last event.
func evidenceComplete(v *view, status *v1alpha1.MLRunStatus, end ending) bool {
	clusters := slices.Clone(v.workloadState().Clusters())
	for _, a := range status.Attempts {
		if a.Open() {
			clusters = append(clusters, a.Cluster)
		}
	}
	if anywhere := len(clusters) == 0 && v.source.Started() || v.source.Presence == ledger.Missing; anywhere && !v.Run.Spec.Local {
		clusters = v.workers()
	}
	behind := func(name string) bool { return v.Clusters[name].Link != Down && !v.heardUpTo(name, end) }
	if len(unverified(v, status)) == 0 && !behind(ledger.Manager) && !slices.ContainsFunc(clusters, behind) {
		return true
	}
	return v.passed(end.seenAt.Add(maxEvidenceWait))
}

// reviseOutcome applies late evidence to a final run. Only an unknown outcome can change its phase.
func reviseOutcome(v *view, status *v1alpha1.MLRunStatus) {
	if status.Reason == v1alpha1.ReasonOutcomeUnknown {
		reviseDeleted(v, status)
	}
	if v.source != nil && v.source.Result.Phase == status.Phase {
		// Prefer the job's finish time to a stored time from the Workload, which matches no attempt's end.
		status.EndedAt = model.Stamp(v.source.FinishedAt)
	}
	if len(status.Attempts) == 0 {
		return
	}
	deciding := cmp.Or(attemptFinishedAs(status, status.Phase, endedAt(v, status)), status.Canonical(), latestAttempt(status))
	if v.Kind.FromWorkloads { // The run's end time came from its Workload, and matches no copy's end.
		deciding = deciderByTime(status, endedAt(v, status))
	}
	if status.Phase != v1alpha1.PhaseCancelled && !deciding.Open() && !deciding.EndUnseen && deciding.Result.Phase == "" {
		// The chosen attempt is known to have had no result, so prefer an attempt whose end was missed.
		deciding = cmp.Or(lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.EndUnseen }), deciding)
	}
	status.CanonicalAttempt = deciding.Number
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionFinishedWithoutRunning) {
		setCondition(v, status, v1alpha1.ConditionFinishedWithoutRunning, false, "CopyFound", "A copy that started has come to light.")
	}
}

// deciderByTime returns the attempt that gave its result to a Workload which finished at finishedAt.
func deciderByTime(status *v1alpha1.MLRunStatus, finishedAt time.Time) *v1alpha1.Attempt {
	assumed := cmp.Or(status.Canonical(), latestAttempt(status))
	// Kueue never took a result from before the assumed attempt began. Times are in whole seconds, so a result from
	// the same second counts if the Workload finished right then.
	possible := func(a *v1alpha1.Attempt) bool {
		return a.Result.Phase == status.Phase && (a == assumed || a.EndedAt.After(model.Began(assumed)) ||
			a.EndedAt.Time.Equal(model.Began(assumed)) && assumed.Result.Phase == "" && finishedAt.Sub(a.EndedAt.Time) <= model.ClockSkew)
	}
	inTime := func(a *v1alpha1.Attempt) bool { return possible(a) && !a.EndedAt.After(finishedAt) }
	admittedLater := func(a *v1alpha1.Attempt) bool {
		return a.Number >= assumed.Number && !model.Began(a).Before(model.TimeOf(assumed.AdmittedAt))
	}
	if other := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return inTime(a) && (!inTime(assumed) || admittedLater(a)) }); other != nil {
		return other
	} else if possible(assumed) { // Its worker's clock may be ahead.
		return assumed
	}
	return cmp.Or(lastAttempt(status, possible), assumed)
}

func endedAt(v *view, status *v1alpha1.MLRunStatus) time.Time {
	return cmp.Or(status.EndedAt, status.ExplainedAt, &v.Run.CreationTimestamp).Time
}

func finish(v *view, status *v1alpha1.MLRunStatus, end ending, deciding *v1alpha1.Attempt) {
	x := end.explanation
	x.message = cmp.Or(x.message, fmt.Sprintf("The %s has %s.", v.Run.Spec.Source.Kind, strings.ToLower(string(x.phase))))
	if deciding != nil && x.phase == v1alpha1.PhaseFailed {
		x = x.adding(describeFailure(deciding.FirstFailure))
	}
	setPhase(status, x)
	status.EndedAt, status.EndUnseen, status.LastSeenAt = model.Stamp(end.at), end.unseen, model.Stamp(end.lastSeenAt)
	if deciding != nil {
		status.CanonicalAttempt = deciding.Number
	}
	setCondition(v, status, v1alpha1.ConditionFinished, true, string(x.phase), "The run is over.")
}

// attemptFinishedAs returns the attempt whose terminal condition the manager has. Kueue mirrors the
// condition as it is, time included.
func attemptFinishedAs(status *v1alpha1.MLRunStatus, phase v1alpha1.Phase, at time.Time) *v1alpha1.Attempt {
	if canonical := status.Canonical(); canonical != nil && finishedAs(canonical, phase, at) {
		return canonical
	}
	return lastAttempt(status, func(a *v1alpha1.Attempt) bool { return finishedAs(a, phase, at) })
}

func finishedAs(a *v1alpha1.Attempt, phase v1alpha1.Phase, at time.Time) bool {
	return a.Result.Phase == phase && a.EndedAt.Equal(model.Stamp(at))
}
