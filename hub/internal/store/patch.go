package store

import (
	"encoding/json"
	"reflect"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// SameStatus reports whether a write would change nothing. The first comparison is the stricter, and
// several times cheaper.
func SameStatus[Status v1alpha1.MLRunStatus | v1alpha1.WorkerClusterStatus](a, b *Status) bool {
	return reflect.DeepEqual(a, b) || equality.Semantic.DeepEqual(a, b)
}

// statusPatch returns a JSON patch that takes a run to the wanted status, guarded by its
// resourceVersion.
//
// A merge patch would replace whole lists, and with them any field that a newer release keeps in an
// attempt. This one touches only the values that differ, and keeps list items with their identity.
func statusPatch(run *v1alpha1.MLRun, want *v1alpha1.MLRunStatus) ([]byte, error) {
	p := &patch{{Op: "replace", Path: "/metadata/resourceVersion", Value: run.ResourceVersion}}
	before, after := run.Status, *want

	diffList(p, "/status/attempts", before.Attempts, after.Attempts, func(was, is *v1alpha1.Attempt) bool { return was.Key() == is.Key() })
	diffList(p, "/status/conditions", before.Conditions, after.Conditions, func(was, is *metav1.Condition) bool { return was.Type == is.Type })
	before.Attempts, before.Conditions, after.Attempts, after.Conditions = nil, nil, nil, nil
	p.diff("/status", reflect.ValueOf(&before).Elem(), reflect.ValueOf(&after).Elem())
	return json.Marshal(p)
}

// patch is worked out from the Go values. A library would compare their JSON, which takes several times as long.
type patch []operation

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// add also sets a member of an object that is already there.
func (p *patch) add(path string, value reflect.Value) {
	*p = append(*p, operation{Op: "add", Path: path, Value: value.Addr().Interface()})
}

func (p *patch) remove(path string) { *p = append(*p, operation{Op: "remove", Path: path}) }

// diff adds the operations that turn one struct into another.
func (p *patch) diff(path string, before, after reflect.Value) {
	for i := range before.NumField() {
		was, is := before.Field(i), after.Field(i)
		if reflect.DeepEqual(was.Addr().Interface(), is.Addr().Interface()) {
			continue
		}
		name, option, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
		switch member := path + "/" + name; {
		case omitted(was, option) && omitted(is, option):
		case omitted(is, option):
			p.remove(member)
		case omitted(was, option):
			p.add(member, is)
		case isObject(is.Type()):
			p.diff(member, was, is)
		case is.Kind() == reflect.Slice && isObject(is.Type().Elem()) && was.Len() > 0 && is.Len() > 0:
			p.diffItems(member, was, is)
		case !equality.Semantic.DeepEqual(was.Interface(), is.Interface()):
			p.add(member, is)
		}
	}
}

// omitted reports whether JSON leaves out a field whose tag has that option.
func omitted(field reflect.Value, option string) bool {
	if kind := field.Kind(); option == "omitempty" && (kind == reflect.Slice || kind == reflect.Map) {
		return field.Len() == 0
	}
	return field.IsZero() && (option == "omitzero" || option == "omitempty" && field.Kind() != reflect.Struct)
}

// isObject is false for a struct that JSON has as a string, such as a time.
func isObject(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]())
}

// diffItems compares two lists of structs place by place.
func (p *patch) diffItems(path string, before, after reflect.Value) {
	for i := before.Len() - 1; i >= after.Len(); i-- {
		p.remove(item(path, i))
	}
	for i := range after.Len() {
		if i < before.Len() {
			p.diff(item(path, i), before.Index(i), after.Index(i))
		} else {
			p.add(item(path, i), after.Index(i))
		}
	}
}

func item(list string, index int) string { return list + "/" + strconv.Itoa(index) }

// diffList handles a list whose items are added and removed, but never reordered.
func diffList[T any](p *patch, path string, before, after []T, same func(was, is *T) bool) {
	if len(before) == 0 {
		if len(after) > 0 {
			p.add(path, reflect.ValueOf(&after).Elem())
		}
		return
	}
	wanted := reflect.ValueOf(after)
	next := 0 // The items before this one are as wanted.
	addUpTo := func(end int) {
		for ; next < end; next++ {
			p.add(item(path, next), wanted.Index(next))
		}
	}
	for i := range before {
		found := next
		for found < len(after) && !same(&before[i], &after[found]) {
			found++
		}
		if found == len(after) {
			p.remove(item(path, next))
			continue
		}
		addUpTo(found)
		p.diff(item(path, next), reflect.ValueOf(&before[i]).Elem(), wanted.Index(next))
		next++
	}
	addUpTo(len(after))
}
