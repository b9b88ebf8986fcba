package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// survey prepares a document for decoding, in one pass that follows no alias. It notes each key's line, and
// refuses a document that would exceed maxSize if its aliases were expanded.
type survey struct {
	*report
	size    int                // It counts characters and values, so a file of 1 MiB with no alias fits.
	anchors map[*yaml.Node]int // It holds the size of each anchored value that has been visited in full.
}

func (s *survey) visit(node *yaml.Node, key string, line int) {
	s.lines[key] = line
	before := s.size
	s.size++
	switch {
	case node.Kind == yaml.AliasNode:
		s.size = before + cmp.Or(s.anchors[node.Alias], maxSize) // An alias within its own anchor has no end.
	case node.Kind == yaml.MappingNode:
		s.visitKeys(node, key)
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			s.visit(item, child(key, strconv.Itoa(i)), item.Line)
		}
	case !isNull(node):
		s.size += utf8.RuneCountInString(node.Value)
		node.Tag = "!!str" // A value is taken as written, so that a name such as 007 stays a name.
	}
	if s.size > maxSize && len(s.problems) == 0 {
		s.add(key, "takes the file over 1 MiB once aliases are written out; use fewer aliases, and none within its own anchor")
	}
	if node.Anchor != "" {
		s.anchors[node] = s.size - before
	}
}

func (s *survey) visitKeys(mapping *yaml.Node, parent string) {
	firstLine := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name, key := pair[0], child(parent, pair[0].Value)
		s.lines[key] = name.Line
		switch first := firstLine[name.Value]; {
		case name.Kind != yaml.ScalarNode || isNull(name):
			s.add(parent, "has a key that is not a name; write the name out, or put the value in quotes")
		case name.Tag == "!!merge":
			s.add(key, "merge keys are not supported; write the keys out")
		case first != 0:
			s.add(key, fmt.Sprintf("is also set on line %d; keep one", first))
		default:
			firstLine[name.Value] = name.Line
		}
		s.visit(name, key, name.Line)
		s.visit(pair[1], key, name.Line)
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }
