package emulator

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Violations describes each accepted write by which a client other than a
// [Rival] deleted a run, turned a closed run ACTIVE, or removed or changed a
// value that a rival or the service had last set. It is no violation to change
// the phase, to fill in a value that was empty, to replace a display name that
// was the ID, or to append to errorDetails.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

func (s *Server) blame(c *call, deeds ...string) {
	if c.record.Rival {
		return
	}
	for _, deed := range deeds {
		s.violations = append(s.violations, fmt.Sprintf("%s: %s", c.runKey, deed))
	}
}

// trespasses lists what is wrong with replacing before by sent.
func trespasses(before *revision, sent object) []string {
	var deeds []string
	phase := text(before.fields, "runPhase")
	if (phase == phaseCompleted || phase == phaseFailed) && text(sent, "runPhase") == phaseActive {
		deeds = append(deeds, "reopened the run, which was "+phase)
	}
	old, now := leavesOf(before.fields), leavesOf(sent)
	for _, path := range sets.List(before.protected) {
		switch value, kept := now[path]; {
		case path == "displayName" && old[path] == before.key.id:
		case !kept:
			deeds = append(deeds, "removed "+path)
		case value == old[path], old[path] == "", path == "runPhase":
		case path == "errorDetails" && strings.HasPrefix(value, old[path]):
		default:
			deeds = append(deeds, fmt.Sprintf("changed %s from %q to %q", path, old[path], value))
		}
	}
	return deeds
}

// protectedLeaves returns the leaves of stored that a rival or the service set
// last. A value that is merely sent back keeps its author.
func protectedLeaves(before *revision, sent, stored object, byRival bool) sets.Set[string] {
	old, fromClient := leavesOf(before.fields), leavesOf(sent)
	protected := sets.New[string]()
	for path, value := range leavesOf(stored) {
		protect := byRival || !fromClient.has(path, value)
		if old.has(path, value) {
			protect = before.protected.Has(path)
		}
		if protect {
			protected.Insert(path)
		}
	}
	return protected
}

// leaves holds a run's values by dotted path.
type leaves map[string]string

func (l leaves) has(path, value string) bool {
	got, found := l[path]
	return found && got == value
}

// leavesOf keys tools and targets by name, so that a client may reorder them
// and add its own.
func leavesOf(run object) leaves {
	l := leaves{}
	for name, value := range run {
		l.add(name, value)
	}
	return l
}

func (l leaves) add(path string, value any) {
	if fields, nested := value.(object); nested {
		for name, field := range fields {
			l.add(path+"."+name, field)
		}
		return
	}
	if plain, isText := value.(string); isText {
		l[path] = plain
		return
	}
	list, _ := value.([]any)
	switch path {
	case "tools":
		for _, item := range list {
			tool, _ := item.(object)
			for name := range tool {
				l[path+"."+name] = "present"
			}
			l.add(path, tool)
		}
	case "workloadDetails.targets":
		for _, item := range list {
			target, _ := item.(object)
			l.add(path+"."+text(target, "hostname"), target)
		}
	default:
		l[path] = fmt.Sprint(value)
	}
}
