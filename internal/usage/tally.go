package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kueue/pkg/controller/constants"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// Values that no namespace, queue, cluster or label can have.
const (
	None    = "(none)"
	Unknown = "(unknown)"
	manager = "(manager)"
	live    = "(live)"
	total   = "(total)"
)

// Tally adds up runs one at a time, and holds none of them.
type Tally struct {
	Window model.Span
	By     Grouping
	Zone   *time.Location
	// Labels, if set, selects the time in which a run had such labels.
	Labels    labels.Selector
	Prices    Prices
	Now       time.Time
	SeenUntil func(*v1alpha1.MLRun) model.SeenUntil

	groups map[string]*group
	total  *group
	// added counts the calls of Add, and sizeless the runs of which nothing tells what they held.
	added, sizeless int
}

type group struct {
	Row
	waits   []float64
	goodput model.Goodput
	// lastRun is the number of the last run that was counted in it.
	lastRun int
}

// piece is a part of a run's time in which it has one payer, and lies in one period.
type piece struct {
	model.Span
	run    *v1alpha1.MLRun
	labels labels.Set
}

// Add counts a run, and reports whether it has any time in the window.
func (t *Tally) Add(run *v1alpha1.MLRun) bool {
	if t.added++; t.total == nil {
		t.groups, t.total = map[string]*group{}, t.newGroup(total)
	}
	seenUntil, extent := t.SeenUntil(run), model.Extent(run)
	whole := model.Between(t.Window.From, t.Window.To).Within(model.Between(extent.From, t.Now)).Within(model.Spans{extent})
	for _, span := range whole.SplitAt(t.cuts(run, whole)) {
		p := piece{span, run, labels.Merge(run.Labels, model.LabelsAt(&run.Status, span.From))}
		if t.Labels == nil || t.Labels.Matches(p.labels) {
			t.addPiece(p, seenUntil)
		}
	}
	counted := t.total.lastRun == t.added
	if counted && run.FromReport() && run.Status.PodSets == nil {
		t.sizeless++
	}
	return counted
}

// cuts returns the times at which a run may pass from one group to another.
func (t *Tally) cuts(run *v1alpha1.MLRun, within model.Spans) (cuts []time.Time) {
	for _, change := range run.Status.LabelChanges {
		cuts = append(cuts, change.At.Time)
	}
	for _, key := range t.By {
		if key.isPeriod() && within != nil {
			for _, next := key.period(within[0].From.In(t.Zone)); next.Before(within[0].To); _, next = key.period(next) {
				cuts = append(cuts, next)
			}
		}
	}
	slices.SortFunc(cuts, time.Time.Compare)
	return cuts
}

func (t *Tally) addPiece(p piece, seenUntil model.SeenUntil) {
	measured := model.Measure(p.run, p.Span, t.Now, seenUntil)
	parts := measured.Attempts
	if by := (model.Division{Flavor: slices.Contains(t.By, ByFlavor), Cause: slices.Contains(t.By, ByCause)}); by != (model.Division{}) {
		parts = model.MeasureBy(by, p.run, p.Span, t.Now, seenUntil).Attempts
	}
	wait, first := firstWait(p)
	var waited []*group
	count := func(g *group, a model.AttemptUsage, devices []model.Device) {
		g.goodput.Add(a, devices)
		if g.add(a, devices, t.Prices); first != nil && a.Attempt == first && a.Cause == "" && !slices.Contains(waited, g) {
			g.waits, waited = append(g.waits, wait.Seconds()), append(waited, g)
		}
	}
	for _, a := range measured.Attempts {
		if a.Held.Run+a.Unknown.Run > 0 || a.Interruptions > 0 {
			count(t.touch(t.total), a, devicesOf(p.run, a))
		}
	}
	for _, a := range parts {
		if a.Held.Run+a.Unknown.Run == 0 && a.Interruptions == 0 {
			continue
		}
		for _, devices := range t.divide(devicesOf(p.run, a)) {
			count(t.groupOf(p, clusterOf(p.run, a.Attempt), model.Part{Flavor: cmp.Or(a.Flavor, Unknown), Cause: a.Cause}, devices), a, devices)
			a.Held.CPU, a.Unknown.CPU, a.Interruptions = 0, 0, 0 // They go with the first model, so that the rows add up.
		}
	}
	if measured.QueueHours > 0 {
		for _, devices := range t.divide(model.DevicesOf(model.Given(&p.run.Status, p.run.Status.Canonical())).Sorted()) {
			t.groupOf(p, None, model.Part{Flavor: None}, devices).QueueHours += measured.QueueHours
		}
		t.touch(t.total).QueueHours += measured.QueueHours
	}
}

// firstWait returns how long a run waited for its first attempt, if that is known and started in the piece.
func firstWait(p piece) (time.Duration, *v1alpha1.Attempt) {
	if p.run.FromReport() || len(p.run.Status.Attempts) == 0 {
		return 0, nil
	}
	first := &p.run.Status.Attempts[0]
	if first.StartedAt == nil || first.StartedAt.Time.Before(p.From) || !first.StartedAt.Time.Before(p.To) {
		return 0, nil
	}
	return max(0, first.StartedAt.Sub(p.run.Spec.Source.CreatedAt.Time)), first
}

