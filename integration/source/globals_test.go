// Package source holds the module's own code to rules that the linters leave open.
package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// gochecknoglobals lets errors, regular expressions, embedded files and anything named "version"
// through, and reassign sees only assignments from other packages.
func TestNoPackageChangesItsOwnVariables(t *testing.T) {
	files, packages := token.NewFileSet(), map[string][]*ast.File{}
	err := filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err == nil {
			name := filepath.Join(filepath.Dir(path), file.Name.Name)
			packages[name] = append(packages[name], file)
		}
		return err
	})
	if err != nil || len(packages) == 0 {
		t.Fatalf("found %d packages: %v", len(packages), err)
	}
	for _, sources := range packages {
		for _, name := range mutableGlobals(files, sources) {
			t.Errorf("%s: the package-level variable %s can change; make it a field", files.Position(name.Pos()), name)
		}
	}
}

func TestMutableGlobals(t *testing.T) {
	for source, want := range map[string]string{
		`func f() error { return errGone }`:                "",
		`func f(errGone error) { errGone = nil }`:          "",
		`func f() { errGone := errGone; _ = &errGone }`:    "",
		`func f() { errGone = nil }`:                       "errGone",
		`func f() { go func() { _, errGone = g() }() }`:    "errGone",
		`func f(err error) { errors.As(err, &errGone) }`:   "errGone",
		`func f() { for _, errGone = range []error{} {} }`: "errGone",
		`func f() { errTyped.count++ }`:                    "errTyped",
		`func f() { (*errTyped).causes[0] = nil }`:         "errTyped",
		`var version = map[string]func(){}`:                "version",
	} {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", `package p; var errGone = errors.New(""); var errTyped = &typed{}; `+source, 0)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, name := range mutableGlobals(files, []*ast.File{file}) {
			got = append(got, name.Name)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

// mutableGlobals returns where a package writes to one of its variables, or takes its address.
func mutableGlobals(files *token.FileSet, sources []*ast.File) (found []*ast.Ident) {
	// The imports stay unresolved, which is an error for each use but leaves the scopes right.
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}}
	checked, _ := (&types.Config{Error: func(error) {}}).Check("", files, sources, info)
	note := func(targets ...ast.Expr) {
		for _, target := range targets {
			name := rootOf(target)
			if variable, ok := info.ObjectOf(name).(*types.Var); ok && variable.Parent() == checked.Scope() {
				found = append(found, name)
			}
		}
	}
	for _, source := range sources {
		for node := range ast.Preorder(source) {
			switch node := node.(type) {
			case *ast.AssignStmt:
				note(node.Lhs...)
			case *ast.IncDecStmt:
				note(node.X)
			case *ast.RangeStmt:
				note(node.Key, node.Value)
			case *ast.UnaryExpr:
				if node.Op == token.AND {
					note(node.X)
				}
			case *ast.ValueSpec:
				if i := slices.IndexFunc(node.Names, func(name *ast.Ident) bool { return name.Name == "version" }); i >= 0 {
					note(node.Names[i])
				}
			}
		}
	}
	return found
}

// rootOf returns the variable that an expression is a part of, or nil.
func rootOf(expression ast.Expr) *ast.Ident {
	switch e := ast.Unparen(expression).(type) {
	case *ast.Ident:
		return e
	case *ast.SelectorExpr:
		return rootOf(e.X)
	case *ast.IndexExpr:
		return rootOf(e.X)
	case *ast.StarExpr:
		return rootOf(e.X)
	}
	return nil
}
