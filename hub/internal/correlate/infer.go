package correlate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

// An inferred attempt stands for a copy that the manager's objects tell of, on a worker that the hub
// was not watching. If the hub was watching and saw none, there was none: Kueue sometimes mirrors
// the status of a leftover copy onto a new JobSet.

func inferred(a *v1alpha1.Attempt) bool { return a.Evidence == v1alpha1.EvidenceInferred }

// inferRunningAttempt records the copy that the manager shows as started, if the hub cannot have seen it.
func (e *evaluation) inferRunningAttempt() {
	cluster := e.placement().ClusterName
	if e.Run.Spec.Local || cluster == "" || e.workload.Gone || !e.source.ShowsStart() || e.Clusters[cluster].Link == Pending {
		return
	}
	attempt := e.lastAttempt(e.servesAdmission)
	seenElsewhere := e.lastAttempt(e.knownToRun) != nil
	if !e.admissionAccountedFor() && !seenElsewhere && !e.watched(cluster) && !e.occupied(cluster) {
		attempt = e.appendInferred()
		e.endInferredAttempts()
	}
	if attempt != nil && inferred(attempt) && attempt.Open() {
		e.inferState(attempt)
	}
}

func (e *evaluation) inferState(a *v1alpha1.Attempt) {
	mirror := *e.source.JobSet
	mirror.Suspended = false // That is Kueue's decision on the manager, not the copy's state.
	a.State = stateOf(&mirror, a.State)
}

// inferFinishedAttempt records the copy whose result the manager has, if the hub cannot have seen it.
func (e *evaluation) inferFinishedAttempt() *v1alpha1.Attempt {
	if e.Run.Spec.Local || !e.source.Started() {
		return nil
	}
	if cluster := e.placement().ClusterName; cluster != "" {
		if e.watched(cluster) || e.occupied(cluster) {
			return nil
		}
	} else if workers := e.workers(); len(workers) > 0 && e.watched(workers...) {
		return nil
	}
	return e.appendInferred()
}

// inferLastAttempt records the copy that a deleted source last showed as started, if the hub cannot
// have seen it. An earlier attempt would otherwise decide the run in its place.
func (e *evaluation) inferLastAttempt(deletion ending) *v1alpha1.Attempt {
	cluster := e.placement().ClusterName
	if e.Run.Spec.Local || cluster == "" || !e.source.ShowsStart() || e.admissionAccountedFor() || e.occupied(cluster) ||
		e.watched(cluster) && !e.Clusters[cluster].ConfirmedAt.Before(deletion.seenAt) {
		return nil
	}
	attempt := e.appendInferred()
	e.status.CanonicalAttempt = attempt.Number
	e.inferState(attempt)
	e.endInferredAttempts()
	return attempt
}

// admissionAccountedFor reports whether an attempt serves the present admission, or outlasted it on
// that worker and so left no room for another copy.
func (e *evaluation) admissionAccountedFor() bool {
	wl := e.placement()
	return e.lastAttempt(func(a *v1alpha1.Attempt) bool {
		deleted := !a.Open() && !a.EndUnseen && a.Result.Phase == ""
		return e.servesAdmission(a) || deleted && a.Cluster == wl.ClusterName && !a.EndedAt.Time.Before(wl.AdmittedAt)
	}) != nil
}

// occupied reports whether the source's name is taken on a worker, which leaves no room for an unseen
// copy. Another run's JobSet that held it after the admission is taken to be there still.
func (e *evaluation) occupied(cluster string) bool {
	return e.occupant(cluster) != nil || e.Clusters[cluster].ConfirmedAt.After(e.placement().AdmittedAt) &&
		slices.ContainsFunc(e.Seen.JobSets, func(s observe.Sighting) bool {
			return s.Cluster == cluster && s.Presence == observe.Present && !e.owns(&s)
		})
}

func (e *evaluation) appendInferred() *v1alpha1.Attempt {
	wl := e.placement()
	return e.appendAttempt(v1alpha1.Attempt{Cluster: wl.ClusterName, Evidence: v1alpha1.EvidenceInferred, AdmittedAt: stamp(wl.AdmittedAt)})
}

// endInferredAttempts ends those whose worker has since been listed, and has no copy.
func (e *evaluation) endInferredAttempts() {
	for i := range e.status.Attempts {
		a := &e.status.Attempts[i]
		if !inferred(a) || !a.Open() || a.Cluster == observe.Manager || !e.canVouchFor(a) || e.owns(e.occupant(a.Cluster)) {
			continue
		}
		if e.Clusters[a.Cluster].ConfirmedAt.After(began(a).Add(clockSkew)) {
			end(a, e.Now, true)
		} else {
			e.reached(e.Now.Add(evidencePoll))
		}
	}
}

