package correlate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/runid"
	"runhub.dev/runhub/internal/model"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// mergeCopies folds what the copies and their reports show into the attempts. A copy that never
// started leaves no trace: Kueue makes short-lived ones while it evicts.
func mergeCopies(v *view, status *v1alpha1.MLRunStatus) {
	for _, s := range v.known {
		attempt := attemptOf(status, s.UID)
		if attempt == nil && s.Started() && !v.trimmedAway(s.CreationTimestamp.Time) {
			attempt = addAttempt(v, status, s)
		}
		if attempt == nil || attempt.Cluster != s.Cluster {
			continue
		}
		own, report := v.sightingOf(s.Cluster, s.UID), v.reportOf(s.Cluster, s.UID)
		v.mergeTimes(attempt, own, report)
		v.mergeHoldings(attempt, s, own, report)
		if own != nil {
			v.mergeCopy(attempt, *own)
		}
		if report != nil {
			v.mergeReport(attempt, report)
		}
		if v.pausesByWorkloads() {
			v.markMissedAdmissions(attempt, s, report)
		} else if v.Kind.FromWorkloads {
			v.markMissedHolds(attempt, s, report)
		}
	}
}

// canVouchFor reports whether the attempt's cluster can be asked about it. A MultiKueueCluster that
// now leads somewhere else knows nothing of the copy.
func (v *view) canVouchFor(a *v1alpha1.Attempt) bool {
	cluster := v.Clusters[a.Cluster]
	return cluster.Link == Up && (a.Local || !a.Identity.Known() || !cluster.Identity.Known() || a.Identity == cluster.Identity)
}

func addAttempt(v *view, status *v1alpha1.MLRunStatus, s ledger.Sighting) *v1alpha1.Attempt {
	describe := func(a *v1alpha1.Attempt) {
		// mergeCopy upgrades the evidence if the hub saw the copy itself.
		a.Cluster, a.Local, a.Evidence = s.Cluster, v.Run.Spec.Local, v1alpha1.EvidenceReport
		a.UID, a.CreatedAt, a.StartedAt = s.UID, model.Stamp(s.CreationTimestamp.Time), model.Stamp(model.Later(s.StartedAt, s.CreationTimestamp.Time))
	}
	if guess := claimInferred(v, status, s); guess != nil {
		if guess.ID = guess.Key(); guess.Cluster != s.Cluster {
			guess.Identity = v1alpha1.ClusterIdentity{}
		}
		describe(guess)
		reopen(guess)
		guess.State, guess.Result, guess.Allocations = "", v1alpha1.Result{}, nil
		sortAttempts(status)
		return attemptOf(status, s.UID)
	}
	var attempt v1alpha1.Attempt
	describe(&attempt)
	attempt.ID = newID(status, attempt)
	later := slices.IndexFunc(status.Attempts, func(a v1alpha1.Attempt) bool { return model.Began(&a).After(s.CreationTimestamp.Time) })
	if later < 0 {
		return appendAttempt(status, attempt)
	}
	attempt.Number = status.Attempts[later].Number
	for i := later; i < len(status.Attempts); i++ {
		status.Attempts[i].Number++
	}
	if status.CanonicalAttempt >= attempt.Number {
		status.CanonicalAttempt++
	}
	status.Totals.Attempts++
	status.Attempts = slices.Insert(status.Attempts, later, attempt)
	return &status.Attempts[later]
}

// newID derives an ID from what is known of an attempt now, so that two hubs choose the same ID.
func newID(status *v1alpha1.MLRunStatus, attempt v1alpha1.Attempt) string {
	id := attempt.Key()
	for n := 2; lastAttempt(status, func(a *v1alpha1.Attempt) bool { return a.Key() == id }) != nil; n++ {
		id = fmt.Sprint(attempt.Key(), "-", n)
	}
	return id
}

// sortAttempts reorders and renumbers the attempts after an inferred attempt is matched with its real copy, which
// can turn out to be older than the admission that it served.
func sortAttempts(status *v1alpha1.MLRunStatus) {
	before, canonical := slices.Clone(status.Attempts), status.CanonicalAttempt
	slices.SortStableFunc(status.Attempts, func(a, b v1alpha1.Attempt) int { return model.Began(&a).Compare(model.Began(&b)) })
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if a.Number == canonical {
			status.CanonicalAttempt = before[i].Number
		}
		a.Number = before[i].Number
	}
}

