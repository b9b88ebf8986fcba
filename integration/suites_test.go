package integration

import "testing"

// TestFleet runs the three longest suites side by side, since they mostly wait for leases and
// back-offs. It is not parallel itself: on two cores, more load would starve their controllers.
func TestFleet(t *testing.T) {
	for name, suite := range map[string]func(*testing.T){"real": realFleet, "scripted": scriptedFleet, "spoke": spokeFleet} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite(t)
		})
	}
}
