package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxProblems keeps a file of the wrong kind from filling the screen.
const maxProblems = 20

// report collects the problems of one file.
type report struct {
	lines    map[string]int // By key.
	problems []problem
}

type problem struct {
	line      int
	key, text string
}

// add reports a problem at the key's line, or at its nearest parent's if the key is missing. It drops later
// problems with the same key or its children, since they follow from the first.
func (r *report) add(key, text string) {
	follows := func(p problem) bool { return p.key == "" || p.key == key || strings.HasPrefix(key, p.key+".") }
	if len(r.problems) == maxProblems || slices.ContainsFunc(r.problems, follows) {
		return
	}
	parent := key
	for r.lines[parent] == 0 && parent != "" {
		parent = parent[:max(0, strings.LastIndexAny(parent, ".["))]
	}
	r.problems = append(r.problems, problem{r.lines[parent], key, text})
}

func (r *report) err(path string) error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return a.line - b.line })
	var errs []error
	for _, p := range r.problems {
		key := strings.Trim(strconv.Quote(cmp.Or(p.key, "the file")), `"`) // An unknown key is anybody's text.
		errs = append(errs, fmt.Errorf("%s:%d: %s: %s", path, p.line, shorten(key), shorten(p.text)))
	}
	return errors.Join(errs...)
}

// child names an item of a list or a key of a mapping. The name is kept short from the start, because
// each of its own children repeats it.
func child(parent, name string) string {
	if _, err := strconv.ParseUint(name, 10, 32); err == nil {
		return shorten(parent + "[" + name + "]")
	}
	return shorten(strings.TrimPrefix(parent+"."+name, "."))
}

// shorten cuts the middle out of a long text. Its start names the problem, and its end the fix.
func shorten(text string) string {
	const kept = 240 // This many bytes at each end are enough for the longest fix, which lists the kinds.
	if len(text) <= 2*kept {
		return text
	}
	return strings.ToValidUTF8(text[:kept]+"..."+text[len(text)-kept:], "")
}
