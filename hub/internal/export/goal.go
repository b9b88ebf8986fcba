package export

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

const (
	// podShutdownTime is how long after a copy's end its pods may still create, close or reopen a run.
	podShutdownTime = 2 * time.Minute
	// resultWait is how long the manager gets to supply the result of an end that the hub missed.
	resultWait = 45 * time.Second
	// A copy that is deleted within twinWindow of its creation may be followed by one with the same
	// run ID, which gets twinWait to show itself.
	twinWindow = 2 * time.Second
	twinWait   = 10 * time.Second
	// causeWait is how long the manager gets to show that a copy went because its JobSet was deleted.
	// The worker's watch can be ahead of the manager's.
	causeWait = 10 * time.Second
)

// subject is one MLRun, with all that decides its export. The methods on it are pure.
type subject struct {
	policy *Policy
	run    *v1alpha1.MLRun
	// siblings are the MLRuns of all the jobs that have had this job's name (its incarnations). Only they can share a run ID.
	siblings        []*v1alpha1.MLRun
	namespaceLabels labels.Set
	now             time.Time
	// confirmedAt is a time at which the current attempt's copy is known to have existed. It matters only while the
	// attempt is open.
	confirmedAt time.Time
}

// intent is what kind of thing export wants for an attempt.
type intent int

const (
	// rest means that there is nothing to do, for now.
	rest intent = iota
	// blocked means that a person has to act first.
	blocked
	// yield means that a later attempt owns the run.
	yield
	// visit means that the cloud has to be looked at, and perhaps changed.
	visit
)

// goal is what export wants for one attempt.
type goal struct {
	intent intent
	// name names the cloud run. It has no ID while export looks for the run of an inferred attempt, whose copy the hub never saw.
	name    mldiag.Name
	problem problem // Why it is blocked.

	// If the run does not exist, create says to make it, and giveUp to stop looking.
	create, giveUp bool
	// outcome, if set, says to close the run.
	outcome v1alpha1.Outcome

	// owedSince is zero unless a write to the cloud is due.
	owedSince time.Time
	// changesAt is when the goal changes merely because time passes.
	changesAt time.Time
}

// problem is a reason and a message for a condition.
type problem struct{ reason, message string }

func (s subject) goalFor(a *v1alpha1.Attempt) goal {
	ref := &a.Export
	if !s.policy.Enabled() || ref.State == v1alpha1.CloudRunShared || ref.State == v1alpha1.CloudRunDeleted {
		return goal{}
	}
	g := goal{intent: visit, name: storedName(ref)}
	if !takenOn(ref) {
		if g = s.admit(a); g.intent != visit {
			return g
		}
	}
	if s.ownedByLater(a, g.name) {
		if ref.State == v1alpha1.CloudRunClosed || ref.State == v1alpha1.CloudRunNotFound {
			return goal{}
		}
		return goal{intent: yield, name: g.name}
	}
	if until := s.holdUntil(a); s.now.Before(until) {
		return goal{name: g.name, changesAt: until}
	}
	g.outcome = s.outcomeOf(a)

	switch ref.State {
	case v1alpha1.CloudRunClosed:
		return s.afterClosing(a, g)
	case v1alpha1.CloudRunTracked:
		if g.outcome == "" {
			return goal{name: g.name}
		}
		g.owedSince = s.endOf(a)
		return g
	default:
		return s.beforeTracking(a, g)
	}
}

