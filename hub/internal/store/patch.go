package store

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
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
	p := &patch{operations: []jsonpatch.Operation{{Operation: "replace", Path: "/metadata/resourceVersion", Value: run.ResourceVersion}}}
	before, after := run.Status, *want

	diffList(p, "/status/attempts", before.Attempts, after.Attempts, func(was, is v1alpha1.Attempt) bool { return was.Key() == is.Key() })
	diffList(p, "/status/conditions", before.Conditions, after.Conditions, func(was, is metav1.Condition) bool { return was.Type == is.Type })
	before.Attempts, before.Conditions, after.Attempts, after.Conditions = nil, nil, nil, nil
	diff(p, "/status", before, after)

	if p.err != nil {
		return nil, fmt.Errorf("computing a patch: %w", p.err)
	}
	return json.Marshal(p.operations)
}

type patch struct {
	operations []jsonpatch.Operation
	err        error
}

// diff adds the operations that turn one struct into another.
func diff[T any](p *patch, path string, before, after T) {
	// A write changes few fields, and diffing JSON is slow, so the unchanged fields are zeroed on both sides first.
	was, is, differ := reflect.ValueOf(&before).Elem(), reflect.ValueOf(&after).Elem(), false
	for i := range was.NumField() {
		if a, b := was.Field(i), is.Field(i); reflect.DeepEqual(a.Addr().Interface(), b.Addr().Interface()) {
			a.SetZero()
			b.SetZero()
		} else {
			differ = true
		}
	}
	if !differ {
		return
	}
	var documents [2][]byte
	for i, value := range []T{before, after} {
		if p.err == nil {
			documents[i], p.err = json.Marshal(value)
		}
	}
	if p.err != nil {
		return
	}
	var operations []jsonpatch.Operation
	operations, p.err = jsonpatch.CreatePatch(documents[0], documents[1])
	for _, operation := range operations {
		operation.Path = path + operation.Path
		p.operations = append(p.operations, operation)
	}
}

// diffList handles a list whose items are added and removed, but never reordered.
func diffList[T any](p *patch, path string, before, after []T, same func(was, is T) bool) {
	if len(before) == 0 {
		if len(after) > 0 {
			p.operations = append(p.operations, jsonpatch.NewOperation("add", path, after))
		}
		return
	}
	next := 0 // The items before this one are as wanted.
	item := func() string { return fmt.Sprintf("%s/%d", path, next) }
	addUpTo := func(end int) {
		for ; next < end; next++ {
			p.operations = append(p.operations, jsonpatch.NewOperation("add", item(), after[next]))
		}
	}
	for _, was := range before {
		offset := slices.IndexFunc(after[next:], func(is T) bool { return same(was, is) })
		if offset < 0 {
			p.operations = append(p.operations, jsonpatch.NewOperation("remove", item(), nil))
			continue
		}
		addUpTo(next + offset)
		diff(p, item(), was, after[next])
		next++
	}
	addUpTo(len(after))
}
