// Package toolchain installs the pinned programs of the sandbox into a per-user cache.
package toolchain

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Environment variables that steer the installation.
const (
	CacheDirEnv      = "RUNHUB_CACHE_DIR"
	KubernetesDirEnv = "RUNHUB_KUBERNETES_DIR"
	UnoptimizedEnv   = "RUNHUB_UNOPTIMIZED"
)

// progressInterval is how often a slow step says that it is still at work.
const progressInterval = 30 * time.Second

// Installer finds or installs programs. Concurrent installers may share a cache.
type Installer struct {
	// CacheDir holds what was installed.
	CacheDir string
	// ProgramsDir has one Go module for each Go program.
	ProgramsDir string
	// KubernetesDir, if set, is the user's own folder of Kubernetes binaries.
	KubernetesDir string
	// Unoptimized is true if GOFLAGS turns the compiler's optimizations off. Such builds are kept apart,
	// so that no test or benchmark runs one.
	Unoptimized bool
	// CondaCommands are the package managers to try, in order.
	CondaCommands []string
	// ReleaseURL is the root of the official Kubernetes downloads.
	ReleaseURL string
	// OS and Arch select the download.
	OS, Arch string
	// Progress receives a line for each slow step.
	Progress io.Writer
}

// FromEnvironment returns the installer for this user and the checkout around the working directory.
func FromEnvironment(ctx context.Context, progress io.Writer) (*Installer, error) {
	cacheDir := os.Getenv(CacheDirEnv)
	if cacheDir == "" {
		userCache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; set %s to a folder for the sandbox's programs", err, CacheDirEnv)
		}
		cacheDir = filepath.Join(userCache, "runhub")
	}
	cacheDir, err := filepath.Abs(cacheDir)
	if err != nil {
		return nil, err
	}
	root, err := output(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "runhub.dev/runhub"))
	if err != nil {
		return nil, fmt.Errorf("the sandbox needs Go, and must be run inside a runhub checkout: %w", err)
	}
	return &Installer{
		CacheDir:      cacheDir,
		ProgramsDir:   filepath.Join(root, "tools", "programs"),
		KubernetesDir: os.Getenv(KubernetesDirEnv),
		Unoptimized:   os.Getenv(UnoptimizedEnv) != "",
		CondaCommands: []string{"micromamba", "mamba", "conda"},
		ReleaseURL:    "https://dl.k8s.io/release",
		OS:            runtime.GOOS,
		Arch:          runtime.GOARCH,
		Progress:      progress,
	}, nil
}

// once fills the cache folder called name, unless an earlier call completed it.
func (i *Installer) once(ctx context.Context, name, activity string, fill func(dir string) error) (string, error) {
	dir := filepath.Join(i.CacheDir, name)
	if err := os.MkdirAll(i.CacheDir, 0o755); err != nil {
		return "", fmt.Errorf("%w; set %s to a folder that you can write", err, CacheDirEnv)
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 200*time.Millisecond); err != nil {
		return "", fmt.Errorf("waiting for another installation of %s: %w", name, err)
	}
	defer lock.Close()

	marker := filepath.Join(dir, ".complete")
	if _, err := os.Stat(marker); err == nil {
		return dir, nil
	}
	if err := os.RemoveAll(dir); err != nil { // What an interrupted run left.
		return "", err
	}
	if err := i.report(activity, func() error { return fill(dir) }); err != nil {
		return "", err
	}
	return dir, os.WriteFile(marker, nil, 0o644)
}

func (i *Installer) report(activity string, work func() error) error {
	fmt.Fprintf(i.Progress, "%s (once; kept in %s)\n", activity, i.CacheDir)
	start := time.Now()
	result := make(chan error, 1)
	go func() { result <- work() }()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case err := <-result:
			return err
		case <-ticker.C:
			fmt.Fprintf(i.Progress, "  still working, %s so far\n", time.Since(start).Round(time.Second))
		}
	}
}

// output runs cmd and returns what it printed. An error quotes its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSpace(string(stdout)), nil
}
