package model

import (
	"cmp"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// SeenUntil returns the latest time at which the hub is known to have seen a cluster. The manager
// has the empty name.
type SeenUntil func(cluster string) time.Time

// Account is a run's time, apart from that of its trimmed attempts.
type Account struct {
	// Life is from the submission to the end, or to now.
	Life Span
	// Attempts are in the same order as the run's attempts.
	Attempts []AttemptAccount
	// Waiting is when the run was not over, and certainly held nothing.
	Waiting Spans
	// Unseen is when the run may have been over, or may have had an attempt that the hub knows nothing of.
	Unseen Spans
}

// AttemptAccount is when an attempt certainly held its pods, and when it may have.
type AttemptAccount struct {
	*v1alpha1.Attempt
	Held, Unknown Spans
}

// AccountOf divides a run's time up to now.
func AccountOf(run *v1alpha1.MLRun, now time.Time, seenUntil SeenUntil) Account {
	status, life := &run.Status, Span{run.Spec.Source.CreatedAt.Time, now}
	if status.EndedAt != nil {
		life.To = status.EndedAt.Time
	}
	whole := Between(life.From, life.To)
	account := Account{Life: life, Unseen: whole.Within(unseenTime(status, life, seenUntil))}
	account.Waiting = whole.Without(account.Unseen).Without(afterLastWait(status, life))
	for i := range status.Attempts {
		a := attemptAccount(&status.Attempts[i], life.From, now, seenUntil(status.Attempts[i].Cluster))
		account.Attempts = append(account.Attempts, a)
		account.Waiting, account.Unseen = account.Waiting.Without(a.Held).Without(a.Unknown), account.Unseen.Without(a.Held).Without(a.Unknown)
	}
	return account
}

func unseenTime(status *v1alpha1.MLRunStatus, life Span, seenUntil SeenUntil) (unseen Spans) {
	if status.EndedAt == nil {
		return Between(seenUntil(""), life.To)
	}
	if status.Reason == v1alpha1.ReasonOutcomeUnknown {
		unseen = afterLastWait(status, life)
	}
	if status.EndUnseen {
		from := life.From
		if status.LastSeenAt != nil {
			from = status.LastSeenAt.Time
		}
		unseen = unseen.With(Between(from, life.To))
	}
	return unseen
}

// afterLastWait returns the end of a run's life in which it is not known to have waited for a place.
func afterLastWait(status *v1alpha1.MLRunStatus, life Span) Spans {
	switch a := status.Canonical(); {
	case status.Reason == v1alpha1.ReasonOutcomeUnknown && a == nil:
		return Between(life.From, life.To) // The recorded end is only the time at which the hub came back.
	case a == nil || a.Open():
	case status.Reason == v1alpha1.ReasonOutcomeUnknown, a.Result.Phase != "" && (status.Phase.Final() || status.Reason == v1alpha1.ReasonAwaitingResult):
		return Between(a.EndedAt.Time, life.To)
	}
	return nil
}

func attemptAccount(a *v1alpha1.Attempt, submitted, now, seenUntil time.Time) AttemptAccount {
	from, to := submitted, now
	if known := cmp.Or(a.StartedAt, a.CreatedAt, a.AdmittedAt); known != nil {
		from = known.Time
	}
	if !a.Open() {
		to = a.EndedAt.Time
	}
	held, certainUntil := Between(from, to), to
	switch {
	case a.StartedAt == nil:
		return AttemptAccount{a, nil, held}
	case a.EndUnseen:
		certainUntil = lastSeen(a)
	case a.Open():
		certainUntil = Later(seenUntil, lastSeen(a))
	}
	unknown := held.Within(Between(certainUntil, to))
	for _, pause := range a.Pauses {
		span := Between(pause.From.Time, to)
		if pause.To != nil {
			span = Between(pause.From.Time, Earlier(pause.To.Time, to))
		}
		if held = held.Without(span); pause.Partial {
			unknown = unknown.With(span)
		}
	}
	unknown = unknown.With(unrecordedTime(a, held))
	return AttemptAccount{a, held.Without(unknown), unknown}
}

// lastSeen is the latest time at which the attempt's copy is known to have existed.
func lastSeen(a *v1alpha1.Attempt) time.Time {
	seen := Later(cmp.Or(a.LastSeenAt, a.StartedAt).Time, Later(a.StartedAt.Time, cmp.Or(a.ReadyAt, a.StartedAt).Time))
	for _, pause := range a.Pauses {
		seen = Later(seen, cmp.Or(pause.To, &pause.From).Time)
	}
	return seen
}
