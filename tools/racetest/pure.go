// Package racetest has what the tests of concurrent code share: a check that a function can be
// called without a lock, and the frame of a contention benchmark.
package racetest

import (
	"reflect"
	"testing"

	clone "github.com/huandu/go-clone/generic"
)

// Goroutines is how many callers share an input.
const Goroutines = 64

// Pure calls derive from 64 goroutines at once, with no lock. They take turns among the inputs, so
// that state which one call leaves behind spoils the result of another. Each result must be the
// serial one, and the inputs must stay as they were.
func Pure[Input, Result any](t testing.TB, derive func(Input) Result, inputs ...Input) {
	t.Helper()
	before := clone.Clone(inputs)
	// The concurrent calls come first, or the serial ones would hide a race to fill a cache.
	results := make([]Result, Goroutines)
	together(Goroutines, func(i int) { results[i] = derive(inputs[i%len(inputs)]) })
	for i, input := range inputs {
		want := derive(input)
		for j := i; j < Goroutines; j += len(inputs) {
			if !reflect.DeepEqual(results[j], want) {
				t.Errorf("input %d gives %+v in goroutine %d, but %+v on its own", i, results[j], j, want)
				break
			}
		}
	}
	if !reflect.DeepEqual(before, inputs) {
		t.Errorf("an input was changed: %+v became %+v", before, inputs)
	}
}
