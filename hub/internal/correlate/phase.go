package correlate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/observe"
)

const (
	// messageInterval spaces out changes of message alone. Kueue's account of missing quota changes
	// with every other job in the queue.
	messageInterval = time.Minute
	// maxMessage is the schema's limit.
	maxMessage = 1024
)

// explanation is a phase, and why the run is in it.
type explanation struct {
	phase   v1alpha1.Phase
	reason  v1alpha1.Reason
	message string
}

// adding appends a sentence, if there is one, to the message.
func (x explanation) adding(sentence string) explanation {
	switch {
	case sentence == "":
	case x.message == "":
		x.message = sentence
	case strings.HasSuffix(x.message, "."):
		x.message += " " + sentence
	default:
		x.message += ". " + sentence
	}
	return x
}

func (e *evaluation) setPhase(x explanation) {
	e.status.Phase, e.status.Reason, e.status.Message = x.phase, x.reason, observe.Clip(x.message, maxMessage)
}

// explain sets the phase of a run that has not ended. A running copy outranks whatever the manager says.
func (e *evaluation) explain(current *v1alpha1.Attempt) {
	if current != nil {
		e.setPhase(e.explainAttempt(current))
		return
	}
	x := e.explainWait()
	if len(e.status.Attempts) > 0 && (x.phase == v1alpha1.PhaseQueued || x.phase == v1alpha1.PhaseDispatching) {
		x.phase = v1alpha1.PhaseRequeued
	}
	e.setPhase(x)
}

func (e *evaluation) explainAttempt(a *v1alpha1.Attempt) explanation {
	switch {
	case a.State == v1alpha1.AttemptRunning, a.ReadyAt == nil && e.readyByMirror(a):
		return runningOn(a.Place())
	case a.Restarts > 0:
		message := fmt.Sprintf("The JobSet has restarted on %s, and no Job is ready again yet.", a.Place())
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonRestarting, message}.adding(a.Placement.Message)
	}
	return startingOn(a.Place()).adding(a.Placement.Message)
}

func runningOn(place string) explanation {
	return explanation{v1alpha1.PhaseRunning, v1alpha1.ReasonJobsReady, fmt.Sprintf("Running on %s.", place)}
}

func startingOn(place string) explanation {
	return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonWaitingForPods, fmt.Sprintf("Waiting on %s for the pods of a Job to be ready.", place)}
}

// readyByMirror falls back on the status that Kueue mirrors, for a worker that the hub cannot see.
// While the worker is pending, the mirror only upholds what is stored.
func (e *evaluation) readyByMirror(a *v1alpha1.Attempt) bool {
	link := e.Clusters[a.Cluster].Link
	trusted := link == Down || link == Pending && e.stored.Phase == v1alpha1.PhaseRunning
	return trusted && a.Cluster == e.placement().ClusterName && e.source.Ready > 0
}

// explainWait says why no copy runs.
func (e *evaluation) explainWait() explanation {
	wl, canonical := e.placement(), e.status.Canonical()
	switch {
	case canonical != nil && canonical.Result.Phase != "" && e.resultMayCount(canonical):
		return awaitingResult(canonical)
	case e.workload == nil || e.workload.Gone:
		return e.explainWithoutWorkload()
	case wl.Deactivated:
		cause := ""
		if wl.Eviction != nil {
			cause = fmt.Sprintf(" (%s)", wl.Eviction.Message)
		}
		return explanation{v1alpha1.PhaseSuspended, v1alpha1.ReasonDeactivated,
			fmt.Sprintf("Workload %s is deactivated%s. Set its spec.active to true to queue it again.", wl.Name, cause)}
	case wl.Eviction != nil:
		message := "Kueue evicted the Workload: " + wl.Eviction.Message
		if wl.Obstacle != "" && wl.Obstacle != wl.Eviction.Message {
			message += "; now " + wl.Obstacle
		}
		return explanation{v1alpha1.PhaseRequeued, wl.Eviction.Reason, message}
	case wl.ClusterName != "":
		return e.explainDispatched()
	case wl.ReservedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForQuota, detailed("Waiting for quota on the manager", wl.Obstacle)}
	case e.Run.Spec.Local && wl.AdmittedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForAdmission, detailed("Quota is reserved; waiting for admission checks", wl.Obstacle)}
	case e.Run.Spec.Local:
		return startingOn("the manager")
	case !wl.AdmittedAt.IsZero() && len(wl.Nominated) == 0 && wl.Evictions == 0 && canonical == nil:
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonNoMultiKueueCheck,
			"The Workload was admitted without a worker, so nothing will run it. Add a MultiKueue admission check to its ClusterQueue, or submit it without spec.managedBy."}
	}
	return e.explainNomination()
}

