package racetest

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestMain(m *testing.M) { Main(m) }

type node struct {
	name   string
	at     time.Time
	next   *node
	list   []node
	byName map[string][]int
	pair   [2]*int
	held   any
}

func TestASnapshotNoticesEveryChange(t *testing.T) {
	for name, change := range map[string]func(*node){
		"a field":                 func(n *node) { n.name = "other" },
		"behind a pointer":        func(n *node) { n.next.name = "other" },
		"deep in a slice":         func(n *node) { n.list[1].next.name = "other" },
		"spare capacity":          func(n *node) { _ = append(n.list, node{name: "other"}) },
		"a new key":               func(n *node) { n.byName["b"] = nil },
		"a key for another":       func(n *node) { n.byName["b"] = n.byName["a"]; delete(n.byName, "a") },
		"a map's value":           func(n *node) { n.byName["a"] = nil },
		"behind a map's value":    func(n *node) { n.byName["a"][0]++ },
		"behind an array":         func(n *node) { *n.pair[1]++ },
		"behind an interface":     func(n *node) { held, _ := n.held.([]int); held[0]++ },
		"a time, to another zone": func(n *node) { n.at = n.at.UTC() },
	} {
		t.Run(name, func(t *testing.T) {
			n := &node{
				at: time.Now(), next: &node{}, list: append(make([]node, 0, 3), node{}, node{next: &node{}}),
				byName: map[string][]int{"a": {1}}, pair: [2]*int{nil, new(1)}, held: []int{1},
			}
			snapshot := new(Camera).Snapshot(n)
			if changed := snapshot.Changed(); changed != nil {
				t.Fatalf("a %s has changed by itself", changed)
			}
			if change(n); snapshot.Changed() == nil {
				t.Error("the change went unnoticed")
			}
		})
	}
}

// complaints stands in for a test that is meant to fail.
type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

// The faults here are synchronised, so that it is Pure which finds them, not the race detector.
func TestPure(t *testing.T) {
	var (
		calls atomic.Int32
		once  sync.Once
	)
	for name, tc := range map[string]struct {
		derive func([]int32) int32
		want   string
	}{
		"a pure function":     {func(in []int32) int32 { return in[0] }, ""},
		"state between calls": {func([]int32) int32 { return calls.Add(1) }, "on its own"},
		"a changed input":     {func(in []int32) int32 { once.Do(func() { in[0]++ }); return 0 }, "was changed"},
	} {
		t.Run(name, func(t *testing.T) {
			got := &complaints{TB: t}
			Pure(got, tc.derive, []int32{1}, []int32{2})
			if (got.text == "") != (tc.want == "") || !strings.Contains(got.text, tc.want) {
				t.Errorf("got %q, want %q", got.text, tc.want)
			}
		})
	}
}
