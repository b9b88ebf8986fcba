package query

import (
	"fmt"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
)

// hubGrace is how long a running hub gets to recreate a deleted MLRun. It is twice the 30 s for which the
// hub may first wait for a worker's evidence.
const hubGrace = time.Minute

// reasonNamespaceDeleted is never stored in an MLRun, since MLRuns are deleted with their namespace.
const reasonNamespaceDeleted v1alpha1.Reason = "NamespaceDeleted"

// recordState is what has become of the awaited MLRun.
type recordState int

const (
	// recordAbsent means that the MLRun was deleted, or has yet to be created.
	recordAbsent recordState = iota
	// recordHeld means that the MLRun was deleted, but a finalizer keeps it. The hub still writes to it.
	recordHeld
	recordKept
)

// sourceState is what has become of the run's source, which is its job on the manager. It is zero until the job is known.
type sourceState int

const (
	// sourceHidden means that the user may not read the job.
	sourceHidden sourceState = iota + 1
	sourceLives
	// sourceDeleted also covers a job that lingers under a finalizer, and a job whose name a new job has taken.
	sourceDeleted
)

type hubState int

const (
	hubUnknown hubState = iota
	hubStopped
	hubWorking
)

func hubStateOf(h *Health) hubState {
	switch {
	case h.HubWarning == "":
		return hubWorking
	case h.HubStoppedAt.IsZero():
		return hubUnknown
	}
	return hubStopped
}

// evidence is all that tells whether the hub can still record how a run ends.
type evidence struct {
	record recordState
	source sourceState
	hub    hubState
	// finished means that the source was seen to succeed or fail.
	finished         bool
	namespaceDeleted bool
	// refused means that the user may no longer read the MLRun. justDeleted means that the MLRun's deletion
	// was seen less than hubGrace ago.
	refused, justDeleted bool
}

// fate is what became of a run whose end the hub may not record, as judged from the evidence.
type fate int

const (
	undecided fate = iota
	wentWithNamespace
	// wentWithAccess is how a deleted namespace looks to a tenant who may not read namespaces.
	wentWithAccess
	wentWithSource
	// notMadeAgain means that the source must be gone, or else the hub would have made its MLRun again.
	notMadeAgain
	// finishedUnrecorded is a source that has a result but gets no MLRun, as when it is past retention.
	finishedUnrecorded
	lockedOut
	unknowable
)

// judge decides on evidence that has not changed for the given time.
func judge(e evidence, steady time.Duration) fate {
	overdue := steady >= hubGrace
	switch {
	case e.namespaceDeleted && (e.record != recordKept || e.refused):
		return wentWithNamespace
	case e.refused && e.justDeleted:
		return wentWithAccess
	case e.refused:
		return lockedOut
	case e.record == recordKept:
		return undecided
	case e.source == sourceDeleted && (e.hub == hubStopped || overdue):
		return wentWithSource
	case e.record == recordHeld || !overdue || e.hub == hubStopped:
		return undecided
	case e.finished:
		return finishedUnrecorded
	case e.source == sourceHidden && e.hub == hubWorking:
		return notMadeAgain
	case e.source == sourceHidden:
		return unknowable
	}
	return undecided
}

// ending returns the result of a run whose end the hub cannot record. It prefers a result that was seen:
// the job's own or else, as in the hub, the latest attempt's.
func ending(f fate, last *v1alpha1.MLRun, seen v1alpha1.Result) v1alpha1.Result {
	if attempts := last.Status.Attempts; seen.Phase == "" && len(attempts) > 0 {
		seen = attempts[len(attempts)-1].Result
	}
	if seen.Phase != "" {
		return seen
	}
	// As in the hub, the reason names the kind of the run's copies: JobSetDeleted, RayJobDeleted or WorkloadDeleted.
	kind := kinds.Of(last)
	reason, what := v1alpha1.Reason(kind.Child().Object().Kind+"Deleted"), "The "+kind.Object().Kind+" was deleted, and has no MLRun."
	switch f {
	case wentWithNamespace:
		reason, what = reasonNamespaceDeleted, fmt.Sprintf("Namespace %s was deleted.", last.Namespace)
	case wentWithAccess:
		reason, what = reasonNamespaceDeleted, fmt.Sprintf("The MLRun was deleted along with your access to namespace %s, as happens when a namespace is deleted.", last.Namespace)
	case notMadeAgain:
		reason, what = v1alpha1.ReasonOutcomeUnknown, "The MLRun was deleted and the hub has not made it again, so its "+last.Spec.Source.Kind+" is gone too."
	default:
	}
	return v1alpha1.Result{Phase: v1alpha1.PhaseCancelled, Reason: reason, Message: what + " The run was not seen to finish."}
}
