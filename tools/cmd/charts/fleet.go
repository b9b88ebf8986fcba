package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"sigs.k8s.io/yaml"
)

// preamble has the namespace, which Helm would make itself.
const preamble = `# Rendered from config/charts/runhub-worker by make generate. Fill in the capitals in a copy.
apiVersion: v1
kind: Namespace
metadata:
  name: runhub-system
  annotations:
    client.lifecycle.config.k8s.io/deletion: detach
  labels:
    pod-security.kubernetes.io/enforce: restricted
`

// syncFleet renders the worker's chart for the fleet package.
func syncFleet(ctx context.Context, config tree, helm string) error {
	cmd := exec.CommandContext(ctx, helm, "template", "runhub-worker", config.path(workerChart),
		"--namespace=runhub-system", "--kube-version=1.34.0", "--values="+config.path("fleet/values.yaml"))
	cmd.Stderr = os.Stderr
	rendered, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	manifests := []byte(preamble)
	for document := range strings.SplitSeq(string(rendered), "\n---\n") {
		// Each is written afresh, since releases of Helm differ in their comments and blank lines.
		var object map[string]any
		if err := yaml.Unmarshal([]byte(document), &object); err != nil {
			return fmt.Errorf("reading Helm's output: %w", err)
		}
		if object == nil {
			continue
		}
		manifest, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		manifests = fmt.Appendf(manifests, "---\n%s", manifest)
	}
	return config.sync(map[string][]byte{"fleet/members/runhub-worker.yaml": manifests}, "fleet/members/*")
}
