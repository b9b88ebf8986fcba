package correlate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// messageInterval spaces out changes of message alone. Kueue's account of missing quota changes
	// with every other job in the queue.
	messageInterval = time.Minute
	// firstMessageTime takes its place after a message that was written before Kueue had judged the job.
	firstMessageTime = 10 * time.Second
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

func setPhase(status *v1alpha1.MLRunStatus, x explanation) {
	status.Phase, status.Reason, status.Message = x.phase, x.reason, model.Clip(x.message, model.MaxMessage)
	status.WaitingFor = nil
}

// explain sets the phase of a run that has not ended. A running copy outranks whatever the manager says.
func explain(v *view, status *v1alpha1.MLRunStatus, current *v1alpha1.Attempt) {
	if current != nil {
		setPhase(status, v.explainAttempt(current))
		return
	}
	x := explainWait(v, status)
	if len(status.Attempts) > 0 && (x.phase == v1alpha1.PhaseQueued || x.phase == v1alpha1.PhaseDispatching) {
		x.phase = v1alpha1.PhaseRequeued
	}
	setPhase(status, x)
	switch cluster := v.workloadState().ClusterName; {
	case x.reason == v1alpha1.ReasonWaitingForPods && cluster != "":
		status.WaitingFor = []v1alpha1.WorkerWait{{Cluster: cluster, Reason: x.reason}}
	case x.reason == v1alpha1.ReasonNotAdmittedByWorker, x.reason == v1alpha1.ReasonNameTakenOnWorker:
		status.WaitingFor, _ = v.refusals()
	}
}

func (v *view) explainAttempt(a *v1alpha1.Attempt) explanation {
	switch {
	case a.ReadinessUnknown:
		return explanation{v1alpha1.PhaseRunning, v1alpha1.ReasonAdmitted,
			fmt.Sprintf("Admitted on %s. Kueue does not say whether the pods are ready; its waitForPodsReady would.", a.Place())}
	case a.State == v1alpha1.AttemptRunning, a.ReadyAt == nil && v.readyByMirror(a):
		return v.runningOn(a.Place())
	case a.Restarts > 0 && (a.Intervals == nil || a.Intervals[len(a.Intervals)-1].Activity != v1alpha1.ActivityStarting):
		message := fmt.Sprintf("The %s has restarted on %s, and not all its pods are ready again yet.", v.Kind.RunsAs.Kind, a.Place())
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonRestarting, message}.adding(a.Placement.Message)
	}
	return startingOn(a.Place()).adding(a.Placement.Message)
}

func (v *view) runningOn(place string) explanation {
	return explanation{v1alpha1.PhaseRunning, v.Kind.ReadyReason, fmt.Sprintf("Running on %s.", place)}
}

func startingOn(place string) explanation {
	return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonWaitingForPods, fmt.Sprintf("Waiting on %s for all its pods to be ready.", place)}
}

// readyByMirror falls back on the status that Kueue mirrors, for a worker that the hub cannot see.
// While the worker is pending, the mirror only upholds what is stored.
func (v *view) readyByMirror(a *v1alpha1.Attempt) bool {
	link := v.Clusters[a.Cluster].Link
	trusted := link == Down || link == Pending && v.stored.Phase == v1alpha1.PhaseRunning
	return trusted && a.Cluster == v.workloadState().ClusterName && v.source.AllReady()
}

// explainWait says why no copy runs.
func explainWait(v *view, status *v1alpha1.MLRunStatus) explanation {
	wl, canonical := v.workloadState(), status.Canonical()
	switch {
	case canonical != nil && canonical.Result.Phase != "" && v.resultMayCount(canonical):
		return awaitingResult(canonical)
	case v.workload == nil || v.workload.Gone:
		return v.explainWithoutWorkload()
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
		return explainDispatched(v, status)
	case wl.ReservedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForQuota, detailed("Waiting for quota on the manager", wl.Obstacle)}
	case v.Run.Spec.Local && wl.AdmittedAt.IsZero():
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForAdmission, detailed("Quota is reserved; waiting for admission checks", wl.Obstacle)}
	case v.Run.Spec.Local:
		return startingOn("the manager")
	case !wl.AdmittedAt.IsZero() && len(wl.Nominated) == 0 && wl.Evictions == 0 && canonical == nil && !v.Kind.Gated:
		return explanation{v1alpha1.PhaseDispatching, v1alpha1.ReasonNoMultiKueueCheck,
			"The Workload was admitted without a worker, so nothing will run it. Add a MultiKueue admission check to its ClusterQueue, or submit it without spec.managedBy."}
	}
	return v.explainNomination()
}

