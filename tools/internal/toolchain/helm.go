package toolchain

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// HelmVersion is the release that renders and tests the charts.
const HelmVersion = "4.2.0"

// Helm returns the path of conda-forge's build of Helm, else of the user's own.
func (i *Installer) Helm(ctx context.Context) (string, error) {
	name := fmt.Sprintf("helm-%s-%s-%s", HelmVersion, i.OS, i.Arch)
	dir, condaErr := i.once(ctx, name, "Installing Helm "+HelmVersion, func(dir string) error {
		return i.fromConda(ctx, dir, []string{"helm"}, "kubernetes-helm="+HelmVersion)
	})
	if condaErr == nil {
		return filepath.Join(dir, "bin", "helm"), nil
	}
	own, err := exec.LookPath("helm")
	if err != nil {
		return "", fmt.Errorf("cannot install Helm %s from conda-forge: %w\nInstall micromamba, or put Helm 4 on PATH", HelmVersion, condaErr)
	}
	fmt.Fprintf(i.Progress, "  using %s instead\n", own)
	return own, nil
}
