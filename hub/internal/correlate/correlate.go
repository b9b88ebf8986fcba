// Package correlate decides what an MLRun should say, given what it says now and what was seen.
//
// It is pure: observations and a time go in, and the wanted status comes out. New facts are merged
// into the stored ones and absence erases nothing, so hubs with different views converge.
//
// Evaluate lists the stages. Each is a plain function of a view, which is what was seen and never
// changes, and of the status, which is all that a stage may change.
package correlate

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/internal/model"
)

// Input is all that a decision rests on. Evaluate does not modify it.
type Input struct {
	// Run is the stored MLRun, or NewRun's if there is none.
	Run *v1alpha1.MLRun
	// Kind has the traits of the job's kind.
	Kind model.Traits
	// Seen is what was seen under the job's key, including other jobs that have had the same name.
	Seen ledger.Entry
	// Clusters has the manager, under ledger.Manager, and the workers that ClustersToConsult names.
	// It must be read before Seen, so that a cluster that is up has all its sightings there.
	Clusters map[string]Cluster
	// Pinned has the keys of the stored attempts that some other controller still needs.
	Pinned []string
	// ReplacedAt is when the next job of this name was created, if that has a run.
	ReplacedAt time.Time
	// Accelerators are the operator's own rules.
	Accelerators []model.AcceleratorRule
	// Rules give hints on failures.
	Rules model.CauseRules
	// Preemptors has the preempting jobs that could be found for the evictions in Seen.
	Preemptors map[Preemption]Preemptor
	// TeamLabels are the labels that a run keeps first, and takes from its Namespace if the job lacks them.
	TeamLabels []string
	// Namespace is the run's namespace, or nil if that is gone or not known yet.
	Namespace *metav1.PartialObjectMetadata
	// StampedSince is since when every new job has had its submitter stamped on it, or zero.
	StampedSince time.Time
	// Origin is the manager's MultiKueue origin.
	Origin    string
	Retention time.Duration
	Now       time.Time
}

// Link is the state of the hub's watch of the run's kind on a cluster.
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
	// UID tells this cluster from any other that its name may lead to. It is empty if unknown.
	UID types.UID
	// WatchingSince and ConfirmedAt bound the span in which no event was missed.
	WatchingSince, ConfirmedAt time.Time
	// Lag is how far the slowest of its watches is known to trail. It is zero unless one was interrupted.
	Lag time.Duration
	// ReportedSince is since when a spoke has reported every copy, and ReportRetention how long the spoke keeps a
	// report. Both are zero unless a spoke is running and the hub has its reports.
	ReportedSince   time.Time
	ReportRetention time.Duration
	// SeesWorkloads is true if Twins is complete.
	SeesWorkloads bool
	// Twins are the cluster's copies of the source's Workloads, by name.
	Twins map[string]*model.Workload
	// Tails are the log tails that the cluster's spoke keeps under the job's key.
	Tails []*observe.Tail
	// Flavors has the node labels of the ResourceFlavors that the job's Workloads were given on this cluster.
	Flavors model.FlavorLabels
}

// Decision is the result of an evaluation.
type Decision struct {
	// Status is what the MLRun should say. With an empty phase there is nothing to write yet.
	Status v1alpha1.MLRunStatus
	// HoldFor, if positive, is how long to put off writing Status, since it will probably not last.
	HoldFor time.Duration
	// SlowDispatch is true if all that is new in Status is the step at which the first dispatch waits for Kueue.
	SlowDispatch bool
	// ReservedAt is when the run's Workload got its quota, or zero.
	ReservedAt time.Time
	// Routine is true if Status only records a restart or a change of readiness in an attempt that goes on.
	Routine bool
	// Expired is true if the MLRun should not exist any more.
	Expired bool
	// Verify lists the jobs that are in no cache, and whose absence a live read has to confirm.
	Verify []Reference
	// Recorded is what the ledger may forget once Status is stored.
	Recorded ledger.Entry
	// RecheckAfter, if positive, is when time alone may change the decision.
	RecheckAfter time.Duration
}

// Reference is a job with the source's name on some cluster.
type Reference struct {
	Cluster string
	UID     types.UID
}

// Evaluate decides what a run's MLRun should say.
func Evaluate(input Input) (decision Decision) {
	input.Run.Status.DeepCopyInto(&decision.Status)
	v, status := match(input), &decision.Status
	if yields, until := v.yieldsToChild(); yields {
		decision.RecheckAfter = v.timeUntil(until)
		return decision
	}

	describeSource(v, status)
	recordPayer(v, status)
	updateAttempts(v, status)
	mergeInterruptions(v, status)
	decidePhase(v, status)
	causesDue := addUnexplained(v, status)
	summarize(v, status)
	messageDue := dampMessage(v, status)

	expiry := expiryOf(v, status)
	decision.Expired = !expiry.IsZero() && v.passed(expiry)
	decision.Verify, decision.Recorded = unverified(v, status), absorbed(v, status)
	decision.Routine = isRoutine(v.stored, status)
	decision.SlowDispatch, decision.ReservedAt = isSlowDispatch(v.stored, status), v.workloadState().ReservedAt
	decision.HoldFor = holdFor(v.stored, status, v.workloadState().CheckedAt, v.Now)
	decision.RecheckAfter = v.timeUntil(slices.Concat(deadlines(v, status), causesDue, []time.Time{messageDue, expiry})...)
	return decision
}

// updateAttempts makes the list of attempts say what the copies, their Workloads and their reports show.
func updateAttempts(v *view, status *v1alpha1.MLRunStatus) {
	refileAttempts(v, status)
	mergeCopies(v, status)
	retractInference(v, status)
	endInferredAttempts(v, status)
}

// decidePhase says where the run stands and why, and which attempt stands for it.
func decidePhase(v *view, status *v1alpha1.MLRunStatus) {
	resume(v, status)
	hasNewAttempt := status.Totals.Attempts > v.stored.Totals.Attempts // Only this evaluation can tell that the attempt is new.
	if status.Phase.Final() {
		reviseOutcome(v, status)
		return
	} else if v.source == nil {
		if hasNewAttempt {
			chooseCurrent(v, status)
		}
		return
	}
	end, ended := endOf(v, status)
	if !ended {
		inferRunningAttempt(v, status)
		explain(v, status, chooseCurrent(v, status))
		return
	}
	// While the last evidence comes in, Kueue removes the run's copies, so what is left does not explain the phase.
	// After a deletion, a copy that Kueue cannot reach must not become canonical just by outliving the others.
	if end.phase != v1alpha1.PhaseCancelled || status.Canonical() == nil || hasNewAttempt {
		chooseCurrent(v, status)
	}
	conclude(v, status, end)
}

// summarize fills in what follows from the attempts and the phase.
func summarize(v *view, status *v1alpha1.MLRunStatus) {
	identifyAttempts(v, status)
	describeUnseenJob(v, status)
	assumeRequested(v, status)
	markStrays(v, status)
	markPodProblem(v, status)
	markDeactivation(v, status)
	leadWithCause(status)
	trimInterruptions(v, status)
	labelEnds(v, status)
	markReruns(v, status)
	trimAttempts(v, status)
	liftCanonical(v, status)
}
