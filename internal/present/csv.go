package present

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"runhub.dev/runhub/internal/usage"
)

// CSVWriter says in each row whether the answer is complete, and the reasons if it is not. A file
// that is passed on then still says so.
type CSVWriter struct {
	out              *csv.Writer
	width, lastWidth int
	verdict          []string
	untold           bool
}

// NewCSV writes the header row: the columns in header, then the two columns about completeness, then the columns in last.
func NewCSV(to io.Writer, header []string, c usage.Completeness, last ...string) *CSVWriter {
	var reasons []string
	for _, omission := range c.Omissions {
		reasons = append(reasons, strings.TrimSuffix(omission.Reason+":"+omission.Kind, ":"))
	}
	w := &CSVWriter{out: csv.NewWriter(to), width: len(header), lastWidth: len(last), verdict: []string{"complete", "omissions"}}
	w.Row(header, last...)
	w.verdict, w.untold = []string{strconv.FormatBool(c.Complete), strings.Join(reasons, " ")}, !c.Complete
	return w
}

// Row adds a row, with the cells in last after the columns about completeness. Close returns any error.
func (w *CSVWriter) Row(cells []string, last ...string) {
	cells = slices.Concat(cells, w.verdict, last)
	for i := range cells {
		cells[i] = Cell(cells[i])
	}
	_ = w.out.Write(cells)
	w.untold = false
}

// Close flushes the output. If an incomplete answer had no rows, it first adds an empty row that says that it is incomplete.
func (w *CSVWriter) Close() error {
	if w.untold {
		w.Row(make([]string, w.width), make([]string, w.lastWidth)...)
	}
	w.out.Flush()
	return w.out.Error()
}
