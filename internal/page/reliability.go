package page

import (
	"cmp"
	"io"
	"slices"
	"sync"

	"k8s.io/utils/ptr"

	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/present"
	"runhub.dev/runhub/internal/usage"
)

type reliabilityView struct {
	frame
	Period  usage.Key
	Total   usage.Row
	Chart   columns
	Periods []figureRow
	// Causes have the hours that each cost, which are in Unit.
	Causes []causeRow
	Unit   string
	Nodes  usage.NodeReport
	// NoNodes says why the nodes are not shown.
	NoNodes string
}

type causeRow struct {
	figureRow
	Redone float64
	Width  percent
}

func (v visit) reliability() {
	view := reliabilityView{frame: v.newFrame("Reliability", "reliability")}
	view.Refresh = slow
	r, err := view.report()
	var (
		reports  []usage.Report
		nodesErr error
		asking   sync.WaitGroup
	)
	if err == nil {
		asking.Go(func() {
			view.Nodes, nodesErr = api.Get[usage.NodeReport](v.Context(), v.source, api.NodesPath, api.Filter{Window: r.filter.Window}.Values())
		})
		reports, err = v.reports(r, usage.Grouping{r.period}, usage.Grouping{usage.ByCause})
		asking.Wait()
	}
	switch table := view.State.Get("csv"); {
	case err != nil:
	case table == "periods", table == "causes":
		v.download(table, func(to io.Writer) error { return present.UsageCSV(to, reports[map[string]int{"causes": 1}[table]]) })
		return
	case table == "nodes" && nodesErr == nil:
		v.download(table, func(to io.Writer) error { return present.NodesCSV(to, view.Nodes) })
		return
	default:
		view.takePeriods(r, reports[0])
		view.takeCauses(r, reports[1])
	}
	if view.Nodes.Items = view.Nodes.Items[:min(len(view.Nodes.Items), maxTableRows)]; nodesErr != nil {
		view.NoNodes = nodesErr.Error()
	}
	view.noteGaps(view.Nodes.Completeness)
	status := view.explain(err)
	render(v.w, status, v.views.reliability, view)
}

func (v *reliabilityView) takePeriods(r report, overTime usage.Report) {
	v.Period, v.Total = r.period, overTime.Total
	v.noteGaps(overTime.Completeness)
	data := make([][]datum, len(r.periods))
	for _, row := range overTime.Rows {
		if at := slices.IndexFunc(r.periods, func(p period) bool { return p.name == row.Key }); at >= 0 {
			link := v.runsOf(r.periods[at].Span, "", "")
			data[at], v.Periods = []datum{{0, ptr.Deref(row.Goodput, 0), link}}, append(v.Periods, figureRow{Row: row, Link: link})
		}
	}
	v.Chart = newColumns("Goodput by "+string(r.period), r.periods, []string{"goodput"}, data, present.Percent, func(float64) float64 { return 1 })
}

func (v *reliabilityView) takeCauses(r report, byCause usage.Report) {
	v.Unit = "Accelerator-hours"
	hours := func(row usage.Row) (float64, float64) {
		return row.InterruptedAcceleratorHours, row.EstimatedRedoneAcceleratorHours
	}
	if byCause.Total.AcceleratorHours == 0 {
		v.Unit, hours = "Run-hours", func(row usage.Row) (float64, float64) { return row.InterruptedRunHours, row.EstimatedRedoneRunHours }
	}
	for _, row := range byCause.Rows {
		if lost, redone := hours(row); row.Key != usage.None {
			v.Causes = append(v.Causes, causeRow{figureRow: figureRow{Row: row, Value: lost, Link: v.runsOf(r.filter.Window, usage.ByCause, row.Key)}, Redone: redone})
		}
	}
	slices.SortStableFunc(v.Causes, func(a, b causeRow) int { return cmp.Or(cmp.Compare(b.Value, a.Value), b.Interruptions-a.Interruptions) })
	for i := range v.Causes {
		if most := v.Causes[0].Value; most > 0 {
			v.Causes[i].Width = percent(100 * v.Causes[i].Value / most)
		}
	}
}
