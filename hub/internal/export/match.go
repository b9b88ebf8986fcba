package export

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/observe"
)

// clockSkew allows for the clocks of two clusters, and for timestamps in whole seconds.
const clockSkew = 2 * time.Second

// attempts yields every attempt of every incarnation.
func (s subject) attempts() iter.Seq2[*v1alpha1.MLRun, *v1alpha1.Attempt] {
	return func(yield func(*v1alpha1.MLRun, *v1alpha1.Attempt) bool) {
		for _, run := range s.siblings {
			if run.UID == s.run.UID {
				run = s.run // It may have been written since.
			}
			for i := range run.Status.Attempts {
				if !yield(run, &run.Status.Attempts[i]) {
					return
				}
			}
		}
	}
}

// nameOf returns the run that an attempt has, or would have. It is zero if there is none.
func (s subject) nameOf(run *v1alpha1.MLRun, a *v1alpha1.Attempt) mldiag.Name {
	if a.Export.ID != "" {
		return storedName(&a.Export)
	}
	if a.RunID == "" || !s.policy.selects(run, s.namespaceLabels) {
		return mldiag.Name{}
	}
	return mldiag.Name{Destination: s.policy.Destination(a.Cluster, a.Identity), ID: a.RunID}
}

// ownedByLater reports whether a later attempt has the same run. IDs resolve to one second, and
// salting them would part the run from the SDK's.
func (s subject) ownedByLater(a *v1alpha1.Attempt, name mldiag.Name) bool {
	for run, other := range s.attempts() {
		// One that will never take the run on would leave it active.
		if other.Export.ID == "" && (run.DeletionTimestamp != nil || !s.policy.Allows(name.Destination)) {
			continue
		}
		if name.ID != "" && other.Export.State != v1alpha1.CloudRunShared && s.nameOf(run, other) == name && startOrder(run, other, s.run, a) > 0 {
			return true
		}
	}
	return false
}

// startOrder orders attempts by their start. Within one second, the copy that was deleted to make
// room for the other comes first.
func startOrder(runA *v1alpha1.MLRun, a *v1alpha1.Attempt, runB *v1alpha1.MLRun, b *v1alpha1.Attempt) int {
	if runA.UID == runB.UID {
		return cmp.Compare(a.Number, b.Number)
	}
	survived := func(a *v1alpha1.Attempt) int {
		if a.Open() || a.Result.Phase != "" {
			return 1
		}
		return 0
	}
	return cmp.Or(
		runA.Spec.Source.CreatedAt.Compare(runB.Spec.Source.CreatedAt.Time),
		timeOf(a.StartedAt).Compare(timeOf(b.StartedAt)),
		survived(a)-survived(b),
		cmp.Compare(runA.Name, runB.Name),
	)
}

// workloadOf returns the attempt's copy as a run describes it.
func (s subject) workloadOf(a *v1alpha1.Attempt) mldiag.Workload {
	return mldiag.Workload{
		Cluster: mldiag.Cluster(a.Identity), Namespace: s.run.Namespace, Kind: observe.JobSetKind, Name: s.run.Spec.Source.Name,
		CreatedAt: timeOf(a.CreatedAt),
	}
}

// earliest returns the first moment at which the attempt's copy can have existed.
func (s subject) earliest(a *v1alpha1.Attempt) time.Time {
	if a.CreatedAt != nil {
		return a.CreatedAt.Time
	}
	return s.run.Spec.Source.CreatedAt.Add(-clockSkew)
}

// fits reports whether a run, whatever its ID, is about the attempt's copy.
func (s subject) fits(a *v1alpha1.Attempt, in mldiag.Destination, run *mldiag.Run) bool {
	theirs, ours := run.Workload(), s.workloadOf(a)
	if theirs.Namespace != ours.Namespace || theirs.Kind != ours.Kind || theirs.Name != ours.Name || !theirs.Cluster.MayBe(ours.Cluster) {
		return false
	}
	if a.CreatedAt != nil && !theirs.CreatedAt.IsZero() {
		return theirs.CreatedAt.Truncate(time.Second).Equal(ours.CreatedAt)
	}
	// One side lacks the copy's timestamp, so a window has to do. It must not catch another attempt's run.
	for otherRun, other := range s.attempts() {
		isOther := otherRun.UID != s.run.UID || other.Number != a.Number
		sameCopy := other.CreatedAt != nil && other.Identity == a.Identity && theirs.CreatedAt.Truncate(time.Second).Equal(other.CreatedAt.Time)
		if isOther && (sameCopy || s.nameOf(otherRun, other) == mldiag.Name{Destination: in, ID: run.ID()}) {
			return false
		}
	}
	at := beganAt(run)
	return !at.Before(s.earliest(a)) && (a.Open() || !at.After(a.EndedAt.Add(time.Second)))
}

// beganAt returns when a run's workload was created or, failing that, the run.
func beganAt(run *mldiag.Run) time.Time {
	if at := run.Workload().CreatedAt; !at.IsZero() {
		return at
	}
	return run.CreatedAt()
}

// choose returns the run to adopt among those that fit, or nil. Without the copy's timestamp, two
// that fit are two copies, and choosing would be a guess.
func choose(a *v1alpha1.Attempt, fitting []*mldiag.Run) *mldiag.Run {
	if len(fitting) == 0 || a.CreatedAt == nil && len(fitting) > 1 {
		return nil
	}
	if i := slices.IndexFunc(fitting, func(run *mldiag.Run) bool { return run.ID() == a.RunID }); i >= 0 {
		return fitting[i]
	}
	return slices.MinFunc(fitting, func(x, y *mldiag.Run) int {
		return cmp.Or(x.CreatedAt().Compare(y.CreatedAt()), cmp.Compare(x.ID(), y.ID()))
	})
}
