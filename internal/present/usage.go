package present

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/internal/usage"
)

// figure is one column of a usage report.
type figure struct {
	// heading is the column's title in the table, and name is its title in CSV.
	heading, name string
	text          func(row usage.Row, decimals int) string
	// optional is true if the table leaves the column out when its total is empty or zero.
	optional bool
}

func number(heading, name string, of func(usage.Row) float64) figure {
	return figure{heading: heading, name: name, text: func(row usage.Row, decimals int) string { return strconv.FormatFloat(of(row), 'f', decimals, 64) }}
}

func optional(f figure) figure {
	f.optional = true
	return f
}

func wait(heading, name string, of func(*usage.QueueWait) float64) figure {
	return figure{heading: heading, name: name, text: func(row usage.Row, decimals int) string {
		switch {
		case row.QueueWait == nil:
			return ""
		case decimals == tableDecimals:
			return (time.Duration(of(row.QueueWait)) * time.Second).String()
		}
		return strconv.FormatFloat(of(row.QueueWait), 'f', -1, 64)
	}}
}

func cost(heading, name string, text func(*usage.Cost, int) string) figure {
	return figure{heading, name, func(row usage.Row, decimals int) string {
		if row.Cost == nil {
			return ""
		}
		return text(row.Cost, decimals)
	}, true}
}

const tableDecimals, csvDecimals = 2, 4

// leastShown is the least figure that two decimals do not round to zero.
const leastShown = 0.005

// decimalsFor gives a table of less than an hour more decimals, since its rows would otherwise read as zero.
func decimalsFor(mostHours float64) int {
	if mostHours < 1 {
		return csvDecimals
	}
	return tableDecimals
}

// hourFigures are in the order of CSV's columns.
func hourFigures() []figure {
	return []figure{
		{heading: "RUNS", name: "runs", text: func(r usage.Row, _ int) string { return strconv.Itoa(r.Runs) }},
		number("ACCELERATOR-HOURS", "accelerator_hours", func(r usage.Row) float64 { return r.AcceleratorHours }),
		number("ACC-LOST", "lost_accelerator_hours", func(r usage.Row) float64 { return r.LostAcceleratorHours }),
		number("ACC-UNKNOWN", "unknown_accelerator_hours", func(r usage.Row) float64 { return r.UnknownAcceleratorHours }),
		number("RUN-HOURS", "run_hours", func(r usage.Row) float64 { return r.RunHours }),
		number("RUN-LOST", "lost_run_hours", func(r usage.Row) float64 { return r.LostRunHours }),
		number("RUN-UNKNOWN", "unknown_run_hours", func(r usage.Row) float64 { return r.UnknownRunHours }),
		number("QUEUE-HOURS", "queue_hours", func(r usage.Row) float64 { return r.QueueHours }),
		optional(number("SLICE-HOURS", "slice_hours", func(r usage.Row) float64 { return r.SliceHours })),
		optional(number("SLICE-LOST", "lost_slice_hours", func(r usage.Row) float64 { return r.LostSliceHours })),
		optional(number("SLICE-UNKNOWN", "unknown_slice_hours", func(r usage.Row) float64 { return r.UnknownSliceHours })),
		{"UNKNOWN-RESOURCE-HOURS", "unknown_resource_hours", func(r usage.Row, decimals int) string {
			return pairs(r.UnknownResources, func(sum usage.ResourceHours) string {
				if sum.UnknownHours > 0 {
					return fmt.Sprintf("%.*f..%.*f", decimals, sum.Hours, decimals, sum.Hours+sum.UnknownHours)
				}
				return fmt.Sprintf("%.*f", decimals, sum.Hours)
			})
		}, true},
		number("CPU-HOURS", "cpu_hours", func(r usage.Row) float64 { return r.CPUHours }),
		optional(number("CPU-UNKNOWN", "unknown_cpu_hours", func(r usage.Row) float64 { return r.UnknownCPUHours })),
		wait("WAIT-MEDIAN", "queue_wait_median_seconds", func(w *usage.QueueWait) float64 { return w.MedianSeconds }),
		wait("WAIT-P95", "queue_wait_p95_seconds", func(w *usage.QueueWait) float64 { return w.P95Seconds }),
		cost("COST", "cost", func(c *usage.Cost, decimals int) string { return fmt.Sprintf("%.*f", decimals, c.Amount) }),
		cost("COST-UNKNOWN", "unknown_cost", func(c *usage.Cost, decimals int) string { return fmt.Sprintf("%.*f", decimals, c.Unknown) }),
		cost("UNPRICED-HOURS", "unpriced_hours", func(c *usage.Cost, decimals int) string {
			return pairs(c.Unpriced, func(hours float64) string { return fmt.Sprintf("%.*f", decimals, hours) })
		}),
	}
}

