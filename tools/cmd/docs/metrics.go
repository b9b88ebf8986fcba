package main

import (
	"context"
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// metrics reads the source, since a running program serves some series only at times. It takes each call
// whose first two texts are a metric's name and its help. Any texts in a list after those are its labels.
func metrics(context.Context) ([][]string, error) {
	files, err := sourceFiles("hub", "providers", "spoke")
	byName := map[string][]string{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			var texts []string
			for _, argument := range call.Args {
				ast.Inspect(argument, func(node ast.Node) bool {
					if literal, ok := node.(*ast.BasicLit); ok && literal.Kind == token.STRING {
						text, _ := strconv.Unquote(literal.Value) // It has been parsed.
						texts = append(texts, text)
					}
					_, nested := node.(*ast.CallExpr)
					return !nested
				})
			}
			if len(texts) > 1 && strings.HasPrefix(texts[0], "runhub_") {
				byName[texts[0]] = []string{quoted(texts[0]), quoted(texts[2:]...), texts[1]}
			}
		}
	}
	rows := [][]string{{"Metric", "Labels", "Meaning"}}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		rows = append(rows, byName[name])
	}
	return rows, err
}
