package present

import (
	"cmp"
	"io"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// RunTable lists runs.
type RunTable struct {
	*Table
	wide, namespaces bool
}

// NewRunTable starts a list, with a column for the namespace if asked.
func NewRunTable(to io.Writer, wide, namespaces bool) *RunTable {
	t := &RunTable{wide: wide, namespaces: namespaces}
	t.Table = NewTable(to, t.columns("NAMESPACE",
		[]string{"NAME", "PHASE", "REASON", "CLUSTER", "ATTEMPTS", "AGE"}, []string{"SOURCE", "QUEUE", "ACCELERATORS", "RUN ID", "MESSAGE"}, "KIND")...)
	return t
}

func (t *RunTable) columns(namespace string, always, wide []string, narrow ...string) (cells []string) {
	if t.namespaces {
		cells = append(cells, namespace)
	}
	if cells = append(cells, always...); t.wide {
		return append(cells, wide...)
	}
	return append(cells, narrow...)
}

// Add adds a run's row.
func (t *RunTable) Add(run *v1alpha1.MLRun, now time.Time) {
	status, source := &run.Status, run.Spec.Source
	reason := string(status.Reason)
	if meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionStrayCopy) {
		reason += "," + v1alpha1.ConditionStrayCopy
	}
	t.Row(t.columns(run.Namespace,
		[]string{run.Name, string(status.Phase), reason, Where(run), strconv.Itoa(int(status.Totals.Attempts)), Age(source.CreatedAt.Time, now)},
		[]string{source.Kind + "/" + source.Name, status.Queue, AcceleratorText(run, status.Canonical()), status.RunID, status.Message}, source.Kind)...)
}

// AddDeleted adds the row of a run that is gone.
func (t *RunTable) AddDeleted(run *v1alpha1.MLRun) {
	t.Row(t.columns(run.Namespace, []string{run.Name, "(deleted)"}, nil)...)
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
