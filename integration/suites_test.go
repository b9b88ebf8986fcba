package integration

import (
	"testing"

	"golang.org/x/sync/errgroup"
)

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

// TestFeatures runs the suites that have a scripted fleet each, the long ones first. Five at a time keep two cores
// busy. With all at once, a request can take longer than the hub's own timeouts allow.
func TestFeatures(t *testing.T) {
	var group errgroup.Group
	group.SetLimit(5)
	for _, suite := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"export rules", exportRulesSuite}, {"Google", googleSuite}, {"history", historySuite}, {"export converges", exportConvergesSuite},
		{"packaging", packagingSuite}, {"shipped", shippedSuite}, {"UI", uiSuite}, {"command line", commandLineSuite},
		{"reaching workers", reachingWorkersSuite}, {"changed kubeconfigs", changedKubeconfigsSuite}, {"Kueue versions", kueueVersionsSuite},
	} {
		group.Go(func() error {
			t.Run(suite.name, suite.run)
			return nil
		})
	}
	must(t, group.Wait())
}
