package emulator

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
)

// object is a JSON object. Runs are kept in this form so that fields which the
// emulator does not know survive in it.
type object = map[string]any

const (
	phaseActive    = "ACTIVE"
	phaseCompleted = "COMPLETED"
	phaseFailed    = "FAILED"

	listExistingLabel = "list_existing_sessions_only"
)

// child returns the object at path, not a copy, or nil.
func child(o object, path ...string) object {
	for _, name := range path {
		o, _ = o[name].(object)
	}
	return o
}

// ensureChild returns the named object in o, which it adds if need be.
func ensureChild(o object, name string) object {
	if child(o, name) == nil {
		o[name] = object{}
	}
	return child(o, name)
}

// text returns the string at path, or "".
func text(o object, path ...string) string {
	last := len(path) - 1
	value, _ := child(o, path[:last]...)[path[last]].(string)
	return value
}

func items(o object, name string) []any {
	list, _ := o[name].([]any)
	return list
}

func clone(o object) object { return runtime.DeepCopyJSON(o) }

func toolNames(run object) []string {
	var names []string
	for _, item := range items(run, "tools") {
		tool, _ := item.(object)
		for name := range tool {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func addTool(run object, name string) {
	if !slices.Contains(toolNames(run), name) {
		run["tools"] = append(items(run, "tools"), object{name: object{}})
	}
}

func hasTargets(run object) bool {
	return len(items(child(run, "workloadDetails"), "targets")) > 0
}