func appendAttempt(status *v1alpha1.MLRunStatus, attempt v1alpha1.Attempt) *v1alpha1.Attempt {
	status.Totals.Attempts++
	attempt.Number = status.Totals.Attempts
	status.Attempts = append(status.Attempts, attempt)
	return latestAttempt(status)
}

// mergeTimes takes the times of a copy's life from the hub's sighting and the spoke's report. Either may be nil.
func (v *view) mergeTimes(a *v1alpha1.Attempt, own *ledger.Sighting, report *observe.Report) {
	var (
		lives   []model.Life
		changes []spoke.SuspendChange
	)
	if report != nil {
		// A spoke that reports no intervals calls a copy ready as soon as one Job is, so prefer what the hub saw.
		if lives = append(lives, report.Life); report.Intervals == nil && sawReadiness(a, own) {
			lives[0].ReadyAt = time.Time{}
		}
	}
	if own != nil {
		lives = append(lives, own.Life)
	}
	for _, life := range lives {
		changes = model.MergeSuspendChanges(changes, life.SuspendChanges)
	}
	for _, life := range lives {
		if precedesResumption(life.StartedAt, a, changes) {
			a.StartedAt = model.Stamp(life.StartedAt)
		}
		// A watcher that started late knows only an upper bound on the ready time, so the earlier time wins.
		if readyAt := model.Later(life.ReadyAt, model.Started(a)); !life.ReadyAt.IsZero() && (a.ReadyAt == nil || readyAt.Add(model.ClockSkew).Before(a.ReadyAt.Time)) {
			a.ReadyAt = model.Stamp(readyAt)
		}
	}
	if !v.pausesByWorkloads() {
		mergePauses(a, changes, attemptOf(v.stored, a.UID) == nil)
	}
}

// sawReadiness reports whether the hub saw a copy become ready, or saw that it did not. The sighting may be nil.
func sawReadiness(a *v1alpha1.Attempt, own *ledger.Sighting) bool {
	intervals := a.Intervals
	if intervals != nil && !a.Open() && !a.EndUnseen {
		return true // Readiness was settled when the attempt ended, and the ledger may have forgotten the sighting since.
	}
	if own != nil {
		if (own.Presence == ledger.Present || own.Presence == ledger.Deleted) && own.Unready > 0 {
			return true
		}
		intervals = model.MergeIntervals(intervals, own.Intervals)
	}
	i := slices.IndexFunc(intervals, func(interval v1alpha1.Interval) bool { return interval.Activity == v1alpha1.ActivityRunning })
	return i >= 0 && !intervals[i].StartUnseen
}

func (v *view) mergeCopy(a *v1alpha1.Attempt, s ledger.Sighting) {
	if !s.OnlyAbsent() {
		a.Evidence, a.ParentUID = v1alpha1.EvidenceWatch, s.ParentUID
	}
	if s.Presence == ledger.Present && !a.Local {
		a.ClusterUID = cmp.Or(a.ClusterUID, v.Clusters[a.Cluster].UID)
	}
	a.Restarts = max(a.Restarts, s.Restarts)
	if v.mayReopen(a) && v.confirmedAfter(a.Cluster, a.EndedAt.Time) {
		reopen(a)
	}
	switch finished := v.finishedObject(s); {
	case a.Result.Phase != "" && (!a.EndUnseen || finished == nil || !s.Finished() && s.Presence != ledger.Deleted):
	case finished != nil:
		a.Result = finished.Result
		if end(a, finished.FinishedAt, !s.Finished() && v.trailsParent(s, finished)); a.EndUnseen {
			a.LastSeenAt = model.Stamp(s.WrittenAt)
		}
	case !s.DeletedAt.IsZero():
		mergeDeletion(a, s.Life)
	case a.Open():
		if state := v.stateOf(s.Job, a); state != a.State && !model.OlderVersion(s.ResourceVersion, a.ObservedVersion) {
			a.State, a.ObservedVersion = state, s.ResourceVersion
		}
		// After an eviction the same copy often resumes, and then serves the new admission too. An admission that
		// is older than the copy is ignored, since it may come from a stale cache.
		wl := v.workloadState()
		if wl.Evictions > 0 && wl.ClusterName == a.Cluster && !a.Local && !wl.AdmittedAt.Add(model.ClockSkew).Before(model.Began(a)) && running(a) && v.inSight(a) {
			a.AdmittedAt = model.Stamp(wl.AdmittedAt)
		}
	}
}

