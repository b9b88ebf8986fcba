package usage

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/present"
)

func (r Row) cells(decimals int) []string {
	cells := []string{r.Key, strconv.Itoa(r.Runs)}
	for _, hours := range []float64{r.AcceleratorHours, r.LostAcceleratorHours, r.UnknownAcceleratorHours, r.RunHours, r.LostRunHours, r.UnknownRunHours, r.QueueHours} {
		cells = append(cells, strconv.FormatFloat(hours, 'f', decimals, 64))
	}
	return cells
}

// PrintTable prints the report for a person.
func (r Report) PrintTable(to io.Writer) error {
	fmt.Fprintf(to, "From %s up to, and not including, %s\n\n", r.From.UTC().Format(time.RFC3339), r.To.UTC().Format(time.RFC3339))
	table := present.NewTable(to, strings.ToUpper(string(r.By)), "RUNS", "ACCELERATOR-HOURS", "LOST", "UNKNOWN", "RUN-HOURS", "LOST", "UNKNOWN", "QUEUE-HOURS")
	for _, row := range r.Rows {
		table.Row(row.cells(2)...)
	}
	table.Row(r.Total.cells(2)...)
	if err := table.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(to, "\nLOST is the part spent in attempts that did not count. UNKNOWN is the most that may have to be added.")
	return err
}

// PrintCSV prints a header and the groups. It has no total, which would double a column's sum.
func (r Report) PrintCSV(to io.Writer) error {
	records := [][]string{{
		string(r.By), "runs", "accelerator_hours", "lost_accelerator_hours", "unknown_accelerator_hours", "run_hours", "lost_run_hours", "unknown_run_hours", "queue_hours",
	}}
	for _, row := range r.Rows {
		row.Key = present.Cell(row.Key)
		records = append(records, row.cells(4))
	}
	return csv.NewWriter(to).WriteAll(records)
}
