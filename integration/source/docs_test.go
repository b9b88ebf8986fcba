package source

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// maxWords keeps the manual short enough to be read.
const maxWords = 20_000

func manual(t *testing.T) map[string]string {
	t.Helper()
	t.Chdir("../..")
	paths, err := filepath.Glob("docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "README.md", "CONTRIBUTING.md", "CHANGELOG.md", "examples/README.md") {
		content, readErr := os.ReadFile(path)
		pages[path], err = string(content), errors.Join(err, readErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	var (
		pages   = manual(t)
		link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
		heading = regexp.MustCompile(`(?m)^#+ (.*)$`)
		signs   = regexp.MustCompile(`[^a-z0-9 -]`)
	)
	for path, text := range pages {
		for _, found := range link.FindAllStringSubmatch(text, -1) {
			target := path
			if found[1] != "" {
				target = filepath.Join(filepath.Dir(path), found[1])
			}
			_, err := os.Stat(target)
			if err != nil || found[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(signs.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == found[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", path, found[0])
			}
		}
	}
}

func TestTheManualIsShort(t *testing.T) {
	words, word := 0, regexp.MustCompile(`[^\s|]*\w[^\s|]*`)
	for path, text := range manual(t) {
		if path == "README.md" || strings.HasPrefix(path, "docs/") {
			words += len(word.FindAllString(text, -1))
		}
	}
	if words > maxWords {
		t.Errorf("the README and the docs have %d words, and may have %d", words, maxWords)
	}
}
