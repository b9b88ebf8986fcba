package correlate

import (
	"cmp"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/internal/model"
)

// This file says what the caller has to do besides storing the status.

// unverified returns the jobs that are in no cache, although the status has them as alive.
func unverified(v *view, status *v1alpha1.MLRunStatus) (references []Reference) {
	for i := range status.Attempts {
		if a := &status.Attempts[i]; a.Open() && a.UID != "" && !v.inSight(a) && v.canVouchFor(a) {
			references = append(references, Reference{a.Cluster, a.UID})
		}
	}
	if v.source == nil && !status.Phase.Final() {
		references = append(references, Reference{ledger.Manager, cmp.Or(v.unwatchedSource, v.Run.Spec.Source.UID)})
	}
	return references
}

// absorbed returns the sightings that the status has taken in, which the ledger may forget. The manager's objects
// decide the outcome, so they are kept until the outcome is known.
func absorbed(v *view, status *v1alpha1.MLRunStatus) (recorded ledger.Entry) {
	for _, s := range v.copies {
		if awaitsWorkload(v, status, s) {
			continue
		}
		// If the hub heard of a deletion late, only the sighting shows that the copy's last state was seen; the
		// attempt has no field for that. The outcome may depend on it, so keep the sighting until the outcome is
		// known.
		if lateDeletion := s.Presence == ledger.Deleted && s.DeletionUnseen; status.OutcomeKnown() || !lateDeletion && !v.isSource(s) {
			recorded.Jobs = append(recorded.Jobs, s)
		}
	}
	if !status.OutcomeKnown() {
		return recorded
	}
	if v.source != nil {
		recorded.Jobs = append(recorded.Jobs, *v.source)
	}
	recorded.Workloads = v.workloads
	for _, wl := range v.Seen.RemoteWorkloads {
		// The next job of this name can have Workloads of the same name.
		served := func(a *v1alpha1.Attempt) bool {
			return a.Cluster == wl.Cluster && !a.Open() && !wl.CreationTimestamp.After(a.EndedAt.Time) && (!v.Kind.FromWorkloads || a.UID == wl.UID)
		}
		if wl.Name == status.WorkloadName && lastAttempt(status, served) != nil {
			recorded.RemoteWorkloads = append(recorded.RemoteWorkloads, wl)
		}
	}
	return recorded
}

// awaitsWorkload reports whether the event that ties a Workload to a short-lived copy may be on its way.
func awaitsWorkload(v *view, status *v1alpha1.MLRunStatus, s ledger.Sighting) bool {
	a := attemptOf(status, s.UID)
	return a != nil && !model.Admitted(a.Allocations) && slices.ContainsFunc(v.workloadsOn(s.Cluster), func(wl model.WorkloadLife) bool {
		return !wl.Gone && !wl.Adopted && len(wl.Grants) > 0
	})
}

// deadlines returns the times at which a stage may decide otherwise, although no event has come.
func deadlines(v *view, status *v1alpha1.MLRunStatus) (times []time.Time) {
	if awaitsProbe(v, status) {
		times = append(times, v.Now.Add(evidencePoll))
	}
	if !status.Phase.Final() && status.Phase != v1alpha1.PhaseRunning {
		times = append(times, v.stepDeadlines()...)
	}
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if a.DisplacedAt != nil && !a.Stray {
			times = append(times, a.DisplacedAt.Add(strayAfter))
		}
		if a.Open() && v.Kind.FromWorkloads {
			times = append(times, model.Started(a).Add(readinessPatience))
		}
	}
	return times
}

// awaitsProbe reports whether a stage waits to hear from some cluster. A probe that succeeds raises no event.
func awaitsProbe(v *view, status *v1alpha1.MLRunStatus) bool {
	if v.source != nil && !status.Phase.Final() {
		if _, ended := endOf(v, status); ended {
			return true
		}
	}
	if status.Reason == v1alpha1.ReasonOutcomeUnknown {
		end := deletion(v, status)
		for name, c := range v.Clusters {
			if c.Link == Up && !v.heardUpTo(name, end) {
				return true
			}
		}
	}
	return v.awaitsList || lastAttempt(status, func(a *v1alpha1.Attempt) bool { return v.mayHaveEnded(a) || v.mayReopen(a) }) != nil
}
