package release

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// Checkout is the root folder of runhub's source.
type Checkout string

// Version checks the version that was asked for. If none was, it describes the commit.
func (c Checkout) Version(ctx context.Context, asked string) (Version, error) {
	if asked != "" {
		return ParseVersion(asked)
	}
	// A fixed length, since git's own choice grows with the clone.
	described, err := c.run(ctx, nil, "git", "describe", "--tags", "--match=v[0-9]*", "--always", "--abbrev=12", "--dirty")
	if err != nil {
		return "", fmt.Errorf("git cannot tell the version, so set VERSION: %w", err)
	}
	if !strings.HasPrefix(described, "v") { // No tag yet, so a bare hash.
		described = "v0.0.0-g" + described
	}
	return ParseVersion(described)
}

// Date returns the time for everything in a release: SOURCE_DATE_EPOCH's value, else the commit's.
func (c Checkout) Date(ctx context.Context, epoch string) (time.Time, error) {
	if epoch == "" {
		var err error
		if epoch, err = c.run(ctx, nil, "git", "log", "-1", "--no-show-signature", "--format=%ct"); err != nil {
			return time.Time{}, fmt.Errorf("git cannot tell the date, so set SOURCE_DATE_EPOCH: %w", err)
		}
	}
	seconds, err := strconv.ParseUint(epoch, 10, 33) // What a plain tar header holds.
	if err != nil {
		return time.Time{}, fmt.Errorf("SOURCE_DATE_EPOCH is %q, but must be a number of seconds since 1970", epoch)
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}

// Compile builds the programs into dir, statically and with no trace of this machine.
func (c Checkout) Compile(ctx context.Context, version Version, platform Platform, dir string) error {
	env := []string{
		"GOOS=" + platform.OS, "GOARCH=" + platform.Arch, "CGO_ENABLED=0",
		// Go's defaults, in place of whatever the user has set.
		"GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off", "GOFLAGS=-mod=readonly", "GOWORK=off",
	}
	// The tags repeat what CGO_ENABLED=0 implies. A build with cgo that has them too compiles the same packages.
	_, err := c.run(ctx, env, "go", "build", "-trimpath", "-tags=netgo,osusergo", "-buildvcs=false", "-gcflags=all=-dwarf=false",
		"-ldflags=-s -w -X runhub.dev/runhub/cmd/internal/version.release="+string(version),
		"-o", dir+string(filepath.Separator), "./cmd/...")
	return err
}

func (c Checkout) run(ctx context.Context, env []string, program string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = string(c), &stderr
	cmd.Env = append(cmd.Environ(), env...)
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w: %s", program, args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), nil
}
