package export

import (
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// kinship is how surely a cloud run belongs to an attempt.
//
// A run has two times. Its stamp is the workload's creation time, as its producer claims it. That is
// the copy's own, unless a launch script took the time: on the user's machine, which gives all copies
// of the job one stamp, or in the pod, which gives each restart another. The time at which the
// run was made comes from the service, and tells which copy had the job's name on the cluster.
type kinship int

const (
	// foreign is a run of something else.
	foreign kinship = iota
	// unsure is a run of the attempt, or else of a copy that the hub has not seen.
	unsure
	// own is a run that the attempt's pods write to, although its stamp is not the copy's creation time.
	own
	// exact is a run whose stamp is the copy's creation time.
	exact
)

// workloadOf returns the attempt's copy as a run describes it.
func (s subject) workloadOf(a *v1alpha1.Attempt) mldiag.Workload {
	return mldiag.Workload{
		Cluster: mldiag.Cluster(a.Identity), Namespace: s.run.Namespace, Kind: kinds.Of(s.run).RunsAs.Kind, Name: s.run.Spec.Source.Name,
		CreatedAt: model.TimeOf(a.CreatedAt),
	}
}

// earliest returns the first moment at which the attempt's copy can have existed.
func (s subject) earliest(a *v1alpha1.Attempt) time.Time {
	if a.CreatedAt != nil {
		return a.CreatedAt.Time
	}
	return s.run.Spec.Source.CreatedAt.Add(-model.ClockSkew)
}

// kinshipOf judges a run, whatever its ID.
func (s subject) kinshipOf(a *v1alpha1.Attempt, in mldiag.Destination, run *mldiag.Run) kinship {
	theirs, ours := run.Workload(), s.workloadOf(a)
	if theirs.Namespace != ours.Namespace || theirs.Kind != ours.Kind || theirs.Name != ours.Name || !theirs.Cluster.MayBe(ours.Cluster) {
		return foreign
	}
	if stampedBy(a, run) {
		return exact
	}
	launched := s.stampedAtLaunch(a.Identity, run)
	switch {
	case s.ofAnother(a, in, run, launched):
		return foreign
	case launched:
		return s.kinshipByLaunch(a, run)
	case a.CreatedAt != nil:
		return s.kinshipBySpan(a, run)
	}
	// The copy's creation time is unknown, so any that it can have had will do.
	if at := beganAt(run); at.Before(s.earliest(a)) || afterEnd(a, at) {
		return foreign
	}
	return unsure
}

// stampedAtLaunch reports whether a run has a stamp from before the job's submission, and was made
// by one of its copies on that cluster. Such a stamp is part of the job.
func (s subject) stampedAtLaunch(cluster v1alpha1.ClusterIdentity, run *mldiag.Run) bool {
	stamp, made, submitted := stampOf(run), run.CreatedAt(), s.run.Spec.Source.CreatedAt.Time
	if stamp.IsZero() || stamp.After(submitted.Add(model.ClockSkew)) {
		return false
	}
	// Within the skew, the stamp could also be that of a first copy which nobody saw.
	noCopysStamp := stamp.Before(submitted.Add(-model.ClockSkew))
	for i := range s.run.Status.Attempts {
		switch a := &s.run.Status.Attempts[i]; {
		case a.Identity != cluster:
		case a.CreatedAt != nil && stamp.Before(a.CreatedAt.Time) && inLaterSecond(made, a.CreatedAt.Time),
			a.CreatedAt == nil && noCopysStamp && inLaterSecond(made, submitted):
			return true
		}
	}
	// No attempt accounts for the run, but the pods of an earlier job of this name had stopped.
	return noCopysStamp && made.After(submitted.Add(podShutdownTime))
}

// ofAnother reports whether a run is known to be another attempt's, of any incarnation.
func (s subject) ofAnother(a *v1alpha1.Attempt, in mldiag.Destination, run *mldiag.Run, launched bool) bool {
	made := run.CreatedAt()
	for otherRun, other := range s.attempts() {
		sameJobSet := otherRun.UID == s.run.UID
		if sameJobSet && other.Number == a.Number {
			continue
		}
		shared := launched && sameJobSet
		if !shared && s.nameOf(otherRun, other) == (mldiag.Name{Destination: in, ID: run.ID()}) {
			return true
		}
		if other.CreatedAt == nil || other.Identity != a.Identity {
			continue
		}
		// A cluster holds one job of a name at a time.
		existed := !made.Before(other.CreatedAt.Time)
		replaced := existed && a.CreatedAt != nil && other.CreatedAt.After(a.CreatedAt.Time)
		madeByIt := existed && !other.Open() && !other.EndUnseen && made.Before(other.EndedAt.Time)
		if stampedBy(other, run) || replaced || madeByIt && !shared {
			return true
		}
	}
	return false
}

// kinshipByLaunch judges a run that a launch script stamped. The run belongs to the copy that made it and to every
// later copy, since they all derive the same ID.
func (s subject) kinshipByLaunch(a *v1alpha1.Attempt, run *mldiag.Run) kinship {
	made := run.CreatedAt()
	if afterEnd(a, made) {
		return foreign
	}
	for earlier, other := range s.attempts() {
		submitted := earlier.Spec.Source.CreatedAt.Time
		couldBeItsLaunch := submitted.Before(s.run.Spec.Source.CreatedAt.Time) && !stampOf(run).After(submitted.Add(model.ClockSkew))
		if couldBeItsLaunch && other.Identity == a.Identity && !afterEnd(other, made.Add(-podShutdownTime)) {
			return unsure
		}
	}
	return own
}

// kinshipBySpan judges a run by whether it was made while the attempt's copy existed.
func (s subject) kinshipBySpan(a *v1alpha1.Attempt, run *mldiag.Run) kinship {
	stamp, made := stampOf(run), run.CreatedAt()
	older := !stamp.IsZero() && stamp.Before(a.CreatedAt.Time)
	switch {
	case made.Before(a.CreatedAt.Time), older && !inLaterSecond(made, a.CreatedAt.Time), afterEnd(a, made):
		return foreign
	case older && !made.After(a.CreatedAt.Add(podShutdownTime)):
		return unsure // Either the user's clock is fast, or a stopping pod of an earlier copy made the run.
	case a.Open():
		// A later copy that the MLRun does not show yet would give such a run too.
		if a.Number == s.run.Status.CanonicalAttempt && !made.After(s.confirmedAt) {
			return own
		}
		return unsure
	case a.EndUnseen:
		return unsure
	case made.Before(a.EndedAt.Time), stamp.Before(a.EndedAt.Time):
		return own
	}
	return foreign
}

func stampOf(run *mldiag.Run) time.Time { return run.Workload().CreatedAt.Truncate(time.Second) }

func stampedBy(a *v1alpha1.Attempt, run *mldiag.Run) bool {
	return a.CreatedAt != nil && stampOf(run).Equal(a.CreatedAt.Time)
}

// inLaterSecond compares a precise time with one of Kubernetes', which are cut to the second.
func inLaterSecond(at, second time.Time) bool { return !at.Before(second.Add(time.Second)) }

func afterEnd(a *v1alpha1.Attempt, at time.Time) bool {
	return !a.Open() && at.After(a.EndedAt.Add(time.Second))
}

// beganAt returns when a run's workload was created or, failing that, the run.
func beganAt(run *mldiag.Run) time.Time {
	if at := run.Workload().CreatedAt; !at.IsZero() {
		return at
	}
	return run.CreatedAt()
}
