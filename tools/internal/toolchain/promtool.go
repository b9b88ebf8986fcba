package toolchain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Promtool returns the path of the user's own promtool, else of Debian's build. conda-forge's
// prometheus package has only the server.
func (i *Installer) Promtool(ctx context.Context) (string, error) {
	if own, err := exec.LookPath("promtool"); err == nil {
		return own, nil
	}
	dir, err := i.once(ctx, fmt.Sprintf("promtool-%s-%s", i.OS, i.Arch), "Unpacking promtool", func(dir string) error {
		return unpackPromtool(ctx, dir)
	})
	if err != nil {
		return "", fmt.Errorf("cannot get promtool through apt: %w\nPut promtool, which comes with Prometheus, on PATH", err)
	}
	return filepath.Join(dir, "promtool"), nil
}

// unpackPromtool does not install the package, which would need root and start a server.
func unpackPromtool(ctx context.Context, dir string) error {
	work := filepath.Join(dir, "apt")
	if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	apt := func(args ...string) error {
		cmd := exec.CommandContext(ctx, "apt-get", append([]string{"-qq", "-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}, args...)...)
		cmd.Dir = work
		_, err := output(cmd)
		return err
	}
	if err := apt("update"); err != nil {
		return err
	}
	// Newer releases give it a package of its own.
	if ownErr := apt("download", "promtool"); ownErr != nil {
		if err := apt("download", "prometheus"); err != nil {
			return errors.Join(ownErr, err)
		}
	}
	debs, _ := fs.Glob(os.DirFS(work), "*.deb") // Only a bad pattern is an error.
	if len(debs) != 1 {
		return fmt.Errorf("apt-get downloaded %q, not one package", debs)
	}
	if _, err := output(exec.CommandContext(ctx, "dpkg-deb", "--extract", filepath.Join(work, debs[0]), work)); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, "usr", "bin", "promtool"), filepath.Join(dir, "promtool"))
}
