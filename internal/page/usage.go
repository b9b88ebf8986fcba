package page

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

// maxTableRows is the most rows that a table shows. Its CSV download has all the rows.
const maxTableRows = 200

// measure is a figure that a chart can show.
type measure struct {
	Name, Title string
	of          func(usage.Row) float64
}

// measures returns the measures in order of preference. By default, a chart shows the first whose total is not zero.
func measures() []measure {
	return []measure{
		{"accelerator", "Accelerator-hours", func(r usage.Row) float64 { return r.AcceleratorHours }},
		{"slice", "Slice-hours", func(r usage.Row) float64 { return r.SliceHours }},
		{"run", "Run-hours", func(r usage.Row) float64 { return r.RunHours }},
		{"cpu", "CPU-hours", func(r usage.Row) float64 { return r.CPUHours }},
		{"queue", "Queue-hours", func(r usage.Row) float64 { return r.QueueHours }},
		{"cost", "Cost", func(r usage.Row) float64 { return ptr.Deref(r.Cost, usage.Cost{}).Amount }},
	}
}

func chooseMeasure(name string, total usage.Row) measure {
	all := measures()
	return all[max(0, slices.IndexFunc(all, func(m measure) bool { return m.Name == name || name == "" && m.of(total) > 0 }))]
}

// figureRow is a row of a report, with a link to its runs.
type figureRow struct {
	usage.Row
	// Value is in the chart's measure.
	Value float64
	// Series is its place in the chart's legend.
	Series int
	Link   string
}

type usageView struct {
	frame
	By       usage.Key
	Keys     []string
	Period   usage.Key
	Measure  measure
	Measures []measure
	Report   usage.Report
	Chart    columns
	// Rows are grouped by the chosen key, and Details by both the period and the key. Each is cut to maxTableRows.
	Rows, Details []figureRow
	AllDetails    int
}

func (v visit) usage() {
	view := usageView{frame: v.newFrame("Usage", "usage"), Measures: measures()}
	view.Refresh, view.By = slow, usage.ByNamespace
	if len(view.TeamLabels) > 0 {
		view.By = usage.Key("label:" + view.TeamLabels[0])
	} else if view.Namespace != "" {
		view.By = usage.ByUser
	}
	r, err := view.report()
	if asked := view.State.Get("by"); err == nil && asked != "" {
		var by usage.Grouping
		if by, err = usage.ParseGrouping(asked); err != nil || len(by) > 1 || by[0].IsPeriod() {
			err = badRequest(cmp.Or(err, errors.New("stack by one key that is no period, such as user or label:team")))
		} else {
			view.By = by[0]
		}
	}
	var reports []usage.Report
	if err == nil {
		reports, err = v.reports(r, usage.Grouping{view.By}, usage.Grouping{r.period, view.By})
	}
	if table := slices.Index([]string{"totals", "periods"}, view.State.Get("csv")); err == nil && table >= 0 {
		v.download("usage", func(to io.Writer) error { return present.UsageCSV(to, reports[table]) })
		return
	} else if err == nil {
		view.take(r, reports[0], reports[1])
	}
	view.offerKeys()
	status := view.explain(err)
	render(v.w, status, v.views.usage, view)
}

// reports fetches one usage report for each grouping, concurrently.
func (v visit) reports(r report, groupings ...usage.Grouping) ([]usage.Report, error) {
	reports := make([]usage.Report, len(groupings))
	group, ctx := errgroup.WithContext(v.Context())
	for i, by := range groupings {
		group.Go(func() (err error) {
			reports[i], err = v.source.Usage(ctx, r.filter, by, r.zone)
			return err
		})
	}
	return reports, group.Wait()
}

func (v *usageView) offerKeys() {
	for _, key := range slices.DeleteFunc(usage.Keys(), usage.Key.IsPeriod) {
		v.Keys = append(v.Keys, string(key))
	}
	labelled := sets.New("label:team", string(v.By)).Delete(v.Keys...)
	for _, label := range v.TeamLabels {
		labelled.Insert("label:" + label)
	}
	v.Keys = append(sets.List(labelled), v.Keys...)
}

func (v *usageView) take(r report, totals, overTime usage.Report) {
	v.Report, v.Period, v.Measure = totals, r.period, chooseMeasure(v.State.Get("measure"), totals.Total)
	v.noteGaps(totals.Completeness)
	slices.SortStableFunc(totals.Rows, func(a, b usage.Row) int { return cmp.Compare(v.Measure.of(b), v.Measure.of(a)) })
	var legend []string
	for i, row := range totals.Rows {
		if i < maxSeries && v.Measure.of(row) > 0 {
			legend = append(legend, row.Key)
		} else if v.Measure.of(row) > 0 {
			legend[maxSeries-1] = others
		}
		if i < maxTableRows {
			v.Rows = append(v.Rows, figureRow{row, v.Measure.of(row), min(i, maxSeries-1), v.runsOf(r.filter.Window, v.By, row.Key)})
		}
	}
	data := make([][]datum, len(r.periods))
	for _, row := range overTime.Rows {
		at := slices.IndexFunc(r.periods, func(p period) bool { return p.name == row.Keys[0] })
		if at < 0 {
			continue // The hub can name a period differently if its time zone database differs from this program's.
		}
		d := datum{slices.Index(legend, row.Keys[1]), v.Measure.of(row), v.runsOf(r.periods[at].Span, v.By, row.Keys[1])}
		if v.AllDetails++; v.AllDetails <= maxTableRows {
			v.Details = append(v.Details, figureRow{Row: row, Value: d.value, Link: d.link})
		}
		if d.series < 0 {
			d.series, d.link = len(legend)-1, v.runsOf(r.periods[at].Span, "", "")
		}
		if same := slices.IndexFunc(data[at], func(known datum) bool { return known.series == d.series }); same >= 0 {
			data[at][same].value += d.value
		} else if d.value > 0 {
			data[at] = append(data[at], d)
		}
	}
	for _, blocks := range data {
		slices.SortFunc(blocks, func(a, b datum) int { return a.series - b.series })
	}
	v.Chart = newColumns(fmt.Sprintf("%s by %s and %s", v.Measure.Title, r.period, v.By), r.periods, legend, data, amount, roundCeiling)
}
