package config

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// decode fills target from node, by the fields' JSON names. The libraries' strict modes stop at the
// first problem, or speak of Go types; this reports each one by key and line.
func decode(node *yaml.Node, target reflect.Value, key string, r *report) {
	r.lines[key] = node.Line
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if isNull(node) {
		return
	}
	text, isText := target.Addr().Interface().(encoding.TextUnmarshaler)
	switch {
	case target.Kind() == reflect.Struct && !isText:
		decodeFields(node, target, key, r)
	case target.Kind() == reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			r.add(key, "must be a list; start each item with a dash")
			return
		}
		target.SetZero()
		target.Grow(len(node.Content)) // An empty list stays nil, the same as none.
		target.SetLen(len(node.Content))
		for i, item := range node.Content {
			decode(item, target.Index(i), fmt.Sprintf("%s[%d]", key, i), r)
		}
	case node.Kind != yaml.ScalarNode:
		r.add(key, "must be a single value, not a list or a mapping")
	case isText:
		if err := text.UnmarshalText([]byte(node.Value)); err != nil {
			r.add(key, err.Error())
		}
	case target.Kind() == reflect.Bool:
		var value bool
		if node.Decode(&value) != nil {
			r.add(key, fmt.Sprintf("is %q; set it to true or false, without quotes", node.Value))
		}
		target.SetBool(value)
	case target.CanInt():
		number, err := strconv.ParseInt(node.Value, 10, 32)
		if errors.Is(err, strconv.ErrRange) {
			r.add(key, node.Value+" is out of range; write a number of at most 9 digits")
		} else if err != nil {
			r.add(key, fmt.Sprintf("%q is not a whole number; write digits only", node.Value))
		}
		target.SetInt(number)
	default:
		target.SetString(node.Value) // As written, so that a name such as 007 or no stays a name.
	}
}

func decodeFields(node *yaml.Node, target reflect.Value, parent string, r *report) {
	fields := map[string]reflect.Value{}
	for field, value := range target.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		fields[name] = value
	}
	known := slices.Sorted(maps.Keys(fields))
	if node.Kind != yaml.MappingNode {
		r.add(parent, "must be a mapping, with keys from: "+strings.Join(known, ", "))
		return
	}
	firstLine := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		name, line := pair[0].Value, pair[0].Line
		key := strings.TrimPrefix(parent+"."+name, ".")
		field, found := fields[name]
		switch {
		case pair[0].Tag == "!!merge":
			r.addAt(line, key, "merge keys are not supported; write the keys out")
		case !found:
			r.addAt(line, key, "unknown key; "+suggest(name, known))
		case firstLine[name] != 0:
			r.addAt(line, key, fmt.Sprintf("is also set on line %d; keep one", firstLine[name]))
		default:
			firstLine[name] = line
			decode(pair[1], field, key, r)
			r.lines[key] = line
		}
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func suggest(unknown string, known []string) string {
	plain := strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(unknown))
	for _, name := range known {
		if almostEqual(plain, strings.ToLower(name)) {
			return fmt.Sprintf("did you mean %q?", name)
		}
	}
	return "the keys here are: " + strings.Join(known, ", ")
}

// almostEqual reports whether two words differ in one run of at most two letters.
func almostEqual(a, b string) bool {
	longest := max(len(a), len(b))
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) <= min(2, longest/2)
}