// resultMayCount reports whether the manager can still take a finished attempt's result. Losing
// sight of the copy does not change that.
func (e *evaluation) resultMayCount(a *v1alpha1.Attempt) bool {
	stillAwaited := e.Clusters[a.Cluster].Link != Up && e.stored.Reason == v1alpha1.ReasonAwaitingResult && !e.newlyEvicted()
	return e.inSight(a) || stillAwaited || e.placement().Eviction == nil && e.servesAdmission(a)
}

func awaitingResult(a *v1alpha1.Attempt) explanation {
	phase := v1alpha1.PhaseRunning
	if a.ReadyAt == nil {
		phase = v1alpha1.PhaseStarting
	}
	return explanation{phase, v1alpha1.ReasonAwaitingResult, fmt.Sprintf("The copy on %s has finished, and the manager has not taken its result yet.", a.Place())}
}

func (e *evaluation) explainWithoutWorkload() explanation {
	switch {
	case !e.Run.Spec.Local:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForWorkload,
			"Waiting for Kueue to create a Workload. If this lasts, check that Kueue runs and that the " + e.Run.Spec.Source.Kind + " has the label kueue.x-k8s.io/queue-name."}
	case e.source.Suspended:
		return explanation{v1alpha1.PhaseSuspended, v1alpha1.ReasonJobSetSuspended, "The " + e.Run.Spec.Source.Kind + "'s spec.suspend is true, and it has no Workload."}
	}
	return startingOn("the manager")
}

// explainDispatched covers a Workload that names a worker where no copy runs.
func (e *evaluation) explainDispatched() explanation {
	attempt := e.lastAttempt(e.servesAdmission)
	switch {
	case attempt == nil, inferred(attempt) && attempt.Open():
		return startingOn(e.placement().ClusterName)
	case attempt.Result.Phase != "":
		return awaitingResult(attempt)
	case !attempt.Open():
		return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopyDeleted, fmt.Sprintf("The copy on %s is gone, and Kueue has not replaced it yet.", attempt.Cluster)}
	case e.readyByMirror(attempt):
		return runningOn(attempt.Cluster)
	}
	return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopySuspended, fmt.Sprintf("The copy on %s is suspended.", attempt.Cluster)}
}

// explainNomination covers a Workload that has quota on the manager, and no worker yet.
func (e *evaluation) explainNomination() explanation {
	const nameTaken = "another JobSet has this name there; delete it, or rename this one"
	wl := e.placement()
	nominated := slices.Sorted(slices.Values(wl.Nominated))
	if len(nominated) == 0 {
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonWaitingForWorker, detailed("Waiting for Kueue to nominate a worker", wl.Obstacle)}
	}
	var (
		reason    v1alpha1.Reason
		obstacles []string
	)
	for _, name := range nominated {
		cluster, label := e.Clusters[name], name+": "
		blind := cluster.Link != Up || !cluster.SeesWorkloads && !strings.Contains(e.stored.Message, " "+label+nameTaken)
		switch occupant := e.occupant(name); {
		case blind && e.storedQuotesWorkers() && strings.Contains(e.stored.Message, " "+label):
			// Losing sight of a worker does not withdraw what it said.
			return explanation{v1alpha1.PhaseDispatching, e.stored.Reason, e.stored.Message}
		case occupant != nil && !e.owns(occupant):
			reason = v1alpha1.ReasonNameTakenOnWorker
			obstacles = append(obstacles, label+nameTaken)
		case cluster.Link == Up && cluster.Obstacles[wl.Name] != "":
			reason = cmp.Or(reason, v1alpha1.ReasonNotAdmittedByWorker)
			obstacles = append(obstacles, label+cluster.Obstacles[wl.Name])
		}
	}
	message := fmt.Sprintf("Waiting for %s to admit the Workload.", strings.Join(nominated, " or "))
	if obstacles != nil {
		message += " " + strings.Join(obstacles, "; ")
	}
	return explanation{v1alpha1.PhaseDispatching, cmp.Or(reason, v1alpha1.ReasonWaitingForWorker), message}
}

func (e *evaluation) storedQuotesWorkers() bool {
	return e.stored.Reason == v1alpha1.ReasonNotAdmittedByWorker || e.stored.Reason == v1alpha1.ReasonNameTakenOnWorker
}

func detailed(sentence, detail string) string {
	if detail == "" {
		return sentence + "."
	}
	return sentence + ": " + detail
}

// dampMessage holds back a new message that would be the only reason for a write.
func (e *evaluation) dampMessage() {
	if e.status.Phase == e.stored.Phase && e.status.Reason == e.stored.Reason {
		if e.status.Message == e.stored.Message {
			return
		}
		quiet := *e.status
		quiet.Message = e.stored.Message
		if quiet.ExplainedAt != nil && equality.Semantic.DeepEqual(&quiet, e.stored) && !e.reached(quiet.ExplainedAt.Add(messageInterval)) {
			e.status.Message = e.stored.Message
			return
		}
	}
	e.status.ExplainedAt = stamp(e.Now)
}
