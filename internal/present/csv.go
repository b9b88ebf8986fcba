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

// NewCSV writes the header, whose last columns follow those on completeness.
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

// Row adds one. Close returns any error.
func (w *CSVWriter) Row(cells []string, last ...string) {
	cells = slices.Concat(cells, w.verdict, last)
	for i := range cells {
		cells[i] = Cell(cells[i])
	}
	_ = w.out.Write(cells)
	w.untold = false
}

// Close adds an empty row if there was none to say that the answer is incomplete.
func (w *CSVWriter) Close() error {
	if w.untold {
		w.Row(make([]string, w.width), make([]string, w.lastWidth)...)
	}
	w.out.Flush()
	return w.out.Error()
}
