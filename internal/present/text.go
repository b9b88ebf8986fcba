// Package present words runs and clusters for people. All text from a cluster passes through Plain
// or an encoder on its way out, since others wrote it.
package present

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Plain escapes unprintable characters, which could otherwise control a terminal.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range text {
		if unicode.IsPrint(r) {
			plain.WriteRune(r)
		} else {
			plain.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return plain.String()
}

// PlainLine is Plain for a line of its own, where tabs do no harm.
func PlainLine(text string) string {
	cells := strings.Split(text, "\t")
	for i, cell := range cells {
		cells[i] = Plain(cell)
	}
	return strings.Join(cells, "\t")
}

// PlainLines is PlainLine for each line of a text.
func PlainLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = PlainLine(line)
	}
	return strings.Join(lines, "\n")
}

// Table aligns rows in batches. Its columns only ever grow, so a long list needs no more memory than
// a batch, and seldom shifts.
type Table struct {
	to      io.Writer
	indent  string
	header  []string
	pending [][]string
	widths  []int
}

// NewTable returns a table that prints its header, if it has one, before its first row.
func NewTable(to io.Writer, header ...string) *Table { return &Table{to: to, header: header} }

// Row adds a row. An empty cell shows as a dash.
func (t *Table) Row(cells ...string) {
	if t.header != nil {
		header := t.header
		t.header = nil
		t.Row(header...)
	}
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = cmp.Or(Plain(cell), "-"); i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], utf8.RuneCountInString(row[i]))
	}
	t.pending = append(t.pending, row)
}

// Flush prints the rows that were added since the last time.
func (t *Table) Flush() error {
	var text strings.Builder
	for _, row := range t.pending {
		text.WriteString(t.indent)
		for i, cell := range row[:len(row)-1] {
			fmt.Fprintf(&text, "%-*s  ", t.widths[i], cell)
		}
		text.WriteString(row[len(row)-1] + "\n")
	}
	t.pending = nil
	_, err := io.WriteString(t.to, text.String())
	return err
}
