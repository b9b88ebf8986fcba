package present

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/usage"
)

// RunTable lists runs.
type RunTable struct {
	*Table
	RunColumns
}

// RunColumns say what a list has beside its usual columns.
type RunColumns struct {
	Wide, Namespace bool
	// Cause adds the cause of the last interruption to a narrow list. A wide one has it in the message.
	Cause bool
	// Labels are keys, each of which gets a column.
	Labels []string
}

// NewRunTable starts a list.
func NewRunTable(to io.Writer, columns RunColumns) *RunTable {
	t := &RunTable{RunColumns: columns}
	t.Table = NewTable(to, t.columns("NAMESPACE", []string{"NAME", "PHASE", "REASON", "CLUSTER", "ATTEMPTS", "AGE"},
		[]string{"DURATION", "KIND"}, "CAUSE", []string{"SOURCE", "QUEUE", "ACCELERATORS", "RUN ID", "DURATION", "USER"},
		func(key string) string { return "LABEL:" + strings.ToUpper(key) }, "MESSAGE")...)
	return t
}

func (t *RunTable) columns(namespace string, always, narrow []string, cause string, wide []string, label func(key string) string, message string) (cells []string) {
	if t.Namespace {
		cells = append(cells, namespace)
	}
	if cells = append(cells, always...); t.Wide {
		cells = append(cells, wide...)
	} else {
		cells = append(cells, narrow...)
	}
	for _, key := range t.Labels {
		cells = append(cells, label(key))
	}
	if t.Wide {
		cells = append(cells, message)
	} else if t.Cause {
		cells = append(cells, cause)
	}
	return cells
}

// Add adds a run's row. shown has the values for the label columns.
func (t *RunTable) Add(run *v1alpha1.MLRun, shown labels.Set, now time.Time) {
	status, source := &run.Status, run.Spec.Source
	reason, lasted := string(status.Reason), ""
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStrayCopy) {
		reason += "," + v1alpha1.ConditionStrayCopy
	}
	if span := ActiveSpan(run, now); !span.From.IsZero() {
		lasted = Age(span.From, span.To)
	}
	t.Row(t.columns(run.Namespace,
		[]string{run.Name, string(status.Phase), reason, Where(run), strconv.Itoa(int(status.Totals.Attempts)), Age(source.CreatedAt.Time, now)},
		[]string{lasted, source.Kind}, string(LastCause(status)),
		[]string{source.Kind + "/" + source.Name, status.Queue, AcceleratorText(run, status.Canonical()), status.RunID, lasted, status.User},
		shown.Get, status.Message)...)
}

// LastCause returns the cause of a run's last interruption. That of an attempt after the canonical one counts only if there is no other.
func LastCause(status *v1alpha1.MLRunStatus) (cause v1alpha1.Cause) {
	for i := range status.Attempts {
		a := &status.Attempts[i]
		if last := a.LastInterruption(); last != nil && (a.Number <= status.CanonicalAttempt || cause == "") {
			cause = last.Cause
		}
	}
	return cause
}

// ActiveSpan is from a run's first start to its end, or to now. It has no start if none is known.
func ActiveSpan(run *v1alpha1.MLRun, now time.Time) (span model.Span) {
	if span.To = cmp.Or(model.TimeOf(run.Status.EndedAt), now); len(run.Status.Attempts) > 0 {
		span.From = model.TimeOf(run.Status.Attempts[0].StartedAt)
	}
	return span
}

// RunHeader returns the header of a list in CSV.
func RunHeader(keys []string) []string {
	header := []string{
		"namespace", "name", "kind", "job", "user", "queue", "phase", "reason", "cluster", "attempts", "accelerators",
		"submitted_at", "started_at", "ended_at", "duration_seconds", "run_id", "message",
	}
	for _, key := range keys {
		header = append(header, "label:"+key)
	}
	return header
}

// RunRecord returns a run's CSV cells, in the order of RunHeader.
func RunRecord(run *v1alpha1.MLRun, keys []string, shown labels.Set, now time.Time) []string {
	status, source := &run.Status, run.Spec.Source
	var started, ended, seconds string
	if span := ActiveSpan(run, now); !span.From.IsZero() {
		started, seconds = timestamp(span.From), strconv.Itoa(int(max(0, span.To.Sub(span.From).Seconds())))
	}
	if status.EndedAt != nil {
		ended = timestamp(status.EndedAt.Time)
	}
	record := []string{
		run.Namespace, run.Name, source.Kind, source.Name, cmp.Or(status.User, usage.Unknown), status.Queue, string(status.Phase), string(status.Reason), Where(run),
		strconv.Itoa(int(status.Totals.Attempts)), AcceleratorText(run, status.Canonical()), timestamp(source.CreatedAt.Time), started, ended, seconds, status.RunID, status.Message,
	}
	for _, key := range keys {
		record = append(record, shown[key])
	}
	return record
}

// AddDeleted adds the row of a run that is gone.
func (t *RunTable) AddDeleted(run *v1alpha1.MLRun) {
	if t.Namespace {
		t.Row(run.Namespace, run.Name, "(deleted)")
	} else {
		t.Row(run.Name, "(deleted)")
	}
}

// Clusters prints the workers, with the number of live runs on each. Without counts, they show as unknown.
func Clusters(to io.Writer, workers []v1alpha1.WorkerCluster, liveRuns map[string]int, wide bool, now time.Time) error {
	header := []string{"NAME", "PROJECT", "LOCATION", "CLUSTER", "ROUTE", "CONNECTION", "SINCE", "SPOKE", "LIVE RUNS"}
	if wide {
		header = append(header, "IDENTITY FROM", "MESSAGE")
	}
	table := NewTable(to, header...)
	for i := range workers {
		name, status := workers[i].Name, &workers[i].Status
		connection, since, message, live, source := "Connecting", "", "", "?", ""
		if connected := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionConnected); connected != nil {
			connection, since, message = connected.Reason, Age(connected.LastTransitionTime.Time, now), connected.Message
		}
		if status.Removed {
			connection += ",Removed"
		}
		if identified := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionIdentified); identified != nil {
			if source = identified.Reason; !status.Identity.Known() {
				message += " " + identified.Message
			}
		}
		if liveRuns != nil {
			live = strconv.Itoa(liveRuns[name])
		}
		cells := []string{name, status.Identity.Project, status.Identity.Location, status.Identity.Name, status.Route, connection, since, SpokeText(status), live, source, message}
		table.Row(cells[:len(header)]...)
	}
	return table.Flush()
}

// SpokeText is the spoke's version and mode, or why there is none.
func SpokeText(status *v1alpha1.WorkerClusterStatus) string {
	present := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionSpokePresent)
	switch {
	case present == nil:
		return ""
	case present.Reason != v1alpha1.SpokePresent:
		return present.Reason
	}
	return cmp.Or(status.Spoke.Version, present.Reason) + "," + status.Spoke.Repair
}
