package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A message is often read on one cluster and is about another. A command in it that changes a cluster
// has a placeholder for the context, so that it fails if it is pasted as it stands.
func TestMessagesOfferNoCommandForTheCurrentContext(t *testing.T) {
	var (
		changes = regexp.MustCompile("\\b(runhub (install (manager|worker)|uninstall)|kubectl( --context [A-Z]+)? (apply|create|delete|label|patch|replace))\\b[^`]*")
		// A pod's name has a random suffix, so no other cluster has it.
		safe    = regexp.MustCompile(`--context [A-Z]+\b|^kubectl delete pod `)
		files   = token.NewFileSet()
		offered int
	)
	for _, program := range []string{"cmd", "hub", "internal", "providers", "spoke"} {
		err := filepath.WalkDir(filepath.Join("../..", program), func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			for node := range ast.Preorder(file) {
				literal, ok := node.(*ast.BasicLit)
				if !ok {
					continue
				}
				for _, command := range changes.FindAllString(literal.Value, -1) {
					if offered++; !safe.MatchString(command) {
						t.Errorf("%s: this command names no context: %s", files.Position(literal.Pos()), command)
					}
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if offered == 0 {
		t.Error("found no command at all")
	}
}
