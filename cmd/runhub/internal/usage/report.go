package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/cmd/runhub/internal/present"
	"runhub.dev/runhub/hub/api/v1alpha1"
)

// Keys that no namespace, queue, cluster or label value can be.
const (
	keyNone    = "(none)"
	keyUnknown = "(unknown)"
	keyManager = "(manager)"
	keyTotal   = "(total)"
)

// Grouping is a value of --by.
type Grouping string

// The groupings, besides label:KEY.
const (
	ByNamespace   Grouping = "namespace"
	ByQueue       Grouping = "queue"
	ByCluster     Grouping = "cluster"
	ByAccelerator Grouping = "accelerator"
)

// ParseGrouping checks a value of --by.
func ParseGrouping(text string) (Grouping, error) {
	by := Grouping(text)
	if key, found := by.label(); found && len(validation.IsQualifiedName(key)) > 0 {
		return "", fmt.Errorf("--by: %q is not a label's key; write one such as label:team", key)
	} else if !found && !slices.Contains([]Grouping{ByNamespace, ByQueue, ByCluster, ByAccelerator}, by) {
		return "", fmt.Errorf("--by: cannot group by %q; use namespace, queue, cluster, accelerator or label:KEY", text)
	}
	return by, nil
}

func (g Grouping) label() (key string, found bool) { return strings.CutPrefix(string(g), "label:") }

// Row is one group's figures. Lost hours are a part of the others; unknown ones are not.
type Row struct {
	Key  string `json:"key"`
	Runs int    `json:"runs"`

	AcceleratorHours        float64 `json:"acceleratorHours"`
	LostAcceleratorHours    float64 `json:"lostAcceleratorHours"`
	UnknownAcceleratorHours float64 `json:"unknownAcceleratorHours"`

	RunHours        float64 `json:"runHours"`
	LostRunHours    float64 `json:"lostRunHours"`
	UnknownRunHours float64 `json:"unknownRunHours"`
	QueueHours      float64 `json:"queueHours"`
}

func (r *Row) add(s stint, accelerators int64) {
	n := float64(accelerators)
	r.AcceleratorHours, r.LostAcceleratorHours, r.UnknownAcceleratorHours = r.AcceleratorHours+n*s.held, r.LostAcceleratorHours+n*s.lost, r.UnknownAcceleratorHours+n*s.unknown
	r.RunHours, r.LostRunHours, r.UnknownRunHours = r.RunHours+s.held, r.LostRunHours+s.lost, r.UnknownRunHours+s.unknown
}

// Tally adds up runs one at a time, and holds none of them.
type Tally struct {
	Window    Span
	By        Grouping
	Now       time.Time
	SeenUntil SeenUntil

	rows  map[string]*Row
	total Row
}

// Add counts a run, and reports whether it has any time in the window.
func (t *Tally) Add(run *v1alpha1.MLRun) bool {
	m := measure(run, t.Window, t.Now, t.SeenUntil)
	counted := map[string]bool{}
	row := func(key string) *Row {
		if t.rows == nil {
			t.rows = map[string]*Row{}
		}
		if t.rows[key] == nil {
			t.rows[key] = &Row{Key: key}
		}
		if !counted[key] {
			counted[key] = true
			t.rows[key].Runs++
		}
		return t.rows[key]
	}
	for _, s := range m.stints {
		if s.held+s.unknown == 0 {
			continue
		}
		var all int64
		for key, accelerators := range t.shares(run, s.attempt, clusterOf(run, s.attempt)) {
			row(key).add(s, accelerators)
			all += accelerators
		}
		t.total.add(s, all)
	}
	if m.queued > 0 {
		for key := range t.shares(run, run.Status.Canonical(), keyNone) {
			row(key).QueueHours += m.queued
		}
		t.total.QueueHours += m.queued
	}
	if len(counted) > 0 {
		t.total.Runs++
	}
	return len(counted) > 0
}

// shares returns the groups that an attempt belongs to, with its accelerators in each.
func (t *Tally) shares(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt, cluster string) map[string]int64 {
	byModel, key := present.Accelerators(run, attempt), ""
	switch t.By {
	case ByAccelerator:
		if len(byModel) > 0 {
			return byModel
		}
	case ByNamespace:
		key = run.Namespace
	case ByQueue:
		if run.Status.Queue != "" {
			key = run.Namespace + "/" + run.Status.Queue // A LocalQueue is namespaced.
		}
	case ByCluster:
		key = cluster
	default:
		label, _ := t.By.label()
		key = cmp.Or(run.Status.Labels[label], run.Labels[label])
	}
	var all int64
	for _, count := range byModel {
		all += count
	}
	return map[string]int64{cmp.Or(key, keyNone): all}
}

func clusterOf(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	switch {
	case run.Spec.Local:
		return keyManager
	case attempt == nil:
		return keyUnknown
	}
	return cmp.Or(attempt.Cluster, keyUnknown)
}

// Report is the result of a Tally.
type Report struct {
	Span  `json:",inline"`
	By    Grouping `json:"by"`
	Rows  []Row    `json:"rows"`
	Total Row      `json:"total"`
}

// Report returns the groups, those with the most accelerator-hours first.
func (t *Tally) Report() Report {
	report := Report{Span: t.Window, By: t.By, Rows: []Row{}, Total: t.total}
	report.Total.Key = keyTotal
	for row := range maps.Values(t.rows) {
		report.Rows = append(report.Rows, *row)
	}
	slices.SortFunc(report.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.AcceleratorHours, a.AcceleratorHours), cmp.Compare(a.Key, b.Key))
	})
	return report
}
