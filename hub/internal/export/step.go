package export

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

// step is the next thing to do for an attempt. At most one field is set; with none, the goal is met
// as far as it can be for now.
type step struct {
	// record is what to store on the attempt.
	record *v1alpha1.CloudRun
	// create and update are what to send to the cloud.
	create, update *mldiag.Run
	// stuck means that the service will not let an active run be closed.
	stuck bool
}

// finding is what a look at the cloud gave.
type finding struct {
	// run is nil if there is none.
	run *mldiag.Run
	// unchangeable is true if an update of this very version of the run was refused.
	unchangeable bool
	// adornedEnough is true if adding to the run has been tried often enough.
	adornedEnough bool
}

// next decides one step towards a goal. A run's name is always stored before the run is touched.
func (s subject) next(a *v1alpha1.Attempt, g goal, found finding) step {
	if found.run == nil {
		return s.nextWithoutRun(a, g)
	}
	ref, run := &a.Export, found.run
	if !takenOn(ref) || ref.ID != run.ID() {
		return s.enter(a, v1alpha1.CloudRunClaimed, mldiag.Name{Destination: g.name.Destination, ID: run.ID()})
	}
	if ref.State == v1alpha1.CloudRunClaimed && !found.adornedEnough {
		if adorned := s.adorned(run); adorned != nil && found.unchangeable {
			return s.enter(a, v1alpha1.CloudRunTracked, g.name)
		} else if adorned != nil {
			return step{update: adorned}
		}
	}
	// A run that was reopened is tracked again, so that closing it outlasts an outage or a restart.
	if g.outcome == "" || ref.State == v1alpha1.CloudRunClosed && !run.Phase().Closed() {
		return s.enter(a, v1alpha1.CloudRunTracked, g.name)
	}

	closed := s.closed(a, run, g.outcome)
	knownFrozen := ref.Frozen && run.Phase().Closed()
	switch {
	case closed != nil && !found.unchangeable && !knownFrozen:
		return step{update: closed}
	case closed != nil && !run.Phase().Closed():
		return step{stuck: true}
	}
	frozen := closed != nil && closed.Phase() != run.Phase()
	if ref.State == v1alpha1.CloudRunClosed && ref.Outcome == g.outcome && ref.Frozen == frozen {
		return step{}
	}
	done := s.entered(v1alpha1.CloudRunClosed, g.name)
	done.Outcome, done.Frozen = g.outcome, frozen
	return step{record: &done}
}

func (s subject) nextWithoutRun(a *v1alpha1.Attempt, g goal) step {
	switch {
	case seenToExist(&a.Export):
		return s.enter(a, v1alpha1.CloudRunDeleted, g.name)
	case g.create && a.Export.State == v1alpha1.CloudRunClaimed:
		return step{create: s.newRun(a)}
	case g.create:
		return s.enter(a, v1alpha1.CloudRunClaimed, g.name)
	case g.giveUp && s.crowdedOut(a):
		ref := s.entered(v1alpha1.CloudRunNotFound, mldiag.Name{})
		ref.Reason, ref.Message = a.Export.Reason, a.Export.Message
		return step{record: &ref}
	case g.giveUp:
		return s.enter(a, v1alpha1.CloudRunNotFound, mldiag.Name{})
	}
	return step{}
}

// enter returns the step that puts the attempt in a state, or none if it is there.
func (s subject) enter(a *v1alpha1.Attempt, state v1alpha1.CloudRunState, name mldiag.Name) step {
	if a.Export.State == state && storedName(&a.Export) == name {
		return step{}
	}
	ref := s.entered(state, name)
	return step{record: &ref}
}

func (s subject) entered(state v1alpha1.CloudRunState, name mldiag.Name) v1alpha1.CloudRun {
	return v1alpha1.CloudRun{State: state, Since: &metav1.Time{Time: s.now.Truncate(time.Second)}, Project: name.Project, Region: name.Region, ID: name.ID}
}
