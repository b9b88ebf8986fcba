package notify

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
	spoke "runhub.dev/runhub/spoke/api/v1alpha1"
)

// testEvent is the type of the message that `runhub doctor` sends.
const testEvent config.EventType = "Test"

// message is what a destination is told of an event. It is the data of a CloudEvent.
type message struct {
	id    string
	at    time.Time
	topic topic

	Event config.EventType `json:"event"`
	// Summary describes the event in a sentence.
	Summary string `json:"summary"`
	// URL is the page of the run or of the nodes, if the hub's address is known.
	URL     string         `json:"url,omitempty"`
	Run     *runFacts      `json:"run,omitempty"`
	Cluster string         `json:"cluster,omitempty"`
	Attempt int32          `json:"attempt,omitempty"`
	Cause   v1alpha1.Cause `json:"cause,omitempty"`
	// Interruption has a container's termination message only if the destination gets log lines, since the message can
	// quote the log.
	Interruption *v1alpha1.Interruption `json:"interruption,omitempty"`
	TimeLost     *timeLost              `json:"timeLost,omitempty"`
	LogLines     []string               `json:"logLines,omitempty"`
	Node         *usage.Node            `json:"node,omitempty"`
}

type runFacts struct {
	Namespace string            `json:"namespace"`
	Name      string            `json:"name"`
	Kind      string            `json:"kind"`
	Job       string            `json:"job"`
	User      string            `json:"user,omitempty"`
	Phase     v1alpha1.Phase    `json:"phase"`
	Reason    v1alpha1.Reason   `json:"reason,omitempty"`
	Labels    map[string]string `json:"labels,omitempty"`
}

// timeLost is the time, and the accelerator-hours, that a run has wasted so far.
type timeLost struct {
	Seconds          int64   `json:"seconds"`
	AcceleratorHours float64 `json:"acceleratorHours"`
}

// lostBy counts the time spent on recovering, and the estimate of redone work. If a job that failed does not
// say how often it saves its work, all its time counts.
func lostBy(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) *timeLost {
	whole := usage.Whole(run, now, seenUntil)
	hours, onDevices := whole.InterruptedRunHours+whole.EstimatedRedoneRunHours, whole.InterruptedAcceleratorHours+whole.EstimatedRedoneAcceleratorHours
	if run.Status.Phase == v1alpha1.PhaseFailed && model.CheckpointInterval(&run.Status) == 0 {
		hours, onDevices = whole.RunHours, whole.AcceleratorHours
	}
	return &timeLost{int64(math.Round(hours * time.Hour.Seconds())), onDevices}
}

// compose builds the message for an event, given the log tails of the event's attempt. It is pure.
func compose(e Event, logLines int, tails []spoke.Tail, hubURL string, now time.Time, seenUntil model.SeenUntil) message {
	m, path := message{id: e.ID, at: e.At, topic: e.topic(), Event: e.Type, Node: e.Node}, "/reliability?from=7d"
	if e.Node != nil {
		m.Cluster = e.Node.Cluster
		m.Summary = strings.TrimSpace(fmt.Sprintf("%d interruptions began on it within a week, in the runs of %d users. %s", e.Node.Interruptions, e.Node.Users, e.Node.Problem))
	} else {
		run, status := e.Run, &e.Run.Status
		m.Run = &runFacts{run.Namespace, run.Name, run.Spec.Source.Kind, run.Spec.Source.Name, status.User, status.Phase, status.Reason, model.Labels(status)}
		if m.Cluster, m.TimeLost, path = status.Cluster, lostBy(run, now, seenUntil), api.PagePath(run.Namespace, run.Name); e.Attempt != nil {
			m.Cluster, m.Attempt = e.Attempt.Cluster, e.Attempt.Number
		}
		if e.Interruption != nil {
			if m.Interruption, m.Cause = e.Interruption.DeepCopy(), e.Interruption.Cause; logLines == 0 && e.Interruption.Container != "" {
				m.Interruption.Message = ""
			}
			if tail := tailOf(e.Interruption, tails); tail != nil && tail.Text != "" && logLines > 0 {
				lines := strings.Split(strings.TrimSuffix(tail.Text, "\n"), "\n")
				m.LogLines = lines[max(0, len(lines)-logLines):]
			}
		}
		m.Summary = summarize(e, m.Interruption, now)
	}
	if hubURL != "" {
		m.URL = hubURL + path
	}
	return m
}

// tailOf returns the log tail of the pod in which an interruption began, or nil.
func tailOf(stop *v1alpha1.Interruption, tails []spoke.Tail) *spoke.Tail {
	for i := range slices.Backward(tails) {
		if tail := &tails[i]; tail.Pod == stop.Pod && tail.Interruption != "" && !tail.At.Time.Before(stop.At.Add(-model.ClockSkew)) && !tail.At.After(stop.Last().Add(model.ClockSkew)) {
			return tail
		}
	}
	return nil
}

func summarize(e Event, stop *v1alpha1.Interruption, now time.Time) string {
	status := &e.Run.Status
	// A run's message can quote what a container said as it ended.
	why := status.Message
	if a := e.Attempt; a != nil && slices.ContainsFunc(a.Interruptions, func(i v1alpha1.Interruption) bool { return i.Container != "" && i.Message != "" }) {
		why = string(status.Reason) + "."
	}
	switch {
	case stop != nil:
		return strings.TrimSpace(model.Describe(stop) + ". " + stop.Hint)
	case e.Type == config.Started:
		return fmt.Sprintf("It has started on %s, %s after its submission.", e.Attempt.Place(), present.Age(e.Run.Spec.Source.CreatedAt.Time, e.At))
	case e.Type == config.Stray:
		return fmt.Sprintf("Attempt %d still runs on %s and holds %s, although nobody waits for it.", e.Attempt.Number, e.Attempt.Place(), cmp.Or(present.AcceleratorText(e.Run, e.Attempt), "its CPUs"))
	case e.Type == config.Stuck:
		return fmt.Sprintf("It has not been running for %s. %s", present.Age(e.Since, now), why)
	case e.Type == config.Succeeded && e.Attempt != nil:
		return fmt.Sprintf("It has succeeded on %s, %s after its submission.", e.Attempt.Place(), present.Age(e.Run.Spec.Source.CreatedAt.Time, e.At))
	}
	return cmp.Or(why, string(status.Reason))
}

// subject names what a message is about.
func (m *message) subject() string {
	switch {
	case m.Run != nil:
		return m.Run.Namespace + "/" + m.Run.Name
	case m.Node != nil:
		return m.Node.Cluster + "/" + m.Node.Name
	}
	return ""
}
