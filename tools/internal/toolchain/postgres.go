package toolchain

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
)

// PostgresVersion is the release that the history is tested on.
const PostgresVersion = "18"

// Postgres returns the folder of conda-forge's build of the server, else of the user's own.
func (i *Installer) Postgres(ctx context.Context) (string, error) {
	name := fmt.Sprintf("postgresql-%s-%s-%s", PostgresVersion, i.OS, i.Arch)
	dir, condaErr := i.once(ctx, name, "Installing PostgreSQL "+PostgresVersion, func(dir string) error {
		return i.fromConda(ctx, dir, []string{"initdb", "postgres"}, "postgresql="+PostgresVersion)
	})
	if condaErr == nil {
		return filepath.Join(dir, "bin"), nil
	}
	own, err := exec.LookPath("initdb")
	if err != nil {
		return "", fmt.Errorf("cannot install PostgreSQL %s from conda-forge: %w\nInstall micromamba, or put the folder of initdb on PATH", PostgresVersion, condaErr)
	}
	fmt.Fprintf(i.Progress, "  using %s instead\n", own)
	return filepath.Dir(own), nil
}
