package correlate

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// An inferred attempt stands for a copy that the manager's objects tell of, on a worker that the hub
// was not watching. If the hub was watching and saw none, there was none: Kueue sometimes mirrors
// the status of a leftover copy onto a new job.

func inferred(a *v1alpha1.Attempt) bool { return a.Evidence == v1alpha1.EvidenceInferred }

// inferRunningAttempt records the copy that the manager shows as started, if the hub cannot have seen it.
func inferRunningAttempt(v *view, status *v1alpha1.MLRunStatus) {
	cluster := v.workloadState().ClusterName
	if v.Run.Spec.Local || cluster == "" || v.workload.Gone || !v.source.ShowsStart() || v.Clusters[cluster].Link == Pending {
		return
	}
	attempt := lastAttempt(status, v.servesAdmission)
	seenElsewhere := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return knownToRun(v, status, a) }) != nil
	if !admissionAccountedFor(v, status) && !seenElsewhere && !v.watched(cluster) && !v.nameTaken(cluster) {
		attempt = appendInferred(v, status)
		endInferredAttempts(v, status)
	}
	if attempt != nil && inferred(attempt) && attempt.Open() {
		v.inferState(attempt)
	}
}

func (v *view) inferState(a *v1alpha1.Attempt) {
	mirror := *v.source.Job
	mirror.Suspended = false // Suspension on the manager is Kueue's decision, not the copy's state.
	a.State = v.stateOf(&mirror, a)
}

// inferFinishedAttempt records the copy whose result the manager has, if the hub cannot have seen it.
func inferFinishedAttempt(v *view, status *v1alpha1.MLRunStatus) *v1alpha1.Attempt {
	if v.Run.Spec.Local || !v.source.Started() {
		return nil
	}
	if cluster := v.workloadState().ClusterName; cluster != "" {
		if v.watched(cluster) || v.nameTaken(cluster) {
			return nil
		}
	} else if workers := v.workers(); len(workers) > 0 && v.watched(workers...) {
		return nil
	}
	return appendInferred(v, status)
}

// inferLastAttempt records the copy that a deleted source last showed as started, if the hub cannot
// have seen it. An earlier attempt would otherwise decide the run in its place.
func inferLastAttempt(v *view, status *v1alpha1.MLRunStatus, deletion ending) {
	cluster := v.workloadState().ClusterName
	if v.Run.Spec.Local || cluster == "" || !v.source.ShowsStart() || admissionAccountedFor(v, status) || v.nameTaken(cluster) ||
		v.watched(cluster) && !v.Clusters[cluster].ConfirmedAt.Before(deletion.seenAt) {
		return
	}
	attempt := appendInferred(v, status)
	status.CanonicalAttempt = attempt.Number
	v.inferState(attempt)
	endInferredAttempts(v, status)
}

// admissionAccountedFor reports whether an attempt serves the present admission, or outlasted it on
// that worker and so left no room for another copy.
func admissionAccountedFor(v *view, status *v1alpha1.MLRunStatus) bool {
	wl := v.workloadState()
	return lastAttempt(status, func(a *v1alpha1.Attempt) bool {
		deleted := !a.Open() && !a.EndUnseen && a.Result.Phase == ""
		return v.servesAdmission(a) || deleted && a.Cluster == wl.ClusterName && !a.EndedAt.Time.Before(wl.AdmittedAt)
	}) != nil
}

// nameTaken reports whether the source's name is taken on a worker, which leaves no room for an unseen
// copy. Another run's job that held it after the admission is taken to be there still.
func (v *view) nameTaken(cluster string) bool {
	return v.nameHolder(cluster) != nil || v.Clusters[cluster].ConfirmedAt.After(v.workloadState().AdmittedAt) &&
		slices.ContainsFunc(v.Seen.Jobs, func(s ledger.Sighting) bool {
			return s.Cluster == cluster && s.Presence == ledger.Present && !v.owns(&s)
		})
}

func appendInferred(v *view, status *v1alpha1.MLRunStatus) *v1alpha1.Attempt {
	wl := v.workloadState()
	attempt := v1alpha1.Attempt{Cluster: wl.ClusterName, Evidence: v1alpha1.EvidenceInferred, AdmittedAt: model.Stamp(wl.AdmittedAt)}
	attempt.ID = newID(status, attempt)
	return appendAttempt(status, attempt)
}

// endInferredAttempts ends each inferred attempt whose worker has since been listed and turned out to have no copy.
func endInferredAttempts(v *view, status *v1alpha1.MLRunStatus) {
	for i := range status.Attempts {
		if a := &status.Attempts[i]; v.mayHaveEnded(a) && v.Clusters[a.Cluster].ConfirmedAt.After(model.Began(a).Add(model.ClockSkew)) {
			end(a, v.Now, true)
		}
	}
}

// mayHaveEnded reports whether an inferred attempt is open although its worker shows no copy.
func (v *view) mayHaveEnded(a *v1alpha1.Attempt) bool {
	return inferred(a) && a.Open() && a.Cluster != ledger.Manager && v.canVouchFor(a) && !v.owns(v.nameHolder(a.Cluster))
}

