package simulation

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// applyPatch applies a JSON patch or a merge patch straight to a struct. Going through JSON, as a real
// server does, would take a quarter of a history's time.
func applyPatch(object any, patch []byte) error {
	if patch[0] == '{' { // It names whole lists and no map, so merging it is decoding it.
		return json.Unmarshal(patch, object)
	}
	var operations []operation
	must(json.Unmarshal(patch, &operations))
	for _, o := range operations {
		if !o.apply(reflect.ValueOf(object), strings.Split(o.Path, "/")[1:]) {
			return fmt.Errorf("cannot %s %s", o.Op, o.Path)
		}
	}
	return nil
}

type operation struct {
	Op, Path string
	Value    json.RawMessage
}

func (o operation) apply(to reflect.Value, path []string) (fits bool) {
	if len(path) == 0 {
		to.SetZero()
		return o.Op == "remove" || json.Unmarshal(o.Value, to.Addr().Interface()) == nil
	}
	switch to = reflect.Indirect(to); to.Kind() {
	case reflect.Struct:
		for i := range to.NumField() {
			if name, _, _ := strings.Cut(to.Type().Field(i).Tag.Get("json"), ","); name == path[0] {
				return o.apply(to.Field(i), path[1:])
			}
		}
	case reflect.Slice:
		return o.applyToList(to, path)
	}
	return false
}

func (o operation) applyToList(list reflect.Value, path []string) (fits bool) {
	i, err := strconv.Atoi(path[0])
	n, inserts := list.Len(), o.Op == "add" && len(path) == 1
	switch {
	case err != nil, i > n, i == n && !inserts:
		return false
	case inserts:
		list.Grow(1)
		list.SetLen(n + 1)
		reflect.Copy(list.Slice(i+1, n+1), list.Slice(i, n))
	case o.Op == "remove" && len(path) == 1:
		list.Set(reflect.AppendSlice(list.Slice(0, i), list.Slice(i+1, n)))
		return true
	}
	return o.apply(list.Index(i), path[1:])
}
