package export

import (
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/model"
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
	// search asks for a search of the destination's runs, which gives the lineup.
	search bool
	// others are the IDs of further runs of the attempt, which have to be closed.
	others []string
}

// finding is what a look at the cloud gave.
type finding struct {
	// run is nil if there is none.
	run *mldiag.Run
	// unchangeable is true if an update of this very version of the run was refused.
	unchangeable bool
	// fillInTried is true if adding to the run has been tried often enough.
	fillInTried bool
	// lineup has the runs that may be the attempt's. It is empty while unsearched is true.
	lineup     lineup
	unsearched bool
}

// next decides one step towards a goal. A run's name is always stored before the run is made or added
// to. An attempt's other runs are only ever closed, and the attempt stays unclosed until they are.
func (s subject) next(a *v1alpha1.Attempt, g goal, found finding) step {
	if found.run == nil {
		return s.nextWithoutRun(a, g, found)
	}
	ref, run := &a.Export, found.run
	if !takenOn(ref) || ref.ID != run.ID() {
		return s.enter(a, v1alpha1.CloudRunClaimed, mldiag.Name{Destination: g.name.Destination, ID: run.ID()})
	}
	if ref.State == v1alpha1.CloudRunClaimed && !found.fillInTried {
		if filled := s.withOurFields(run); filled != nil && found.unchangeable {
			return s.enter(a, v1alpha1.CloudRunTracked, g.name)
		} else if filled != nil {
			return step{update: filled}
		}
	}
	if g.outcome == "" {
		return s.enter(a, v1alpha1.CloudRunTracked, g.name)
	}
	if s.passedOn(a, g.name.Destination, run) {
		return s.nextAfterPassingOn(a, g, found)
	}
	return s.nextInClosing(a, g, found)
}

func (s subject) nextInClosing(a *v1alpha1.Attempt, g goal, found finding) step {
	ref, run := &a.Export, found.run
	// A run that was reopened is tracked again, so that closing it outlasts an outage or a restart.
	if ref.State == v1alpha1.CloudRunClosed && !run.Phase().Closed() {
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
	if next, needed := s.nextForOthers(a, g, found); needed {
		return next
	}
	frozen := closed != nil && closed.Phase() != run.Phase()
	if ref.State == v1alpha1.CloudRunClosed && ref.Outcome == g.outcome && ref.Frozen == frozen {
		return step{}
	}
	done := s.entered(v1alpha1.CloudRunClosed, g.name)
	done.Outcome, done.Frozen = g.outcome, frozen
	return step{record: &done}
}

// nextAfterPassingOn leaves the attempt's run alone, since a later copy writes to it.
func (s subject) nextAfterPassingOn(a *v1alpha1.Attempt, g goal, found finding) step {
	if next, needed := s.nextForOthers(a, g, found); needed {
		return next
	}
	if a.Export.State == v1alpha1.CloudRunClosed && a.Export.Outcome == g.outcome {
		return step{}
	}
	return s.enter(a, v1alpha1.CloudRunShared, g.name)
}

// nextForOthers deals with the runs that an ended attempt has besides the stored one. Nobody looks
// for them while it runs.
func (s subject) nextForOthers(a *v1alpha1.Attempt, g goal, found finding) (next step, needed bool) {
	others := found.lineup.activeBesides(g.name.ID)
	switch {
	case found.unsearched:
		return step{search: true}, true
	case outranked(a, found.run, found.lineup):
		return s.enter(a, v1alpha1.CloudRunClaimed, mldiag.Name{Destination: g.name.Destination, ID: found.lineup.chosen}), true
	case len(others) == 0:
		return step{}, false
	case a.Export.State == v1alpha1.CloudRunClosed:
		return s.enter(a, v1alpha1.CloudRunTracked, g.name), true
	}
	return step{others: others}, true
}

// nextAmongSeveral handles an attempt whose run is ambiguous: it links no run and makes none. It still records a claim,
// which holds the finalizer until the runs that are certainly the attempt's are closed.
func (s subject) nextAmongSeveral(a *v1alpha1.Attempt, g goal, found finding) step {
	why, ref := found.lineup.ambiguity(), s.entered(v1alpha1.CloudRunClaimed, g.name)
	switch {
	case a.Export.Reason != why.reason || a.Export.Message != why.message:
	case g.outcome != "" && len(found.lineup.active) > 0:
		return step{others: found.lineup.active}
	case g.giveUp:
		ref = s.entered(v1alpha1.CloudRunNotFound, mldiag.Name{})
	default:
		return step{}
	}
	ref.Reason, ref.Message = why.reason, why.message
	return step{record: &ref}
}

func (s subject) nextWithoutRun(a *v1alpha1.Attempt, g goal, found finding) step {
	switch {
	case seenToExist(&a.Export):
		if next, needed := s.nextForOthers(a, g, found); needed {
			return next
		}
		return s.enter(a, v1alpha1.CloudRunDeleted, g.name)
	case found.lineup.unconfirmed:
		return step{}
	case found.lineup.undecided(a):
		return s.nextAmongSeveral(a, g, found)
	case ambiguous(a):
		return step{record: &v1alpha1.CloudRun{}} // The candidates have gone, so the attempt starts over.
	case g.create && a.Export.State == v1alpha1.CloudRunClaimed:
		return step{create: s.newRun(a)}
	case g.create:
		return s.enter(a, v1alpha1.CloudRunClaimed, g.name)
	case g.giveUp && s.blockedByUnseenRun(a):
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
	return v1alpha1.CloudRun{State: state, Since: model.Stamp(s.now), Project: name.Project, Region: name.Region, ID: name.ID}
}
