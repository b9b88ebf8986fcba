package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// flagsOf asks the built program for its help, which is all that users are promised. A flag that several
// commands share gets one row.
func flagsOf(name string) func(context.Context) ([][]string, error) {
	return func(ctx context.Context) (rows [][]string, err error) {
		dir, err := os.MkdirTemp("", "runhub-docs-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
		if out, err := exec.CommandContext(ctx, "go", "build", "-o", dir, "./cmd/"+name).CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w: %s", err, out)
		}
		var (
			flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)(?: \S+)?  +(.*)$`)
			commandLine = regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`)
			takenBy     = map[[2]string][]string{}
			order       [][2]string
		)
		for queue := []string{""}; len(queue) > 0; queue = queue[1:] {
			command := queue[0]
			ask := exec.CommandContext(ctx, filepath.Join(dir, name), append(strings.Fields(command), "--help")...)
			ask.Env = []string{"HOME=~"} // A default names the home folder.
			help, err := ask.Output()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", ask, err)
			}
			own, _, _ := strings.Cut(string(help), "Global Flags:")
			for _, found := range commandLine.FindAllStringSubmatch(own, -1) {
				if found[1] != "help" && found[1] != "completion" {
					queue = append(queue, strings.TrimSpace(command+" "+found[1]))
				}
			}
			for _, found := range flagLine.FindAllStringSubmatch(own, -1) {
				flag := [2]string{quoted(strings.Fields(found[1] + " " + found[2])...), strings.ReplaceAll(found[3], "|", `\|`)}
				if takenBy[flag] == nil && found[2] != "--help" {
					order = append(order, flag)
				}
				takenBy[flag] = append(takenBy[flag], cmp.Or(command, "all"))
			}
		}
		rows = [][]string{{"Flag", "Commands", "Meaning"}}
		for _, flag := range order {
			rows = append(rows, []string{flag[0], strings.Join(takenBy[flag], ", "), flag[1]})
		}
		if !slices.ContainsFunc(rows[1:], func(row []string) bool { return row[1] != "all" }) {
			for i, row := range rows {
				rows[i] = slices.Delete(row, 1, 2)
			}
		}
		return rows, nil
	}
}
