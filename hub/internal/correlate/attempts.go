package correlate

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/runid"
)

// mergeCopies folds what the copies and their reports show into the attempts. A copy that never
// started leaves no trace: Kueue makes short-lived ones while it evicts.
func (e *evaluation) mergeCopies() {
	for _, s := range e.knownCopies() {
		attempt := e.attemptOf(s.UID)
		if attempt == nil && s.Started() && !e.trimmedAway(s.CreationTimestamp.Time) {
			attempt = e.addAttempt(s)
		}
		if attempt == nil || attempt.Cluster != s.Cluster {
			continue
		}
		if e.sightingOf(s.Cluster, s.UID) != nil {
			e.mergeCopy(attempt, s)
		}
		if report := e.reportOf(s.Cluster, s.UID); report != nil {
			e.mergeReport(attempt, report)
		}
	}
	for i := range e.status.Attempts {
		if a := &e.status.Attempts[i]; a.Open() && a.UID != "" && !e.inSight(a) && e.canVouchFor(a) {
			e.verify(a.Cluster, a.UID)
		}
	}
}

// canVouchFor reports whether the attempt's cluster can be asked about it. A MultiKueueCluster that
// now leads somewhere else knows nothing of the copy.
func (e *evaluation) canVouchFor(a *v1alpha1.Attempt) bool {
	cluster := e.Clusters[a.Cluster]
	return cluster.Link == Up && (a.Local || !a.Identity.Known() || !cluster.Identity.Known() || a.Identity == cluster.Identity)
}

func (e *evaluation) addAttempt(s observe.Sighting) *v1alpha1.Attempt {
	attempt := v1alpha1.Attempt{
		Cluster: s.Cluster, Local: e.Run.Spec.Local, Evidence: v1alpha1.EvidenceReport, // Until mergeCopy finds that the hub saw it.
		UID: s.UID, CreatedAt: stamp(s.CreationTimestamp.Time), StartedAt: stamp(notBefore(s.StartedAt, s.CreationTimestamp.Time)),
	}
	if inferred := e.claimInferred(s); inferred != nil {
		attempt.Number, attempt.AdmittedAt = inferred.Number, inferred.AdmittedAt
		// A run that was matched by time alone may be another copy's. If it is not, export finds it again.
		if inferred.Export.ID != "" && inferred.Export.ID == e.runID(inferred.Identity, s.CreationTimestamp.Time) {
			attempt.Export = inferred.Export
		}
		*inferred = attempt
		e.sortAttempts()
		return e.attemptOf(s.UID)
	}
	later := slices.IndexFunc(e.status.Attempts, func(a v1alpha1.Attempt) bool { return began(&a).After(s.CreationTimestamp.Time) })
	if later < 0 {
		return e.appendAttempt(attempt)
	}
	attempt.Number = e.status.Attempts[later].Number
	for i := later; i < len(e.status.Attempts); i++ {
		e.status.Attempts[i].Number++
	}
	if e.status.CanonicalAttempt >= attempt.Number {
		e.status.CanonicalAttempt++
	}
	e.status.Totals.Attempts++
	e.status.Attempts = slices.Insert(e.status.Attempts, later, attempt)
	return &e.status.Attempts[later]
}

// sortAttempts follows an upgrade, which can show a copy to be older than the admission that it served.
func (e *evaluation) sortAttempts() {
	before, canonical := slices.Clone(e.status.Attempts), e.status.CanonicalAttempt
	slices.SortStableFunc(e.status.Attempts, func(a, b v1alpha1.Attempt) int { return began(&a).Compare(began(&b)) })
	for i := range e.status.Attempts {
		a := &e.status.Attempts[i]
		if a.Number == canonical {
			e.status.CanonicalAttempt = before[i].Number
		}
		a.Number = before[i].Number
	}
}

func (e *evaluation) appendAttempt(attempt v1alpha1.Attempt) *v1alpha1.Attempt {
	e.status.Totals.Attempts++
	attempt.Number = e.status.Totals.Attempts
	e.status.Attempts = append(e.status.Attempts, attempt)
	return e.latestAttempt()
}

