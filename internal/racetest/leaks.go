// Package racetest has what the tests of concurrent code share: a check for leaked goroutines, a
// check that a function can be called without a lock, and the frame of a contention benchmark.
package racetest

import (
	"testing"

	"go.uber.org/goleak"
)

// Main is the body of a TestMain. It fails the package if a goroutine outlives its tests.
func Main(m *testing.M, excused ...goleak.Option) { goleak.VerifyTestMain(m, excused...) }
