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
	// messageInterval is the least time between writes that change only the message. Kueue's explanation of missing
	// quota changes with every other job in the queue.
	messageInterval = time.Minute
	// firstMessageTime replaces messageInterval for a message that was written this soon after the submission, when
	// Kueue may not have judged the job yet.
	firstMessageTime = 10 * time.Second
	waitingForQuota  = "Waiting for quota on the manager"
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
	case x.phase == v1alpha1.PhaseStarting && x.reason != v1alpha1.ReasonAwaitingResult && cluster != "":
		status.WaitingFor = []v1alpha1.WorkerWait{{Cluster: cluster, Reason: x.reason}}
	case slices.Contains(waitReasons(), x.reason):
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
		return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonRestarting, message}.adding(recoveringFrom(a)).adding(a.Placement.Message)
	}
	return startingOn(a.Place()).adding(recoveringFrom(a)).adding(a.Placement.Message)
}

// recoveringFrom returns a sentence on the interruption since which an attempt has not run, if there is one.
func recoveringFrom(a *v1alpha1.Attempt) string {
	last, setbacks := a.LastInterruption(), setbacksOf(a)
	if last == nil || last.Cause == v1alpha1.CauseUnknown || ranBetween(a, last.Last(), model.Never()) ||
		len(setbacks) > 0 && last.Last().Before(setbacks[len(setbacks)-1].since.Add(-model.ClockSkew)) {
		return ""
	}
	return "It is recovering from " + model.Describe(last) + "."
}

func (v *view) runningOn(place string) explanation {
	return explanation{v1alpha1.PhaseRunning, v.Kind.ReadyReason, fmt.Sprintf("Running on %s.", place)}
}

func startingOn(place string) explanation {
	return explanation{v1alpha1.PhaseStarting, v1alpha1.ReasonWaitingForPods, fmt.Sprintf("Waiting on %s for all its pods to be ready.", place)}
}

// readyByMirror reports whether the status that Kueue mirrors to the manager shows a copy as ready, on a worker
// that the hub cannot see. While the worker's link is Pending, the mirror can keep a run Running but cannot make it
// so.
func (v *view) readyByMirror(a *v1alpha1.Attempt) bool {
	link := v.Clusters[a.Cluster].Link
	trusted := link == Down || link == Pending && v.stored.Phase == v1alpha1.PhaseRunning
	return trusted && a.Cluster == v.workloadState().ClusterName && v.source.AllReady()
}

func detailed(sentence, detail string) string {
	if detail == "" {
		return sentence + "."
	}
	return sentence + ": " + detail
}

// addsDetail reports whether a run that waits for quota can now say what it lacks. Such a message is written without delay.
func addsDetail(stored, wanted *v1alpha1.MLRunStatus) bool {
	return wanted.Reason == v1alpha1.ReasonWaitingForQuota && wanted.Message != waitingForQuota+"." && (stored.Reason != wanted.Reason || stored.Message == waitingForQuota+".")
}

// dampMessage holds back a new message that would be the only reason for a write, and returns until when.
func dampMessage(v *view, status *v1alpha1.MLRunStatus) (due time.Time) {
	if status.Phase == v.stored.Phase && status.Reason == v.stored.Reason {
		if status.Message == v.stored.Message {
			return due
		}
		quiet := *status
		quiet.Message, quiet.WaitingFor = v.stored.Message, v.stored.WaitingFor
		// A move to another worker changes more than the wording, so it is written without delay.
		moved := status.Reason == v1alpha1.ReasonWaitingForPods && !slices.Equal(status.WaitingFor, quiet.WaitingFor) && status.Canonical() != nil
		interval := messageInterval
		if model.TimeOf(quiet.ExplainedAt).Before(v.Run.Spec.Source.CreatedAt.Add(firstMessageTime)) {
			interval = firstMessageTime
		}
		if due = model.TimeOf(quiet.ExplainedAt).Add(interval); !moved && !addsDetail(v.stored, status) && !v.passed(due) && equality.Semantic.DeepEqual(&quiet, v.stored) {
			status.Message, status.WaitingFor = v.stored.Message, slices.Clone(v.stored.WaitingFor)
			return due
		}
	}
	status.ExplainedAt = model.Stamp(v.Now)
	return time.Time{}
}