// resultMayCount reports whether the manager can still take a finished attempt's result. Losing
// sight of the copy does not change that.
func (v *view) resultMayCount(a *v1alpha1.Attempt) bool {
	stillAwaited := v.Clusters[a.Cluster].Link != Up && v.stored.Reason == v1alpha1.ReasonAwaitingResult && !v.newlyEvicted()
	return v.inSight(a) || stillAwaited || v.workloadState().Eviction == nil && v.servesAdmission(a)
}

func awaitingResult(a *v1alpha1.Attempt) explanation {
	phase := v1alpha1.PhaseRunning
	if a.ReadyAt == nil {
		phase = v1alpha1.PhaseStarting
	}
	return explanation{phase, v1alpha1.ReasonAwaitingResult, fmt.Sprintf("The copy on %s has finished, and the manager has not taken its result yet.", a.Place())}
}

func (v *view) explainWithoutWorkload() explanation {
	switch {
	case !v.Run.Spec.Local:
		return explanation{v1alpha1.PhaseQueued, v1alpha1.ReasonWaitingForWorkload,
			"Waiting for Kueue to create a Workload. If this lasts, check that Kueue runs and that the " + v.Run.Spec.Source.Kind + " has the label kueue.x-k8s.io/queue-name."}
	case v.source.Suspended:
		return explanation{v1alpha1.PhaseSuspended, v.reason("Suspended"), "The " + v.Run.Spec.Source.Kind + "'s spec.suspend is true, and it has no Workload."}
	}
	return startingOn("the manager")
}

// explainDispatched covers a Workload that names a worker where no copy runs.
func explainDispatched(v *view, status *v1alpha1.MLRunStatus) explanation {
	attempt := lastAttempt(status, v.servesAdmission)
	switch {
	case attempt == nil, inferred(attempt) && attempt.Open():
		return startingOn(v.workloadState().ClusterName)
	case attempt.Result.Phase != "":
		return awaitingResult(attempt)
	case !attempt.Open():
		return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopyDeleted, fmt.Sprintf("The copy on %s is gone, and Kueue has not replaced it yet.", attempt.Cluster)}
	case v.readyByMirror(attempt):
		return v.runningOn(attempt.Cluster)
	}
	return explanation{v1alpha1.PhaseRequeued, v1alpha1.ReasonCopySuspended, fmt.Sprintf("The copy on %s is suspended.", attempt.Cluster)}
}

func detailed(sentence, detail string) string {
	if detail == "" {
		return sentence + "."
	}
	return sentence + ": " + detail
}

// dampMessage holds back a new message that would be the only reason for a write, and returns until when.
func dampMessage(v *view, status *v1alpha1.MLRunStatus) (due time.Time) {
	if status.Phase == v.stored.Phase && status.Reason == v.stored.Reason {
		if status.Message == v.stored.Message {
			return due
		}
		quiet := *status
		quiet.Message, quiet.WaitingFor = v.stored.Message, v.stored.WaitingFor
		// Which worker the run is starting on is state, and cannot wait.
		moved := status.Reason == v1alpha1.ReasonWaitingForPods && !slices.Equal(status.WaitingFor, quiet.WaitingFor) && status.Canonical() != nil
		interval := messageInterval
		if model.TimeOf(quiet.ExplainedAt).Before(v.Run.Spec.Source.CreatedAt.Add(firstMessageTime)) {
			interval = firstMessageTime
		}
		if due = model.TimeOf(quiet.ExplainedAt).Add(interval); !moved && !v.passed(due) && equality.Semantic.DeepEqual(&quiet, v.stored) {
			status.Message, status.WaitingFor = v.stored.Message, slices.Clone(v.stored.WaitingFor)
			return due
		}
	}
	status.ExplainedAt = model.Stamp(v.Now)
	return time.Time{}
}
