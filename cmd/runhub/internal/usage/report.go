// Package usage adds up what runs held, and how long they waited, within a window of time.
//
// It is pure. Time that the record does not pin down is counted apart, as an upper bound.
package usage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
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
	ByKind        Grouping = "kind"
)

// ParseGrouping checks a value of --by.
func ParseGrouping(text string) (Grouping, error) {
	by := Grouping(text)
	if key, found := by.label(); found && len(validation.IsQualifiedName(key)) > 0 {
		return "", fmt.Errorf("--by: %q is not a label's key; write one such as label:team", key)
	} else if !found && !slices.Contains([]Grouping{ByNamespace, ByQueue, ByCluster, ByAccelerator, ByKind}, by) {
		return "", fmt.Errorf("--by: cannot group by %q; use namespace, queue, cluster, accelerator, kind or label:KEY", text)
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

	// Slices are parts or shares of accelerators, and no part of the accelerator-hours.
	SliceHours        float64 `json:"sliceHours"`
	LostSliceHours    float64 `json:"lostSliceHours"`
	UnknownSliceHours float64 `json:"unknownSliceHours"`

	// UnknownResources are the extended resources that runhub does not know, by name.
	UnknownResources map[string]ResourceHours `json:"unknownResources,omitempty"`
}

// ResourceHours are the figures of one resource.
type ResourceHours struct {
	Hours        float64 `json:"hours"`
	LostHours    float64 `json:"lostHours"`
	UnknownHours float64 `json:"unknownHours"`
}

// add counts an attempt's time, and these of its devices.
func (r *Row) add(a model.AttemptUsage, devices []model.Device) {
	r.RunHours, r.LostRunHours, r.UnknownRunHours = r.RunHours+a.Held.Run, r.LostRunHours+a.Lost.Run, r.UnknownRunHours+a.Unknown.Run
	for _, device := range devices {
		held, lost, unknown := a.Held.Devices[device], a.Lost.Devices[device], a.Unknown.Devices[device]
		switch device.Class {
		case v1alpha1.DeviceAccelerator:
			r.AcceleratorHours, r.LostAcceleratorHours, r.UnknownAcceleratorHours = r.AcceleratorHours+held, r.LostAcceleratorHours+lost, r.UnknownAcceleratorHours+unknown
		case v1alpha1.DeviceSlice:
			r.SliceHours, r.LostSliceHours, r.UnknownSliceHours = r.SliceHours+held, r.LostSliceHours+lost, r.UnknownSliceHours+unknown
		default:
			if r.UnknownResources == nil {
				r.UnknownResources = map[string]ResourceHours{}
			}
			sum := r.UnknownResources[device.Name]
			r.UnknownResources[device.Name] = ResourceHours{sum.Hours + held, sum.LostHours + lost, sum.UnknownHours + unknown}
		}
	}
}

// Tally adds up runs one at a time, and holds none of them.
type Tally struct {
	Window    model.Span
	By        Grouping
	Now       time.Time
	SeenUntil func(*v1alpha1.MLRun) model.SeenUntil
	// Omissions are passed on to the report.
	Omissions []Omission

	rows  map[string]*Row
	total Row
}

// Add counts a run, and reports whether it has any time in the window.
func (t *Tally) Add(run *v1alpha1.MLRun) bool {
	measured := model.Measure(run, t.Window, t.Now, t.SeenUntil(run))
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
	for _, a := range measured.Attempts {
		if a.Held.Run+a.Unknown.Run == 0 {
			continue
		}
		all := model.Devices{}
		all.Add(a.Held.Devices, 1)
		all.Add(a.Unknown.Devices, 1)
		for key, devices := range t.groups(run, all, clusterOf(run, a.Attempt)) {
			row(key).add(a, devices)
		}
		t.total.add(a, all.Sorted())
	}
	if measured.QueueHours > 0 {
		for key := range t.groups(run, model.DevicesOf(model.Given(&run.Status, run.Status.Canonical())), keyNone) {
			row(key).QueueHours += measured.QueueHours
		}
		t.total.QueueHours += measured.QueueHours
	}
	if len(counted) > 0 {
		t.total.Runs++
	}
	return len(counted) > 0
}

// groups returns the groups that an attempt belongs to, with its devices in each.
func (t *Tally) groups(run *v1alpha1.MLRun, devices model.Devices, cluster string) map[string][]model.Device {
	key := ""
	switch t.By {
	case ByAccelerator:
		byName := map[string][]model.Device{}
		for _, device := range devices.Sorted() {
			byName[device.Name] = append(byName[device.Name], device)
		}
		if len(byName) > 0 {
			return byName
		}
	case ByKind:
		key = run.Spec.Source.Kind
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
	return map[string][]model.Device{cmp.Or(key, keyNone): devices.Sorted()}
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
	model.Span `json:",inline"`
	By         Grouping `json:"by"`
	Rows       []Row    `json:"rows"`
	Total      Row      `json:"total"`
	// Complete is false if there are Omissions.
	Complete  bool       `json:"complete"`
	Omissions []Omission `json:"omissions"`
}

// Omission is something that a report's figures leave out, or may.
type Omission struct {
	// Reason is an UnwatchedReason, with the kind, or else one of the constants.
	Reason   string `json:"reason"`
	Kind     string `json:"kind,omitempty"`
	OnWorker bool   `json:"onWorker,omitempty"`
	Message  string `json:"message"`
}

// The reasons of omissions that are about no one kind.
const (
	// OmissionNoHub means that no hub is known to have been at work up to the window's end.
	OmissionNoHub = "NoHub"
	// OmissionRetention means that the window begins before the oldest runs that a hub keeps by default.
	OmissionRetention = "Retention"
)

// Report returns the groups, those with the most accelerator-hours first.
func (t *Tally) Report() Report {
	report := Report{Span: t.Window, By: t.By, Rows: []Row{}, Total: t.total, Complete: len(t.Omissions) == 0, Omissions: append([]Omission{}, t.Omissions...)}
	report.Total.Key = keyTotal
	for row := range maps.Values(t.rows) {
		report.Rows = append(report.Rows, *row)
	}
	slices.SortFunc(report.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.AcceleratorHours, a.AcceleratorHours), cmp.Compare(b.SliceHours, a.SliceHours), cmp.Compare(a.Key, b.Key))
	})
	return report
}
