package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/config"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

const (
	// These are the longest that an event waits for an explanation. settleTime lets an interruption that ends the run
	// be sent as the run's failure instead. evidenceTime lets a spoke's report arrive.
	settleTime, evidenceTime = 5 * time.Second, 20 * time.Second
	defaultStuckAfter        = 30 * time.Minute
	// maxInterruptions is how many of a run's latest interruptions give events.
	maxInterruptions = 100
)

// Event is something that has happened to a run, or to a node.
type Event struct {
	// ID is the same on every hub, and at every try.
	ID   string
	Type config.EventType
	At   time.Time
	// Due is when it is to be sent.
	Due time.Time
	// Run is nil for a SuspectNode. Attempt and Interruption are nil where none applies.
	Run          *v1alpha1.MLRun
	Attempt      *v1alpha1.Attempt
	Interruption *v1alpha1.Interruption
	// Since is when a run that is Stuck last ran, or was submitted.
	Since time.Time
	Node  *usage.Node
}

// topic groups the events that a Slack message sums up in one line.
type topic struct {
	event     config.EventType
	namespace string
	// why is the cause or, for a run that is stuck, its reason.
	why string
}

func (e *Event) topic() topic {
	switch {
	case e.Run == nil:
		return topic{event: e.Type}
	case e.Interruption != nil:
		return topic{e.Type, e.Run.Namespace, string(e.Interruption.Cause)}
	case e.Type == config.Stuck:
		return topic{e.Type, e.Run.Namespace, string(e.Run.Status.Reason)}
	}
	return topic{event: e.Type, namespace: e.Run.Namespace}
}

// eventsOf returns the events that a run's status implies, oldest first. It is pure. A Stuck event can lie in the future.
func eventsOf(run *v1alpha1.MLRun, stuckAfter time.Duration, now time.Time, seenUntil model.SeenUntil) (events []Event) {
	status := &run.Status
	add := func(e Event, wait time.Duration, identity ...string) {
		e.ID, e.Run, e.Due = idOf(append(identity, run.Namespace, run.Name, string(e.Type))...), run, e.At.Add(wait)
		events = append(events, e)
	}
	for i := range status.Attempts {
		a := &status.Attempts[i]
		for j := range a.Interruptions {
			if stop := &a.Interruptions[j]; !endsRun(status, a, stop) {
				add(Event{Type: config.Interrupted, At: stop.At.Time, Attempt: a, Interruption: stop}, patienceFor(stop, settleTime), a.Key(), stop.ID)
			}
		}
	}
	events = events[max(0, len(events)-maxInterruptions):]
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if i == 0 && a.StartedAt != nil {
			add(Event{Type: config.Started, At: a.StartedAt.Time, Attempt: a}, 0)
		}
		if a.Stray && a.DisplacedAt != nil {
			add(Event{Type: config.Stray, At: a.DisplacedAt.Time, Attempt: a}, 0, a.Key())
		}
	}
	switch end := (Event{Type: config.EventType(status.Phase), At: model.TimeOf(status.EndedAt), Attempt: status.Canonical()}); {
	case status.Phase == v1alpha1.PhaseFailed && end.Attempt != nil:
		end.Interruption = end.Attempt.LastInterruption()
		add(end, patienceFor(end.Interruption, 0))
	case status.Phase.Final() && !status.OutcomeKnown():
		add(end, evidenceTime)
	case status.Phase.Final():
		add(end, 0)
	case canBeStuck(status):
		since := lastRan(run, now, seenUntil)
		add(Event{Type: config.Stuck, At: since.Add(cmp.Or(stuckAfter, defaultStuckAfter)), Since: since, Attempt: status.Canonical()}, 0, fmt.Sprint(since.Unix()))
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.At.Compare(b.At) })
	return events
}

func idOf(parts ...string) string {
	return fmt.Sprintf("%.10x", sha256.Sum256([]byte(strings.Join(parts, "\x00"))))
}

func patienceFor(stop *v1alpha1.Interruption, least time.Duration) time.Duration {
	if stop == nil || stop.Cause == v1alpha1.CauseUnknown {
		return evidenceTime
	}
	return least
}

// endsRun reports whether an interruption is sent as part of the run's final event, instead of as an event of its own.
func endsRun(status *v1alpha1.MLRunStatus, a *v1alpha1.Attempt, stop *v1alpha1.Interruption) bool {
	if a.Number != status.CanonicalAttempt || stop != a.LastInterruption() {
		return false
	}
	return status.Phase == v1alpha1.PhaseFailed || status.Reason == v1alpha1.ReasonAwaitingResult && a.Result.Phase == v1alpha1.PhaseFailed ||
		status.Phase == v1alpha1.PhaseCancelled && stop.Cause == v1alpha1.CauseDeleted
}

// canBeStuck reports whether a run is not running, for another reason than that a person has paused it.
func canBeStuck(status *v1alpha1.MLRunStatus) bool {
	return status.Phase != "" && status.Phase != v1alpha1.PhaseRunning &&
		(status.Phase != v1alpha1.PhaseSuspended || meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDeactivatedByKueue))
}

// lastRan returns when a run was last running, or may have been. For a run that never ran, it returns the time of submission.
func lastRan(run *v1alpha1.MLRun, now time.Time, seenUntil model.SeenUntil) time.Time {
	since := run.Spec.Source.CreatedAt.Time
	for _, interval := range model.Intervals(run, now, seenUntil) {
		if a := interval.Attempt; interval.Activity == v1alpha1.ActivityRunning || a != nil && interval.Activity == model.Unknown && a.ReadyAt != nil && !a.Open() {
			since = model.Later(since, interval.To)
		}
	}
	return since
}

// selects reports whether a destination is to be told of a run.
func selects(d *config.Destination, run *v1alpha1.MLRun) bool {
	if slices.Contains(askedFor(run), d.Name) && allowsOptIn(d, run.Namespace) {
		return true
	}
	if d.Namespaces == nil && d.Selector == "" && d.Kinds == nil && d.Clusters == nil {
		return d.OptInNamespaces == nil
	}
	selector, _ := labels.Parse(d.Selector) // The configuration has checked it.
	onCluster := slices.Contains(d.Clusters, run.Status.Cluster) || slices.ContainsFunc(run.Status.Attempts, func(a v1alpha1.Attempt) bool { return slices.Contains(d.Clusters, a.Cluster) })
	return (d.Namespaces == nil || slices.Contains(d.Namespaces, run.Namespace)) && (d.Kinds == nil || d.Kinds.Has(kinds.Of(run).GroupKind())) &&
		(d.Clusters == nil || onCluster) && selector.Matches(model.Labels(&run.Status))
}

func allowsOptIn(d *config.Destination, namespace string) bool {
	return slices.Contains(d.OptInNamespaces, namespace) || slices.Contains(d.OptInNamespaces, config.AnyNamespace)
}

// askedFor returns the names in a job's annotation.
func askedFor(run *v1alpha1.MLRun) []string {
	return strings.FieldsFunc(strings.ToLower(run.Status.Notify), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}
