// Package integration tests the built runhub from outside, on real API servers and under the
// shipped RBAC. Nothing is emulated but the kubelets and Google's service.
package integration

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

// The programs are built with the race detector, and a report from it fails the test.
const (
	runhub      = "../bin/race/runhub"
	runhubSpoke = "../bin/race/runhub-spoke"
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	if out, err := exec.Command("go", "build", "-race", "-o", "../bin/race/", "../cmd/...").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "building runhub: %v\n%s", err, out)
		os.Exit(1)
	}
	os.Exit(m.Run())
}
