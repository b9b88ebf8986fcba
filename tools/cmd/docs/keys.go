package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"

	"runhub.dev/runhub/hub"
)

// configurationKeys has a row for each field of the hub's configuration that has a comment. A field without
// one has to be a struct, or a list of them, whose fields do.
func configurationKeys(context.Context) ([][]string, error) {
	defaults, err := hub.LoadConfig("")
	if err != nil {
		return nil, err
	}
	return keysOf(reflect.ValueOf(*defaults), "", [][]string{{"Key", "Default"}})
}

func keysOf(value reflect.Value, prefix string, rows [][]string) ([][]string, error) {
	comments, err := fieldComments(value.Type())
	for field, fieldValue := range value.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		key, comment := prefix+name, comments[field.Name]
		if err != nil || key == "apiVersion" || key == "kind" {
			continue
		}
		if comment != "" {
			rows = append(rows, []string{quoted(key) + " " + comment, defaultOf(fieldValue)})
		}
		isList := field.Type.Kind() == reflect.Slice && field.Type.Elem().Kind() == reflect.Struct
		switch {
		case isList && !strings.Contains(comment, "`"): // Otherwise the comment names its keys.
			rows, err = keysOf(reflect.Zero(field.Type.Elem()), key+"[].", rows)
		case comment == "" && field.Type.Kind() == reflect.Struct:
			rows, err = keysOf(fieldValue, key+".", rows)
		case comment == "":
			err = fmt.Errorf("the field %s.%s needs a comment that begins with its name", value.Type(), field.Name)
		}
	}
	return rows, err
}

func defaultOf(value reflect.Value) string {
	if value.IsZero() {
		return ""
	}
	text, _ := json.Marshal(value.Interface()) // The configuration is printed that way too.
	return quoted(strings.Trim(strings.ReplaceAll(string(text), `"`, ""), "[]"))
}

// fieldComments returns those of a struct's fields, without the name that each begins with.
func fieldComments(of reflect.Type) (map[string]string, error) {
	files, err := sourceFiles(strings.TrimPrefix(of.PkgPath(), "runhub.dev/runhub/"))
	comments := map[string]string{}
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == of.Name() {
				for node := range ast.Preorder(spec) {
					if field, ok := node.(*ast.Field); ok && len(field.Names) > 0 {
						if rest, found := strings.CutPrefix(field.Doc.Text(), field.Names[0].Name+" "); found {
							comments[field.Names[0].Name] = strings.Join(strings.Fields(rest), " ")
						}
					}
				}
			}
		}
	}
	return comments, err
}

// sourceFiles parses the Go files in and under some folders, apart from tests.
func sourceFiles(dirs ...string) (files []*ast.File, err error) {
	for _, dir := range dirs {
		err = errors.Join(err, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments|parser.SkipObjectResolution)
			files = append(files, file)
			return err
		}))
	}
	return files, err
}