// claimInferred returns the inferred attempt that a newly seen copy turns out to be, if any.
func (e *evaluation) claimInferred(s observe.Sighting) *v1alpha1.Attempt {
	// The result identifies a copy even where the manager named the wrong worker, or none.
	byResult := e.lastAttempt(func(a *v1alpha1.Attempt) bool { return inferred(a) && hasResult(a, s) })
	byWorker := e.inferredOnWorkerOf(s)
	if byResult == nil || byWorker == nil || byResult.Cluster == s.Cluster || byResult.Cluster == "" {
		return cmp.Or(byResult, byWorker)
	}
	byResult.Result, byResult.EndUnseen = v1alpha1.Result{}, true // Two copies ran, and the result went to the wrong one.
	return byWorker
}

func hasResult(a *v1alpha1.Attempt, s observe.Sighting) bool {
	return s.Finished() && finishedAs(a, s.Result.Phase, s.FinishedAt)
}

func (e *evaluation) inferredOnWorkerOf(s observe.Sighting) *v1alpha1.Attempt {
	for i := range e.status.Attempts {
		a := &e.status.Attempts[i]
		if !inferred(a) || a.Cluster != s.Cluster || !a.Open() && s.CreationTimestamp.After(a.EndedAt.Time) {
			continue
		}
		if s.Gone() && a.AdmittedAt != nil && s.EndSeenAt.Add(clockSkew).Before(a.AdmittedAt.Time) {
			continue // It served an earlier admission.
		}
		isAnother := slices.ContainsFunc(e.knownCopies(), func(other observe.Sighting) bool { return hasResult(a, other) })
		// If the admitted copy was deleted unfinished, then the result was another's.
		wasAdmitted := a.AdmittedAt != nil && !s.CreationTimestamp.After(a.AdmittedAt.Time) && s.EndSeenAt.After(a.AdmittedAt.Time)
		if a.Result.Phase == "" || !s.Finished() && !isAnother && (s.Presence != observe.Deleted || wasAdmitted) {
			return a
		}
	}
	return nil
}

// retractInference drops an inferred attempt whose result turns out to be a known attempt's. A copy
// that resumed unseen looks, from the manager, like a new one.
func (e *evaluation) retractInference() {
	for i, guess := range e.status.Attempts {
		if !inferred(&guess) || guess.Open() || guess.Export.Unclosed() {
			continue
		}
		vague := guess.Cluster == "" && guess.Result.Phase == "" // All that it rests on is a finished Workload.
		known := e.lastAttempt(func(a *v1alpha1.Attempt) bool {
			return !inferred(a) && a.Result.Phase != "" && (finishedAs(a, guess.Result.Phase, guess.EndedAt.Time) || vague && a.Result.Phase == e.status.Phase)
		})
		if known != nil {
			e.status.CanonicalAttempt = known.Number
			e.dropAttempt(i)
			return
		}
	}
}

func (e *evaluation) dropAttempt(i int) {
	if e.status.CanonicalAttempt > e.status.Attempts[i].Number {
		e.status.CanonicalAttempt--
	}
	e.status.Attempts = slices.Delete(e.status.Attempts, i, i+1)
	e.status.Totals.Attempts--
	for ; i < len(e.status.Attempts); i++ {
		e.status.Attempts[i].Number--
	}
}

// servesAdmission reports whether the attempt is the copy of the Workload's present admission.
func (e *evaluation) servesAdmission(a *v1alpha1.Attempt) bool {
	wl := e.placement()
	switch {
	case a.Cluster != wl.ClusterName:
		return false
	case wl.Evictions == 0, a.Open(), e.finishedSinceAdmission(a):
		return true
	case a.AdmittedAt != nil && !wl.AdmittedAt.IsZero() && !a.AdmittedAt.Before(stamp(wl.AdmittedAt)): // A later one, if this cache is stale.
		return true
	}
	return a.AdmittedAt == nil && !began(a).Add(clockSkew).Before(wl.ReservedAt)
}

// finishedSinceAdmission reports whether the attempt's result is too late to be that of an earlier admission.
func (e *evaluation) finishedSinceAdmission(a *v1alpha1.Attempt) bool {
	wl := e.placement()
	return a.Result.Phase != "" && !wl.AdmittedAt.IsZero() && !a.EndedAt.Time.Before(wl.AdmittedAt) && a.EndedAt.After(wl.ReservedAt)
}

// watched reports whether the hub would have seen the latest copy on each of these workers: it has
// watched without a break since the admission, or since the manager last showed nothing running.
func (e *evaluation) watched(clusters ...string) bool {
	// A copy exists before it is admitted, and outlives that second.
	since := notBefore(e.source.IdleAt, notBefore(e.placement().AdmittedAt.Add(time.Second), e.Run.Spec.Source.CreatedAt.Time))
	return !slices.ContainsFunc(clusters, func(name string) bool {
		return e.Clusters[name].Link != Up || e.Clusters[name].WatchingSince.After(since)
	})
}

func (e *evaluation) workers() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(e.Clusters)), func(name string) bool { return name == observe.Manager })
}
