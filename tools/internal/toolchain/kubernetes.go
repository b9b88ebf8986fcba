package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
)

// KubernetesVersion is the release that the sandbox runs.
const KubernetesVersion = "1.34.3"

func kubernetesBinaries() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"}
}

// Kubernetes returns a folder with the Kubernetes binaries: the user's own, else conda-forge's
// build, else the official release.
func (i *Installer) Kubernetes(ctx context.Context) (string, error) {
	if i.KubernetesDir != "" {
		if err := checkBinaries(i.KubernetesDir, kubernetesBinaries()); err != nil {
			return "", fmt.Errorf("%s: %w; add it there, or unset the variable to have it installed", KubernetesDirEnv, err)
		}
		return filepath.Abs(i.KubernetesDir)
	}
	name := fmt.Sprintf("kubernetes-%s-%s-%s", KubernetesVersion, i.OS, i.Arch)
	dir, err := i.once(ctx, name, "Installing Kubernetes "+KubernetesVersion, func(dir string) error {
		condaErr := i.fromConda(ctx, dir, kubernetesBinaries(), "kubernetes-server="+KubernetesVersion, "kubernetes-client="+KubernetesVersion)
		if condaErr == nil {
			return nil
		}
		releaseErr := i.fromRelease(ctx, filepath.Join(dir, "bin"))
		if releaseErr == nil {
			return nil
		}
		return fmt.Errorf("cannot install Kubernetes %s.\n  conda-forge: %w\n  official release: %w\n"+
			"Install micromamba, or set %s to a folder that holds %s",
			KubernetesVersion, condaErr, releaseErr, KubernetesDirEnv, strings.Join(kubernetesBinaries(), ", "))
	})
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "bin"), nil
}

func (i *Installer) fromRelease(ctx context.Context, dir string) error {
	if i.OS != "linux" {
		return fmt.Errorf("it has no server binaries for %s", i.OS)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, name := range kubernetesBinaries() {
		url := fmt.Sprintf("%s/v%s/bin/%s/%s/%s", i.ReleaseURL, KubernetesVersion, i.OS, i.Arch, name)
		if err := downloadVerified(ctx, url, filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// downloadVerified makes the file executable only once it matches its published checksum.
func downloadVerified(ctx context.Context, url, path string) error {
	var published strings.Builder
	if err := download(ctx, url+".sha256", &published); err != nil {
		return err
	}
	want, _, _ := strings.Cut(strings.TrimSpace(published.String()), " ")

	file, err := os.Create(path)
	if err != nil {
		return err
	}
	digest := sha256.New()
	if err := errors.Join(download(ctx, url, io.MultiWriter(file, digest)), file.Close()); err != nil {
		return err
	}
	if got := hex.EncodeToString(digest.Sum(nil)); got != want {
		return errors.Join(fmt.Errorf("%s has checksum %s, but %.64q was published", url, got, want), os.Remove(path))
	}
	return os.Chmod(path, 0o755)
}

func download(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