func devicesOf(run *v1alpha1.MLRun, a model.AttemptUsage) []model.Device {
	all := model.Devices{}
	if a.Held.Run+a.Unknown.Run == 0 { // It has only interruptions.
		all = model.DevicesOf(model.Given(&run.Status, a.Attempt))
	}
	all.Add(a.Redone.Devices, 1)
	all.Add(a.Held.Devices, 1)
	all.Add(a.Unknown.Devices, 1)
	return all.Sorted()
}

// divide returns the devices of each group that an attempt belongs to.
func (t *Tally) divide(devices []model.Device) (groups [][]model.Device) {
	if len(devices) == 0 || !slices.Contains(t.By, ByAccelerator) {
		return [][]model.Device{devices}
	}
	for _, device := range devices {
		if i := slices.IndexFunc(groups, func(g []model.Device) bool { return g[0].Name == device.Name }); i >= 0 {
			groups[i] = append(groups[i], device)
		} else {
			groups = append(groups, []model.Device{device})
		}
	}
	return groups
}

func (t *Tally) groupOf(p piece, cluster string, part model.Part, devices []model.Device) *group {
	values := make([]string, len(t.By))
	for i, key := range t.By {
		switch {
		case key == ByCluster:
			values[i] = cluster
		case key == ByFlavor:
			values[i] = part.Flavor
		case key == ByCause:
			values[i] = cmp.Or(string(part.Cause), None)
		case key == ByAccelerator && len(devices) > 0:
			values[i] = devices[0].Name
		case key.isPeriod():
			values[i], _ = key.period(p.From.In(t.Zone))
		default:
			values[i] = cmp.Or(p.valueOf(key), None)
		}
	}
	id := strings.Join(values, "\x00") // A user's name can have a comma.
	if t.groups[id] == nil {
		t.groups[id] = t.newGroup(values...)
	}
	return t.touch(t.groups[id])
}

// touch counts the present run in a group, once.
func (t *Tally) touch(g *group) *group {
	if g.lastRun != t.added {
		g.lastRun, g.Runs = t.added, g.Runs+1
	}
	return g
}

func (t *Tally) newGroup(values ...string) *group {
	g := &group{Row: Row{Key: strings.Join(values, ","), Keys: values}}
	if !t.Prices.Empty() {
		g.Cost = &Cost{}
	}
	return g
}

func (p piece) valueOf(key Key) string {
	switch status := &p.run.Status; key {
	case ByNamespace:
		return p.run.Namespace
	case ByUser:
		return cmp.Or(status.User, Unknown)
	case ByKind:
		return p.run.Spec.Source.Kind
	case ByOutcome:
		return outcomeOf(status)
	case ByQueue:
		if queue := cmp.Or(p.labels[constants.QueueLabel], status.Queue); queue != "" {
			return p.run.Namespace + "/" + queue // A LocalQueue is namespaced.
		}
	default:
		if name, isLabel := key.label(); isLabel {
			return p.labels[name]
		}
	}
	return ""
}

func outcomeOf(status *v1alpha1.MLRunStatus) string {
	switch {
	case !status.Phase.Final():
		return live
	case !status.OutcomeKnown():
		return Unknown
	}
	return string(status.Phase)
}

func clusterOf(run *v1alpha1.MLRun, attempt *v1alpha1.Attempt) string {
	switch {
	case run.Spec.Local:
		return manager
	case attempt == nil:
		return Unknown
	}
	return cmp.Or(attempt.Cluster, Unknown)
}

// Rows returns how many the report has so far.
func (t *Tally) Rows() int { return len(t.groups) }

// Report returns the groups by period, if that is among the keys, and then those with the most accelerator-hours first.
func (t *Tally) Report(omissions ...Omission) Report {
	if t.sizeless > 0 {
		omissions = append(slices.Clip(omissions), Omission{Reason: OmissionUnknownSize, Message: fmt.Sprintf(
			"The accelerators and CPUs of %d of the runs are missing: only a spoke of the first release saw them. Upgrade the spokes.", t.sizeless)})
	}
	row := func(g *group) Row {
		g.QueueWait, g.Goodput = summarize(g.waits), g.goodput.Ratio()
		return g.Row
	}
	report := Report{
		Span: t.Window, By: t.By, TimeZone: t.Zone.String(), Currency: t.Prices.Currency,
		Rows: []Row{}, Total: row(cmp.Or(t.total, t.newGroup(total))), Completeness: Lacking(omissions...),
	}
	for _, g := range t.groups {
		report.Rows = append(report.Rows, row(g))
	}
	period := slices.IndexFunc(t.By, Key.isPeriod)
	slices.SortFunc(report.Rows, func(a, b Row) int {
		if period >= 0 && a.Keys[period] != b.Keys[period] {
			return cmp.Compare(a.Keys[period], b.Keys[period])
		}
		return cmp.Or(cmp.Compare(b.AcceleratorHours, a.AcceleratorHours), cmp.Compare(b.SliceHours, a.SliceHours), slices.Compare(a.Keys, b.Keys))
	})
	return report
}