// claimInferred returns the inferred attempt that a newly seen copy turns out to be, if any.
func claimInferred(v *view, status *v1alpha1.MLRunStatus, s ledger.Sighting) *v1alpha1.Attempt {
	// The result identifies a copy even where the manager named the wrong worker, or none.
	byResult := lastAttempt(status, func(a *v1alpha1.Attempt) bool { return inferred(a) && hasResult(a, s) })
	byWorker := inferredOnWorkerOf(v, status, s)
	if byResult == nil || byWorker == nil || byResult.Cluster == s.Cluster || byResult.Cluster == "" {
		return cmp.Or(byResult, byWorker)
	}
	byResult.Result, byResult.EndUnseen = v1alpha1.Result{}, true // Two copies ran, and the result went to the wrong one.
	return byWorker
}

func hasResult(a *v1alpha1.Attempt, s ledger.Sighting) bool {
	return s.Finished() && finishedAs(a, s.Result.Phase, s.FinishedAt)
}

func inferredOnWorkerOf(v *view, status *v1alpha1.MLRunStatus, s ledger.Sighting) *v1alpha1.Attempt {
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if !inferred(a) || a.Cluster != s.Cluster || !a.Open() && s.CreationTimestamp.After(a.EndedAt.Time) {
			continue
		}
		if s.Gone() && a.AdmittedAt != nil && s.EndSeenAt.Add(model.ClockSkew).Before(a.AdmittedAt.Time) {
			continue // The copy served an earlier admission.
		}
		if slices.ContainsFunc(status.Attempts[i+1:], func(later v1alpha1.Attempt) bool { return inferred(&later) && later.Cluster == s.Cluster }) &&
			a.AdmittedAt != nil && s.CreationTimestamp.After(a.AdmittedAt.Add(model.ClockSkew)) {
			continue // The copy was made for a later admission.
		}
		isAnother := slices.ContainsFunc(v.known, func(other ledger.Sighting) bool { return hasResult(a, other) })
		// If the admitted copy was deleted unfinished, then the result was another's.
		wasAdmitted := a.AdmittedAt != nil && !s.CreationTimestamp.After(a.AdmittedAt.Time) && s.EndSeenAt.After(a.AdmittedAt.Time)
		if a.Result.Phase == "" || !s.Finished() && !isAnother && (s.Presence != ledger.Deleted || wasAdmitted) {
			return a
		}
	}
	return nil
}

// retractInference drops an inferred attempt whose result turns out to be a known attempt's. A copy
// that resumed unseen looks, from the manager, like a new one.
func retractInference(v *view, status *v1alpha1.MLRunStatus) {
	for i, guess := range status.Attempts {
		if !inferred(&guess) || guess.Open() || v.pinned(&guess) {
			continue
		}
		vague := guess.Cluster == "" && guess.Result.Phase == "" // The inference rests only on a finished Workload.
		known := lastAttempt(status, func(a *v1alpha1.Attempt) bool {
			return !inferred(a) && a.Result.Phase != "" && (finishedAs(a, guess.Result.Phase, guess.EndedAt.Time) || vague && a.Result.Phase == status.Phase)
		})
		if known != nil {
			status.CanonicalAttempt = known.Number
			dropAttempt(status, i)
			return
		}
	}
}

func dropAttempt(status *v1alpha1.MLRunStatus, i int) {
	if status.CanonicalAttempt > status.Attempts[i].Number {
		status.CanonicalAttempt--
	}
	status.Attempts = slices.Delete(status.Attempts, i, i+1)
	status.Totals.Attempts--
	for ; i < len(status.Attempts); i++ {
		status.Attempts[i].Number--
	}
}

// servesAdmission reports whether the attempt is the copy of the Workload's present admission.
func (v *view) servesAdmission(a *v1alpha1.Attempt) bool {
	wl := v.workloadState()
	switch {
	case a.Cluster != wl.ClusterName:
		return false
	case wl.Evictions == 0, a.Open(), v.finishedSinceAdmission(a):
		return true
	case a.AdmittedAt != nil && !wl.AdmittedAt.IsZero() && !a.AdmittedAt.Before(model.Stamp(wl.AdmittedAt)):
		// The attempt's admission can be later than the Workload's if this hub's cache is stale.
		return true
	}
	return a.AdmittedAt == nil && !model.Began(a).Add(model.ClockSkew).Before(wl.ReservedAt)
}

// finishedSinceAdmission reports whether the attempt's result is too late to be that of an earlier admission.
func (v *view) finishedSinceAdmission(a *v1alpha1.Attempt) bool {
	wl := v.workloadState()
	return a.Result.Phase != "" && !wl.AdmittedAt.IsZero() && !a.EndedAt.Time.Before(wl.AdmittedAt) && a.EndedAt.After(wl.ReservedAt)
}

// watched reports whether the hub would have seen the latest copy on each of these workers: it has
// watched without a break since the admission, or since the manager last showed nothing running.
func (v *view) watched(clusters ...string) bool {
	// A copy exists before its admission and still exists a second after, so a watch that began by then saw it.
	since := model.Later(v.source.IdleAt, model.Later(v.workloadState().AdmittedAt.Add(time.Second), v.Run.Spec.Source.CreatedAt.Time))
	return !slices.ContainsFunc(clusters, func(name string) bool {
		return v.Clusters[name].Link != Up || v.Clusters[name].WatchingSince.After(since)
	})
}

func (v *view) workers() []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(v.Clusters)), func(name string) bool { return name == ledger.Manager })
}
