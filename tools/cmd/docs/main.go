// Command docs writes the tables of flags, configuration keys and metrics into the docs, from the code.
// It runs in the root of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"runhub.dev/runhub/tools/internal/program"
)

// Each table lies between a line that names it and the line that ends it.
const startLine, endLine = "<!-- make generate writes this table: %s -->\n", "<!-- end of the table -->\n"

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if a table is out of date")
	flag.Parse()
	program.Main(func(ctx context.Context) error {
		for _, t := range []struct {
			file, name string
			rows       func(context.Context) ([][]string, error)
		}{
			{"docs/flags.md", "runhub", flagsOf("runhub")}, {"docs/flags.md", "runhub-spoke", flagsOf("runhub-spoke")},
			{"docs/configuration.md", "keys", configurationKeys}, {"docs/metrics.md", "metrics", metrics},
		} {
			rows, err := t.rows(ctx)
			if err == nil {
				err = update(t.file, t.name, table(rows), *check)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", t.file, err)
			}
		}
		return nil
	})
}

// table takes the heading first.
func table(rows [][]string) string {
	var text strings.Builder
	for i, row := range rows {
		if fmt.Fprintf(&text, "|%s|\n", strings.Join(row, "|")); i == 0 {
			fmt.Fprintf(&text, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	return text.String()
}

// quoted returns words as code, between commas.
func quoted(words ...string) string {
	if len(words) == 0 || words[0] == "" {
		return ""
	}
	return "`" + strings.Join(words, "`, `") + "`"
}

func update(file, name, table string, onlyCheck bool) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	start := fmt.Sprintf(startLine, name)
	before, rest, _ := strings.Cut(string(content), start)
	old, after, found := strings.Cut(rest, endLine)
	switch table = "\n" + table + "\n"; {
	case !found:
		return fmt.Errorf("it needs the lines %q and %q", start, endLine)
	case old == table:
		return nil
	case onlyCheck:
		return fmt.Errorf("the table of %s is out of date: run make generate", name)
	}
	return os.WriteFile(file, []byte(before+start+table+endLine+after), 0o644)
}
