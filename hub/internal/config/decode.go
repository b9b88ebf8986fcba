package config

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
)

// decode fills config from a file. It adds problems with single keys to r, and returns a problem with the whole
// file. It converts to JSON first, because JSON's strict decoder names the key at fault, while YAML's names Go
// types and drops a list's empty items.
func decode(content []byte, config *Config, r *report) error {
	document, err := parse(content)
	if err != nil {
		return err
	}
	s := &survey{report: r, anchors: map[*yaml.Node]int{}}
	s.visit(document, "", document.Line)
	if len(r.problems) > 0 {
		return nil
	}
	// The survey replaces two of the library's checks. The check for repeated keys takes quadratic time and memory.
	// The check for aliases accepts a long value repeated many times, but refuses some files within maxSize.
	var plain any
	if err := document.Load(&plain, yaml.WithUniqueKeys(false), yaml.WithPlugin(loaderlimits.New(loaderlimits.AliasNone()))); err != nil {
		return err
	}
	scalars := json.JoinUnmarshalers(json.UnmarshalFromFunc(keepDefault), json.UnmarshalFunc(decodeInt), json.UnmarshalFunc(decodeBool))
	text, err := json.Marshal(plain, json.Deterministic(true))
	if err == nil {
		err = json.Unmarshal(text, config, json.RejectUnknownMembers(true), json.WithUnmarshalers(scalars))
	}
	if fault, ok := errors.AsType[*json.SemanticError](err); ok {
		key := ""
		for name := range fault.JSONPointer.Tokens() {
			key = child(key, name)
		}
		r.add(key, explain(fault))
		return nil
	}
	return err
}

// keepDefault keeps the default of a key that has no value. The library would clear it.
func keepDefault(decoder *jsontext.Decoder, _ any) error {
	if decoder.PeekKind() == 'n' {
		return decoder.SkipValue()
	}
	return errors.ErrUnsupported
}

// decodeInt and decodeBool read from strings, since the survey has made every value one.
func decodeInt(quoted []byte, target *int) error {
	number, err := strconv.ParseInt(strings.Trim(string(quoted), `"`), 10, 32)
	*target = int(number)
	return err
}

func decodeBool(quoted []byte, target *bool) error {
	switch strings.ToLower(strings.Trim(string(quoted), `"`)) {
	case "true", "yes", "y", "on":
		*target = true
	case "false", "no", "n", "off":
		*target = false
	default:
		return strconv.ErrSyntax
	}
	return nil
}

// explain words the library's error for someone who does not know the Go types.
func explain(fault *json.SemanticError) string {
	switch kind := fault.GoType.Kind(); {
	case errors.Is(fault.Err, json.ErrUnknownName):
		return "unknown key; check its spelling and its indentation"
	case fault.GoType == reflect.TypeFor[*int]():
		return "must be a whole number of at most 9 digits"
	case fault.GoType == reflect.TypeFor[*bool]():
		return "is not a boolean; set it to true or false"
	case kind == reflect.Slice:
		return "must be a list; start each item with a dash"
	case (kind == reflect.Struct || kind == reflect.Map) && fault.Err == nil:
		return "must be a mapping; write its keys as key: value"
	case fault.Err != nil && fault.JSONKind == '"':
		return fault.Err.Error()
	}
	return "must be a single value, not a list or a mapping"
}