// goodputFigures end a row of CSV. A new column goes last, so that the others keep their places.
func goodputFigures() []figure {
	return []figure{
		{heading: "GOODPUT", name: "goodput", text: func(r usage.Row, decimals int) string {
			switch {
			case r.Goodput == nil:
				return ""
			case decimals == tableDecimals:
				return Percent(*r.Goodput)
			}
			return strconv.FormatFloat(*r.Goodput, 'f', decimals, 64)
		}},
		{heading: "INTERRUPTIONS", name: "interruptions", text: func(r usage.Row, _ int) string { return strconv.Itoa(r.Interruptions) }},
		optional(number("ACC-INTERRUPTED", "interrupted_accelerator_hours", func(r usage.Row) float64 { return r.InterruptedAcceleratorHours })),
		optional(number("RUN-INTERRUPTED", "interrupted_run_hours", func(r usage.Row) float64 { return r.InterruptedRunHours })),
		optional(number("ACC-REDONE-ESTIMATE", "estimated_redone_accelerator_hours", func(r usage.Row) float64 { return r.EstimatedRedoneAcceleratorHours })),
		optional(number("RUN-REDONE-ESTIMATE", "estimated_redone_run_hours", func(r usage.Row) float64 { return r.EstimatedRedoneRunHours })),
	}
}

func pairs[T any](byName map[string]T, text func(T) string) string {
	var all []string
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, name+"="+text(byName[name]))
	}
	return strings.Join(all, " ")
}

func cells(row usage.Row, keys int, columns []figure, decimals int) []string {
	texts := make([]string, keys) // The total's row has only one key, so its other key cells stay empty.
	copy(texts, row.Keys)
	for _, column := range columns {
		texts = append(texts, column.text(row, decimals))
	}
	return texts
}

// UsageTable prints the main figures of a report, which fit a terminal.
func UsageTable(to io.Writer, r usage.Report, zone *time.Location) error {
	shown, notes := []string{"runs", "accelerator_hours", "lost_accelerator_hours", "goodput"}, "\nACC-"+lostNote+"\n"+goodputNote+"\n"
	if slices.Contains(r.By, usage.ByCause) { // The hours of a cause are all interrupted ones, so it has no goodput.
		shown, notes = []string{"runs", "accelerator_hours", "interruptions"}, "\n"+causeNote(r)
		if r.Total.EstimatedRedoneAcceleratorHours > 0 {
			shown, notes = append(shown, "estimated_redone_accelerator_hours"), notes+"ACC-"+redoneNote
		}
	}
	if r.Total.UnknownAcceleratorHours >= leastShown {
		shown, notes = append(shown, "unknown_accelerator_hours"), notes+"ACC-UNKNOWN is the most that may have to be added.\n"
	}
	notes += otherResourcesNote(r) + currencyNote(r)
	if cost := r.Total.Cost; cost != nil {
		if shown = append(shown, "cost"); len(cost.Unpriced) > 0 {
			notes += "COST leaves out " + Plain(strings.Join(slices.Sorted(maps.Keys(cost.Unpriced)), ", ")) + ", which the hub's price list lacks.\n"
		}
	}
	columns := slices.DeleteFunc(append(hourFigures(), goodputFigures()...), func(f figure) bool { return !slices.Contains(shown, f.name) })
	return printUsage(to, r, zone, columns, notes+"-o wide adds run-hours, CPU-hours, waits and interruptions.\n")
}