// mayReopen reports whether a copy is there although its attempt has ended. An end that nobody saw can be a
// mistake, as when the hub looked for the copy on the wrong cluster.
func (v *view) mayReopen(a *v1alpha1.Attempt) bool {
	return a.EndUnseen && a.Result.Phase == "" && v.inSight(a)
}

// mergeDeletion ends an attempt with no result, or narrows down when it ended. A watcher can hear of
// a deletion late but never early, so of two times the earlier is the better.
func mergeDeletion(a *v1alpha1.Attempt, life model.Life) {
	deletedAt, lastSeenAt := model.Later(life.DeletedAt, model.Started(a)), a.LastSeenAt
	switch {
	case a.Open(), a.EndUnseen && !life.DeletionUnseen, deletedAt.Add(model.ClockSkew).Before(a.EndedAt.Time):
		end(a, deletedAt, life.DeletionUnseen)
	case !a.EndUnseen:
		return
	}
	if a.EndUnseen {
		if a.LastSeenAt = lastSeenAt; life.LastSeenAt.After(cmp.Or(lastSeenAt, a.StartedAt, a.CreatedAt).Add(time.Second)) {
			a.LastSeenAt = model.Stamp(life.LastSeenAt)
		}
	}
}

func end(a *v1alpha1.Attempt, at time.Time, unseen bool) {
	a.EndedAt, a.EndUnseen, a.LastSeenAt = model.Stamp(at), unseen, nil
	a.State, a.ObservedVersion, a.DisplacedAt, a.Stray = "", "", nil, false
}

func reopen(a *v1alpha1.Attempt) {
	a.EndedAt, a.EndUnseen, a.LastSeenAt, a.EndReason = nil, false, nil, ""
}

func (v *view) stateOf(job *model.Job, a *v1alpha1.Attempt) v1alpha1.AttemptState {
	gatedAgain := v.Kind.Gated && a.Local && !slices.ContainsFunc(v.workloads, func(wl ledger.WorkloadSighting) bool { return !wl.Gone && !wl.AdmittedAt.IsZero() })
	switch {
	case job.Suspended, gatedAgain:
		return v1alpha1.AttemptSuspended
	case job.AllReady(), a.ReadinessUnknown:
		return v1alpha1.AttemptRunning
	case job.Finishing() && a.State == v1alpha1.AttemptRunning:
		return a.State
	}
	return v1alpha1.AttemptStarting
}

// running reports whether the attempt's copy held pods when last seen.
func running(a *v1alpha1.Attempt) bool { return a.Open() && a.State != v1alpha1.AttemptSuspended }

// identifyAttempts gives each attempt its cluster's identity, once, and the run ID that follows.
func identifyAttempts(v *view, status *v1alpha1.MLRunStatus) {
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if !a.Identity.Known() && (a.Local || a.Cluster != ledger.Manager) {
			a.Identity = v.Clusters[a.Cluster].Identity
		}
		if a.RunID == "" && a.CreatedAt != nil {
			a.RunID = v.runID(a.Identity, a.CreatedAt.Time)
		}
	}
}

// runID derives the ML Diagnostics run ID. It is empty while the cluster's identity is unknown, and for a kind without run IDs.
func (v *view) runID(identity v1alpha1.ClusterIdentity, createdAt time.Time) string {
	if !v.Kind.HasRunID {
		return ""
	}
	id, _ := runid.Derive(runid.Workload{
		Cluster: identity.Name, Namespace: v.Run.Namespace, Kind: v.Kind.RunsAs.Kind, Name: v.Run.Spec.Source.Name, CreatedAt: createdAt,
	})
	return id
}
