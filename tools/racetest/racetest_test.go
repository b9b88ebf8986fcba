package racetest

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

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