// WideUsageTable prints all the figures of a report for a person.
func WideUsageTable(to io.Writer, r usage.Report, zone *time.Location) error {
	const exact = 12
	columns := slices.DeleteFunc(append(hourFigures(), goodputFigures()...), func(f figure) bool {
		text := f.text(r.Total, exact)
		return f.optional && (text == "" || strings.Trim(text, "0.") == "" && f.name != "cost")
	})
	notes := "\n" + lostNote + " UNKNOWN is the most that may have to be added.\n" + goodputNote
	if r.Total.InterruptedRunHours > 0 {
		notes += " INTERRUPTED is the time spent on getting all pods ready again."
	}
	if notes += "\n" + causeNote(r); r.Total.EstimatedRedoneRunHours > 0 {
		notes += redoneNote
	}
	if notes += otherResourcesNote(r) + currencyNote(r); r.Total.Cost != nil && len(r.Total.Cost.Unpriced) > 0 {
		notes += "COST leaves out the models under UNPRICED-HOURS, which the hub's price list lacks.\n"
	}
	return printUsage(to, r, zone, columns, notes)
}

func printUsage(to io.Writer, r usage.Report, zone *time.Location, columns []figure, notes string) error {
	fmt.Fprintf(to, "From %s up to, and not including, %s\n\n", r.From.In(zone).Format(time.RFC3339), r.To.In(zone).Format(time.RFC3339))
	header := strings.Split(strings.ToUpper(r.By.String()), ",")
	decimals := decimalsFor(max(r.Total.AcceleratorHours, r.Total.SliceHours, r.Total.RunHours))
	for i, column := range columns {
		if strings.HasSuffix(column.name, "_hours") {
			columns[i].text = func(row usage.Row, _ int) string { return column.text(row, decimals) }
		}
		header = append(header, column.heading)
	}
	table := NewTable(to, header...)
	for _, row := range append(slices.Clip(r.Rows), r.Total) {
		table.Row(cells(row, len(r.By), columns, tableDecimals)...)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := io.WriteString(to, notes+Incomplete(r.Completeness))
	return err
}

const (
	lostNote    = "LOST is the part spent in attempts that did not give the run its result. It is billed too."
	goodputNote = "GOODPUT is the share of the hours in which all pods were ready. Without accelerators, it is of the time run."
	redoneNote  = "REDONE-ESTIMATE is running time that had to be repeated. It covers only the jobs that state their checkpoint interval.\n"
)

func causeNote(r usage.Report) string {
	if !slices.Contains(r.By, usage.ByCause) {
		return ""
	}
	return "A cause has the hours that runs held from its interruptions until they were ready again.\n" +
		"First starts and running time, even in an attempt that was then lost, are under " + usage.None + ".\n"
}

func otherResourcesNote(r usage.Report) string {
	if r.Total.SliceHours+r.Total.UnknownSliceHours == 0 && len(r.Total.UnknownResources) == 0 {
		return ""
	}
	return "Slices of accelerators, and resources that runhub does not know, are no part of ACCELERATOR-HOURS.\n"
}

func currencyNote(r usage.Report) string {
	if r.Total.Cost == nil || r.Currency == "" {
		return ""
	}
	return "COST is in " + Plain(r.Currency) + ".\n"
}

// Incomplete returns a line for each omission.
func Incomplete(c usage.Completeness) (lines string) {
	for _, omission := range c.Omissions {
		lines += "Incomplete: " + Plain(omission.Message) + "\n"
	}
	return lines
}

// UsageCSV prints a header and the groups. It has no total, which would double a column's sum.
func UsageCSV(to io.Writer, r usage.Report) error {
	names := func(columns []figure) (all []string) {
		for _, column := range columns {
			all = append(all, column.name)
		}
		return all
	}
	out := NewCSV(to, slices.Concat(strings.Split(r.By.String(), ","), names(hourFigures()), []string{"currency"}), r.Completeness, names(goodputFigures())...)
	for _, row := range r.Rows {
		out.Row(append(cells(row, len(r.By), hourFigures(), csvDecimals), r.Currency), cells(row, 0, goodputFigures(), csvDecimals)...)
	}
	return out.Close()
}
