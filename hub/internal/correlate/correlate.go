// Package correlate decides what an MLRun should say, given what it says now and what was seen.
//
// It is pure: observations and a time go in, and the wanted status comes out. New facts are merged
// into the stored ones and absence erases nothing, so hubs with different views converge.
package correlate

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
)

// Input is all that a decision rests on. Evaluate does not modify it.
type Input struct {
	// Run is the stored MLRun, or NewRun's if there is none.
	Run *v1alpha1.MLRun
	// Seen is what was seen under the source's name, of any incarnation.
	Seen ledger.Entry
	// Clusters has the manager, under observe.Manager, and the workers that ClustersToConsult names.
	// It must be read before Seen, so that a cluster that is up has all its sightings there.
	Clusters map[string]Cluster
	// Origin is the manager's MultiKueue origin.
	Origin    string
	Retention time.Duration
	Now       time.Time
}

// Link is the hub's connection to a cluster.
type Link int

const (
	// Pending means that the hub will soon know, so nothing is concluded from the silence.
	Pending Link = iota
	// Up means that the cluster's sightings are current.
	Up
	// Down means that the hub cannot see the cluster.
	Down
)

// Cluster is the hub's view of one cluster.
type Cluster struct {
	Link     Link
	Identity v1alpha1.ClusterIdentity
	// WatchingSince and ConfirmedAt bound the span in which no event was missed.
	WatchingSince, ConfirmedAt time.Time
	// SeesWorkloads is true if Obstacles is complete.
	SeesWorkloads bool
	// Obstacles says, by name, why the cluster has not admitted the source's Workloads.
	Obstacles map[string]string
}

// Decision is the result of an evaluation.
type Decision struct {
	// Status is what the MLRun should say. With an empty phase there is nothing to write yet.
	Status v1alpha1.MLRunStatus
	// HoldFor, if positive, is how long to put off writing Status, since it will probably not last.
	HoldFor time.Duration
	// Expired is true if the MLRun should not exist any more.
	Expired bool
	// Verify lists the JobSets that are in no cache, and whose absence a live read has to confirm.
	Verify []Reference
	// Recorded is what the ledger may forget once Status is stored.
	Recorded ledger.Entry
	// RecheckAfter, if positive, is when time alone may change the decision.
	RecheckAfter time.Duration
}

// Reference is a JobSet with the source's name on some cluster.
type Reference struct {
	Cluster string
	UID     types.UID
}

// evaluation is the working state of one call to Evaluate.
type evaluation struct {
	Input
	stored *v1alpha1.MLRunStatus
	status *v1alpha1.MLRunStatus

	// source is the manager's JobSet, and workload the Workload that it owns or last owned. Either
	// is nil if it was not seen.
	source   *observe.Sighting
	workload *observe.WorkloadSighting
	// copies are the run's own, oldest first. A local JobSet is its own only copy.
	copies []observe.Sighting
	// reports are what the spokes say of the run's copies.
	reports []observe.ReportSighting

	decision Decision
}

// Evaluate decides what a run's MLRun should say.
func Evaluate(input Input) Decision {
	e := &evaluation{Input: input, stored: &input.Run.Status}
	input.Run.Status.DeepCopyInto(&e.decision.Status)
	e.status = &e.decision.Status

	if e.yieldsToChild() {
		return e.decision
	}
	e.findSource()
	e.findCopies()
	e.findReports()
	e.describe()
	e.mergeCopies()
	e.retractInference()
	e.endInferredAttempts()

	switch {
	case e.status.Phase.Final():
		e.reviseOutcome()
	case e.source == nil:
		e.verify(observe.Manager, e.Run.Spec.Source.UID)
		if e.status.Totals.Attempts > e.stored.Totals.Attempts { // Later evaluations cannot tell that it is new.
			e.chooseCurrent()
		}
	default:
		e.advance()
	}

	e.identifyAttempts()
	e.markStrays()
	e.markPodProblem()
	e.labelEnds()
	e.markReruns()
	e.trimAttempts()
	e.summarize()
	e.dampMessage()
	e.applyRetention()
	e.releaseSightings()
	e.decision.HoldFor = holdFor(e.stored, e.status, e.placement().CheckedAt, e.Now)
	return e.decision
}

// advance moves a run that is not final, and whose source has been seen.
func (e *evaluation) advance() {
	end, ended := e.ending()
	if !ended {
		e.inferRunningAttempt()
		e.explain(e.chooseCurrent())
		return
	}
	// While the last evidence comes in, Kueue dismantles the run. What it leaves explains nothing.
	// After a deletion, a copy that it cannot reach does not become current by outliving the others.
	if end.phase != v1alpha1.PhaseCancelled || e.status.Canonical() == nil || e.status.Totals.Attempts > e.stored.Totals.Attempts {
		e.chooseCurrent()
	}
	e.conclude(end)
}

// releaseSightings names the sightings that the status has absorbed. The manager's objects decide
// the outcome, so they are needed until there is one.
func (e *evaluation) releaseSightings() {
	recorded := &e.decision.Recorded
	if !e.Run.Spec.Local || e.sourceIsParent() {
		recorded.JobSets = e.copies
	}
	if !e.status.Phase.Final() {
		return
	}
	if e.source != nil {
		recorded.JobSets = append(recorded.JobSets, *e.source)
	}
	for _, wl := range e.Seen.Workloads {
		if wl.OwnerUID == e.Run.Spec.Source.UID {
			recorded.Workloads = append(recorded.Workloads, wl)
		}
	}
}

func (e *evaluation) verify(cluster string, uid types.UID) {
	e.decision.Verify = append(e.decision.Verify, Reference{Cluster: cluster, UID: uid})
}

// reached reports whether it is that time yet, and otherwise asks for a recheck then.
func (e *evaluation) reached(at time.Time) bool {
	wait := at.Sub(e.Now)
	if wait > 0 && (e.decision.RecheckAfter == 0 || wait < e.decision.RecheckAfter) {
		e.decision.RecheckAfter = wait
	}
	return wait <= 0
}

// stamp returns a time as the API server will store it, or nil for the zero time.
func stamp(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return &metav1.Time{Time: t.Truncate(time.Second)}
}
