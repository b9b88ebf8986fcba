package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"runhub.dev/runhub/internal/kinds"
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
	Labels labels.Selector
	// Kinds, if set, selects runs.
	Kinds  kinds.Names
	Prices Prices
	Now    time.Time

	groups map[string]*group
	total  *group
	// added counts the calls of Add, and sizeless the runs of which nothing tells what they held.
	added, sizeless int
	// values has the value of each key for the current entry, and id has those values joined. periods caches
	// the last period of each key.
	values  []string
	id      []byte
	periods []period
}

type group struct {
	Row
	waits   []float64
	goodput goodput
	// lastRun and lastWait are the values of Tally.added when the group last counted a run and a wait, so each is counted once.
	lastRun, lastWait int
}

type period struct {
	model.Span
	name string
}

// Add counts a run, and reports whether it has any time in the window.
func (t *Tally) Add(s *Sheet) bool { return t.AddBundle(&Bundle{Sheet: s, Runs: 1}) }

// AddBundle is like Add, for all the runs of a bundle.
func (t *Tally) AddBundle(b *Bundle) bool {
	s := b.Sheet
	if t.added++; t.total == nil {
		t.groups, t.total, t.values, t.periods = map[string]*group{}, t.newGroup(total), make([]string, len(t.By)), make([]period, len(t.By))
	}
	for _, payer := range s.Payers {
		if t.Kinds != nil && !t.Kinds.Has(s.Kind) || t.Labels != nil && !t.Labels.Matches(payer.Labels) {
			continue
		}
		end := model.Earlier(payer.To, model.Earlier(t.Window.To, t.Now))
		for from := model.Later(payer.From, t.Window.From); from.Before(end); {
			piece := t.enter(s, payer.Labels, model.Span{From: from, To: end})
			for entry, hours := range s.Within(piece) {
				t.addEntry(b, piece, entry, hours)
			}
			from = piece.To
		}
	}
	counted := t.total.lastRun == t.added
	if counted && s.Sizeless {
		t.sizeless += b.Runs
	}
	return counted
}

// Counted reports whether the last run that was added has time in the group of that value. It is for a tally by one key.
func (t *Tally) Counted(value string) bool {
	g := t.groups[value+"\x00"]
	return g != nil && g.lastRun == t.added
}

// enter sets t.values to the run's values at the start of a span, and returns the part of the span in which they stay the same.
func (t *Tally) enter(s *Sheet, payer labels.Set, span model.Span) model.Span {
	for i, key := range t.By {
		if !key.IsPeriod() {
			t.values[i] = cmp.Or(s.valueOf(key, payer), None)
			continue
		}
		known := &t.periods[i]
		if span.From.Before(known.From) || !span.From.Before(known.To) {
			known.name, known.To = key.Period(span.From.In(t.Zone))
			known.From = span.From
		}
		if t.values[i] = known.name; known.To.Before(span.To) {
			span.To = known.To
		}
	}
	return span
}

func (t *Tally) addEntry(b *Bundle, piece model.Span, entry *model.Entry, hours float64) {
	s := b.Sheet
	firstStart := entry.Attempt == 0 && !s.StartedAt.Before(piece.From) && s.StartedAt.Before(piece.To)
	count := func(g *group, p portion, hasWait bool) {
		if g.lastRun != t.added {
			g.lastRun, g.Runs = t.added, g.Runs+b.Runs
		}
		if g.add(p, t.Prices); hasWait && g.lastWait != t.added {
			if g.lastWait, g.waits = t.added, append(g.waits, b.Waits...); len(b.Waits) == 0 {
				g.waits = append(g.waits, s.wait())
			}
		}
	}
	whole := portion{Entry: entry, hours: hours, shares: entry.Shares, first: true}
	count(t.total, whole, firstStart)
	t.set(ByCluster, s.clusterOf(entry))
	firstStart = firstStart && (entry.Cause == "" || !slices.Contains(t.By, ByCause))
	t.set(ByCause, cmp.Or(string(entry.Cause), None))
	for p := range whole.divided(slices.Contains(t.By, ByFlavor), slices.Contains(t.By, ByAccelerator)) {
		if t.set(ByFlavor, cmp.Or(p.shares[0].Flavor, Unknown)); entry.Activity == model.Waiting {
			t.set(ByFlavor, None)
		}
		t.set(ByAccelerator, cmp.Or(p.model, None))
		count(t.currentGroup(), p, firstStart)
	}
}

func (t *Tally) set(key Key, value string) {
	if i := slices.Index(t.By, key); i >= 0 {
		t.values[i] = value
	}
}

func (t *Tally) currentGroup() *group {
	t.id = t.id[:0]
	for _, value := range t.values {
		t.id = append(append(t.id, value...), 0) // The separator is NUL, since a user's name can have a comma.
	}
	g := t.groups[string(t.id)]
	if g == nil {
		g = t.newGroup(slices.Clone(t.values)...)
		t.groups[string(t.id)] = g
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

// Rows returns how many rows the report has so far.
func (t *Tally) Rows() int { return len(t.groups) }

// Report returns the groups by period, if that is among the keys, and then those with the most accelerator-hours first.
func (t *Tally) Report(omissions ...Omission) Report {
	if t.sizeless > 0 {
		omissions = append(slices.Clip(omissions), Omission{Reason: OmissionUnknownSize, Message: fmt.Sprintf(
			"The accelerators and CPUs of %d of the runs are missing: only a spoke of the first release saw them. Upgrade the spokes.", t.sizeless)})
	}
	row := func(g *group) Row {
		g.QueueWait, g.Goodput = summarize(g.waits), g.goodput.ratio()
		return g.Row
	}
	report := Report{
		Span: t.Window, By: t.By, TimeZone: t.Zone.String(), Currency: t.Prices.Currency,
		Rows: []Row{}, Total: row(cmp.Or(t.total, t.newGroup(total))), Completeness: Lacking(omissions...),
	}
	for _, g := range t.groups {
		report.Rows = append(report.Rows, row(g))
	}
	period := slices.IndexFunc(t.By, Key.IsPeriod)
	slices.SortFunc(report.Rows, func(a, b Row) int {
		if period >= 0 && a.Keys[period] != b.Keys[period] {
			return cmp.Compare(a.Keys[period], b.Keys[period])
		}
		return cmp.Or(cmp.Compare(b.AcceleratorHours, a.AcceleratorHours), cmp.Compare(b.SliceHours, a.SliceHours), slices.Compare(a.Keys, b.Keys))
	})
	return report
}
