package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Build returns the path of a Go program, built from the tool directive of its module in ProgramsDir.
// The tags are added to those in GOFLAGS, so that packages which are compiled already are reused.
func (i *Installer) Build(ctx context.Context, program string, tags ...string) (string, error) {
	pins, err := os.ReadFile(filepath.Join(i.ProgramsDir, program, "go.mod"))
	if err != nil {
		return "", err
	}
	own, _ := os.ReadFile(filepath.Join(i.ProgramsDir, program, "main.go")) // Most have none.
	digest := sha256.Sum256(append(pins, own...))
	name := fmt.Sprintf("%s-%x-%s-%s", program, digest[:6], i.OS, i.Arch)
	if i.Unoptimized {
		name += "-unoptimized"
	}
	dir, err := i.once(ctx, name, "Building "+program, func(dir string) error {
		usual, err := output(i.goCommand(ctx, program, "list", "-f", `{{join context.BuildTags ","}}`, "runtime"))
		if err != nil {
			return err
		}
		all := strings.Join(append([]string{usual}, tags...), ",")
		_, err = output(i.goCommand(ctx, program, "build", "-tags="+all, "-ldflags=-s -w", "-o", filepath.Join(dir, program), "tool"))
		return err
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, program), nil
}

// Source returns the folder of a module at the version that a program pins, for its manifests.
func (i *Installer) Source(ctx context.Context, program, module string) (string, error) {
	answer, err := output(i.goCommand(ctx, program, "mod", "download", "-json", module))
	if err != nil {
		return "", err
	}
	var download struct{ Dir string }
	if err := json.Unmarshal([]byte(answer), &download); err != nil {
		return "", fmt.Errorf("locating %s: %w", module, err)
	}
	return download.Dir, nil
}

func (i *Installer) goCommand(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = filepath.Join(i.ProgramsDir, program)
	cmd.Env = append(cmd.Environ(), "GOWORK=off")
	return cmd
}