// admit decides whether an attempt may be taken on, and under which name.
func (s subject) admit(a *v1alpha1.Attempt) goal {
	if !s.policy.selects(s.run, s.namespaceLabels) || s.run.DeletionTimestamp != nil {
		return goal{}
	}
	if a.Cluster == "" && !a.Local {
		return goal{intent: blocked, problem: timestampUnknown()}
	}
	if !a.Identity.Known() {
		fix := fmt.Sprintf("See the Identified condition of WorkerCluster %s.", a.Cluster)
		if a.Local {
			fix = "Set manager.identity in the hub's configuration."
		}
		return goal{intent: blocked, problem: problem{"IdentityUnknown", fmt.Sprintf("The project, location and name of %s are unknown. %s", a.Place(), fix)}}
	}
	name := mldiag.Name{Destination: s.policy.Destination(a.Cluster, a.Identity), ID: a.RunID}
	if !s.policy.Allows(name.Destination) {
		return goal{intent: blocked, name: name, problem: problem{"ProjectNotAllowed", fmt.Sprintf(
			"The run belongs in project %s. Add that to export.allowedProjects in the hub's configuration, or redirect it with export.destinations.", name.Project)}}
	}
	return goal{intent: visit, name: name}
}

func timestampUnknown() problem {
	return problem{"TimestampUnknown", "The hub did not see this attempt's copy, so it cannot derive the run ID, and it found no single run that fits. " +
		"It files none, which would be an empty twin. A standby hub prevents such gaps."}
}

// beforeTracking returns the goal while no cloud run is tracked. The workload gets time to make its own run before the
// hub makes one.
func (s subject) beforeTracking(a *v1alpha1.Attempt, g goal) goal {
	if at, creatable := s.createAt(a, g.name); creatable && s.now.Before(at) {
		g.changesAt = at
	} else if creatable {
		g.create, g.owedSince = true, at
	}
	if g.create {
		return g
	}
	if a.Export.State == v1alpha1.CloudRunNotFound {
		return goal{name: g.name, changesAt: g.changesAt}
	}
	if a.Export.State == v1alpha1.CloudRunClaimed && !ambiguous(a) {
		g.owedSince = model.TimeOf(a.Export.Since)
	}
	if g.outcome != "" {
		g.changesAt = s.giveUpAt(a)
		if g.giveUp = !s.now.Before(g.changesAt); g.giveUp {
			g.changesAt = time.Time{}
		}
	}
	return g
}

// giveUpAt returns when to stop looking for the run of an attempt that is over. The deletion of the
// MLRun does not wait for the pods, but a run that has just been claimed may be on its way.
func (s subject) giveUpAt(a *v1alpha1.Attempt) time.Time {
	var from time.Time
	if s.run.DeletionTimestamp == nil {
		from = s.endOf(a)
	}
	if claimed := model.TimeOf(a.Export.Since); a.Export.State == v1alpha1.CloudRunClaimed && claimed.After(from) {
		from = claimed
	}
	return from.Add(podShutdownTime)
}

// blockedByUnseenRun reports whether the service has said "already exists", of a run that cannot be found,
// for longer than a create in progress explains. Asking again would go on for ever.
func (s subject) blockedByUnseenRun(a *v1alpha1.Attempt) bool {
	ref := &a.Export
	return ref.Reason == string(mldiag.AlreadyExists) && (ref.State == v1alpha1.CloudRunNotFound || s.now.Sub(model.TimeOf(ref.Since)) > maxPollTime)
}

// createAt returns when the hub makes a missing run. It does so only for the current or the deciding
// attempt, and only under the ID that the attempt's own SDK derives.
func (s subject) createAt(a *v1alpha1.Attempt, name mldiag.Name) (at time.Time, creatable bool) {
	status := &s.run.Status
	if s.policy.Mode != config.ExportCreate || a.RunID == "" || name.ID != a.RunID || a.Number != status.CanonicalAttempt ||
		s.admit(a).intent != visit || !s.policy.Allows(name.Destination) || s.blockedByUnseenRun(a) || ambiguous(a) {
		return at, false
	}
	if status.Phase.Final() {
		return model.TimeOf(status.EndedAt), true
	}
	// A run is also Starting while an evicted copy waits to be replaced.
	current := a.Open() && a.State != v1alpha1.AttemptSuspended && (status.Phase == v1alpha1.PhaseStarting || status.Phase == v1alpha1.PhaseRunning)
	return model.TimeOf(cmp.Or(a.StartedAt, a.CreatedAt)).Add(s.policy.CreateAfter.Duration), current
}