func (e *evaluation) mergeCopy(a *v1alpha1.Attempt, s observe.Sighting) {
	if !s.CreationTimestamp.IsZero() { // A sighting without one only confirms an absence.
		a.Evidence = v1alpha1.EvidenceWatch
	}
	mergeProgress(a, s.Restarts, s.ReadyAt)
	if a.Open() && !s.CreationTimestamp.IsZero() && !olderThan(s.ResourceVersion, a.ObservedVersion) {
		e.mergePauses(a, s.JobSet)
	}
	if a.AcceleratorType == "" && slices.ContainsFunc(e.status.PodSets, func(set v1alpha1.PodSet) bool { return set.Accelerator.PerPod > 0 && set.Accelerator.Type == "" }) {
		a.AcceleratorType = s.AcceleratorType
	}
	switch {
	case a.Result.Phase != "":
	case s.Finished():
		a.Result = s.Result
		end(a, s.FinishedAt, false)
	case s.Presence == observe.Deleted && (a.Open() || a.EndUnseen):
		end(a, notBefore(s.EndSeenAt, started(a)), false)
	case !a.Open():
	case s.Presence == observe.Missing:
		end(a, notBefore(s.EndSeenAt, started(a)), true)
	default:
		if state := stateOf(s.JobSet, a.State); state != a.State && !olderThan(s.ResourceVersion, a.ObservedVersion) {
			a.State, a.ObservedVersion = state, s.ResourceVersion
		}
		// After an eviction the same copy often resumes, and then serves the new admission too.
		if wl := e.placement(); wl.Evictions > 0 && wl.ClusterName == a.Cluster && !a.Local && !wl.AdmittedAt.IsZero() && running(a) && e.inSight(a) {
			a.AdmittedAt = stamp(wl.AdmittedAt)
		}
	}
}

func mergeProgress(a *v1alpha1.Attempt, restarts int32, readyAt time.Time) {
	a.Restarts = max(a.Restarts, restarts)
	if a.ReadyAt == nil && !readyAt.IsZero() {
		a.ReadyAt = stamp(notBefore(readyAt, started(a)))
	}
}

func end(a *v1alpha1.Attempt, at time.Time, unseen bool) {
	a.EndedAt, a.EndUnseen = stamp(at), unseen
	a.State, a.ObservedVersion, a.DisplacedAt, a.Stray = "", "", nil, false
}

func stateOf(js *observe.JobSet, previous v1alpha1.AttemptState) v1alpha1.AttemptState {
	switch {
	case js.Suspended:
		return v1alpha1.AttemptSuspended
	case js.Ready > 0:
		return v1alpha1.AttemptRunning
	case js.Active == 0 && js.Done > 0 && previous == v1alpha1.AttemptRunning:
		return previous // Its terminal condition, or a restart, is a moment away.
	}
	return v1alpha1.AttemptStarting
}

// running reports whether the attempt's copy held pods when last seen.
func running(a *v1alpha1.Attempt) bool { return a.Open() && a.State != v1alpha1.AttemptSuspended }

func olderThan(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

// began places an attempt in time, by the best that is known of it.
func began(a *v1alpha1.Attempt) time.Time {
	if known := cmp.Or(a.CreatedAt, a.AdmittedAt, a.EndedAt); known != nil {
		return known.Time
	}
	return time.Time{}
}

func started(a *v1alpha1.Attempt) time.Time {
	if a.StartedAt != nil {
		return a.StartedAt.Time
	}
	return began(a)
}

// notBefore keeps the hub's clock from putting an attempt's times out of order.
func notBefore(t, floor time.Time) time.Time {
	if t.Before(floor) {
		return floor
	}
	return t
}

// identifyAttempts gives each attempt its cluster's identity, once, and the run ID that follows.
func (e *evaluation) identifyAttempts() {
	for i := range e.status.Attempts {
		a := &e.status.Attempts[i]
		if !a.Identity.Known() && (a.Local || a.Cluster != observe.Manager) {
			a.Identity = e.Clusters[a.Cluster].Identity
		}
		if a.RunID == "" && a.CreatedAt != nil {
			a.RunID = e.runID(a.Identity, a.CreatedAt.Time)
		}
	}
}

// runID is empty while the identity is unknown.
func (e *evaluation) runID(identity v1alpha1.ClusterIdentity, createdAt time.Time) string {
	id, _ := runid.Derive(runid.Workload{
		Cluster: identity.Name, Namespace: e.Run.Namespace, Kind: observe.JobSetKind, Name: e.Run.Spec.Source.Name, CreatedAt: createdAt,
	})
	return id
}
