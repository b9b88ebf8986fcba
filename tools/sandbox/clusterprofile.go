package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	apiextensionshelpers "k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"
)

const inventoryModule = "sigs.k8s.io/cluster-inventory-api"

// InstallClusterProfileAPI installs the ClusterProfile CRD, at the version that runhub is built with.
func (c *Cluster) InstallClusterProfileAPI(ctx context.Context) error {
	dir, err := exec.CommandContext(ctx, "go", "list", "-m", "-f={{.Dir}}", inventoryModule).Output()
	if err != nil {
		return fmt.Errorf("locating %s: %w", inventoryModule, err)
	}
	path := filepath.Join(strings.TrimSpace(string(dir)), "config", "crd", "bases", "multicluster.x-k8s.io_clusterprofiles.yaml")
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	definition := &crd{}
	if err := yaml.Unmarshal(manifest, definition); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	if err := c.create(ctx, definition); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(definition), definition)
		return apiextensionshelpers.IsCRDConditionTrue(definition, apiextensionsv1.Established), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %s on %s: %w", definition.Name, c.Name, err)
	}
	return nil
}