// afterClosing corrects a run whose result came late, and checks on one whose pods may still write.
func (s subject) afterClosing(a *v1alpha1.Attempt, g goal) goal {
	ref := &a.Export
	if g.outcome != ref.Outcome && (g.outcome == v1alpha1.OutcomeSucceeded || g.outcome == v1alpha1.OutcomeFailed) {
		g.owedSince = model.TimeOf(ref.Since)
		return g
	}
	if g.changesAt = s.endOf(a).Add(podShutdownTime); s.now.Before(g.changesAt) && g.outcome != "" && s.run.DeletionTimestamp == nil {
		g.outcome = ref.Outcome
		return g
	}
	return goal{name: g.name}
}

// holdUntil returns until when an attempt with no result of its own is left alone. A closed run
// may be frozen, so it is better closed late than wrongly.
func (s subject) holdUntil(a *v1alpha1.Attempt) time.Time {
	switch status := &s.run.Status; {
	case a.CreatedAt == nil && a.Result.Phase != "": // The result may be another copy's. Kueue then removes this one.
		return a.EndedAt.Add(resultWait)
	case a.Open() || a.Result.Phase != "":
		return time.Time{}
	// At its deadline a TrainJob deletes its JobSet first, and says that it has failed after that.
	case (a.EndUnseen || kinds.Of(s.run).Parent) && a.Number == status.CanonicalAttempt && !status.Phase.Final():
		return a.EndedAt.Add(resultWait)
	// A run that has lost its copy stays Running only while the hub gathers the evidence of its end.
	case a.Number == status.CanonicalAttempt && status.Phase == v1alpha1.PhaseRunning:
		return a.EndedAt.Add(resultWait)
	case a.CreatedAt != nil && a.EndedAt.Sub(a.CreatedAt.Time) <= twinWindow:
		return a.EndedAt.Add(twinWait)
	case a.Number == status.CanonicalAttempt && (status.Phase == v1alpha1.PhaseStarting || !status.Phase.Final() && status.Reason == v1alpha1.ReasonCopyDeleted):
		return a.EndedAt.Add(causeWait)
	}
	return time.Time{}
}

// outcomeOf returns what to close an attempt's run for, or "" while it should stay open.
func (s subject) outcomeOf(a *v1alpha1.Attempt) v1alpha1.Outcome {
	status := &s.run.Status
	// Once the MLRun has gone, nobody would close the run of a copy that is still open.
	if a.Open() && (s.run.DeletionTimestamp == nil || !status.Phase.Final()) {
		return ""
	}
	phase := a.Result.Phase
	if phase == "" && a.Number == status.CanonicalAttempt {
		phase = status.Phase
	}
	switch phase {
	case v1alpha1.PhaseSucceeded:
		return v1alpha1.OutcomeSucceeded
	case v1alpha1.PhaseFailed:
		return v1alpha1.OutcomeFailed
	case v1alpha1.PhaseCancelled:
		return v1alpha1.OutcomeCancelled
	default:
		return v1alpha1.OutcomeSuperseded
	}
}

func (s subject) endOf(a *v1alpha1.Attempt) time.Time {
	return model.TimeOf(cmp.Or(a.EndedAt, s.run.DeletionTimestamp))
}

// takenOn reports whether the hub has claimed or found the stored cloud run. It then looks after that run, whatever the
// configuration says.
func takenOn(ref *v1alpha1.CloudRun) bool {
	return ref.State == v1alpha1.CloudRunClaimed || seenToExist(ref)
}

// seenToExist reports whether a run has been read under the stored name. No other can take its place.
func seenToExist(ref *v1alpha1.CloudRun) bool {
	return ref.State == v1alpha1.CloudRunTracked || ref.State == v1alpha1.CloudRunClosed
}

func storedName(ref *v1alpha1.CloudRun) mldiag.Name {
	return mldiag.Name{Destination: mldiag.Destination{Project: ref.Project, Region: ref.Region}, ID: ref.ID}
}
