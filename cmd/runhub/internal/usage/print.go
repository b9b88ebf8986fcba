package usage

import (
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/present"
)

// wholeColumns is how many of a row's cells are not about slices or unknown resources.
const wholeColumns = 9

func (r Row) cells(decimals int) []string {
	cells := []string{r.Key, strconv.Itoa(r.Runs)}
	for _, hours := range []float64{
		r.AcceleratorHours, r.LostAcceleratorHours, r.UnknownAcceleratorHours, r.RunHours, r.LostRunHours, r.UnknownRunHours, r.QueueHours,
		r.SliceHours, r.LostSliceHours, r.UnknownSliceHours,
	} {
		cells = append(cells, strconv.FormatFloat(hours, 'f', decimals, 64))
	}
	var resources []string
	for _, name := range slices.Sorted(maps.Keys(r.UnknownResources)) {
		sum := r.UnknownResources[name]
		text := fmt.Sprintf("%s=%.*f", name, decimals, sum.Hours)
		if sum.UnknownHours > 0 {
			text += fmt.Sprintf("..%.*f", decimals, sum.Hours+sum.UnknownHours)
		}
		resources = append(resources, text)
	}
	return append(cells, strings.Join(resources, " "))
}

// PrintTable prints the report for a person. It has columns for slices and unknown resources only if there are any.
func (r Report) PrintTable(to io.Writer) error {
	fmt.Fprintf(to, "From %s up to, and not including, %s\n\n", r.From.UTC().Format(time.RFC3339), r.To.UTC().Format(time.RFC3339))
	header := []string{
		strings.ToUpper(string(r.By)), "RUNS", "ACCELERATOR-HOURS", "LOST", "UNKNOWN", "RUN-HOURS", "LOST", "UNKNOWN", "QUEUE-HOURS",
		"SLICE-HOURS", "LOST", "UNKNOWN", "UNKNOWN-RESOURCE-HOURS",
	}
	notes := "\nLOST is the part spent in attempts that did not count. UNKNOWN is the most that may have to be added.\n"
	if r.Total.SliceHours+r.Total.UnknownSliceHours > 0 || len(r.Total.UnknownResources) > 0 {
		notes += "Slices of accelerators, and resources that runhub does not know, are no part of ACCELERATOR-HOURS.\n"
	} else {
		header = header[:wholeColumns]
	}
	table := present.NewTable(to, header...)
	for _, row := range append(slices.Clip(r.Rows), r.Total) {
		table.Row(row.cells(2)[:len(header)]...)
	}
	if err := table.Flush(); err != nil {
		return err
	}
	lines := []string{notes}
	for _, omission := range r.Omissions {
		lines = append(lines, "Incomplete: "+present.Plain(omission.Message)+"\n")
	}
	_, err := io.WriteString(to, strings.Join(lines, ""))
	return err
}

// PrintCSV prints a header and the groups. It has no total, which would double a column's sum.
func (r Report) PrintCSV(to io.Writer) error {
	records := [][]string{{
		string(r.By), "runs", "accelerator_hours", "lost_accelerator_hours", "unknown_accelerator_hours", "run_hours", "lost_run_hours", "unknown_run_hours", "queue_hours",
		"slice_hours", "lost_slice_hours", "unknown_slice_hours", "unknown_resource_hours",
	}}
	for _, row := range r.Rows {
		cells := row.cells(4)
		for i := range cells {
			cells[i] = present.Cell(cells[i])
		}
		records = append(records, cells)
	}
	return csv.NewWriter(to).WriteAll(records)
}
