package toolchain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// fromConda installs conda-forge's packages under prefix, with the first package manager that
// leaves all the binaries in its bin folder.
func (i *Installer) fromConda(ctx context.Context, prefix string, binaries []string, packages ...string) error {
	args := append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}, packages...)
	var failures []error
	for _, command := range i.CondaCommands {
		if _, err := exec.LookPath(command); err != nil {
			continue
		}
		_, err := output(exec.CommandContext(ctx, command, args...))
		if err == nil {
			err = checkBinaries(filepath.Join(prefix, "bin"), binaries)
		}
		if err == nil {
			return nil
		}
		failures = append(failures, err, os.RemoveAll(prefix))
	}
	if failures == nil {
		return fmt.Errorf("none of %s is on PATH", strings.Join(i.CondaCommands, ", "))
	}
	return errors.Join(failures...)
}

func checkBinaries(dir string, names []string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
			return fmt.Errorf("%s has no executable %s", dir, name)
		}
	}
	return nil
}
