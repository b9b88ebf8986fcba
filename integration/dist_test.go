package integration

import (
	"crypto/sha256"
	"crypto/x509"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

const distVersion = "v9.8.7-test.1"

// shippedSuite tries what an operator is handed. The scenarios take turns, since each has its own hub.
func shippedSuite(t *testing.T) {
	r := newScriptedRig(t).withKueue(t, "v1beta2")
	for name, scenario := range map[string]func(*testing.T, *rig){
		"monitoring names real series": monitoringNamesRealSeries,
		"from make dist":               installedFromDist,
		"from go install":              installedByGo,
	} {
		t.Run(name, func(t *testing.T) {
			r.clear(t)
			scenario(t, r)
		})
	}
}

func installedFromDist(t *testing.T, r *rig) {
	dist := t.TempDir()
	// On Linux these are one platform. Elsewhere the second is for the images.
	platforms := fmt.Sprintf("%s/%s,linux/%[2]s", runtime.GOOS, runtime.GOARCH)
	output(t, exec.CommandContext(t.Context(), "make", "-C", "..", "dist", "VERSION="+distVersion, "PLATFORMS="+platforms, "DIST="+dist))
	checkChecksums(t, dist)
	unpack := func(suffix string) string {
		name := "runhub_" + distVersion + "_" + suffix
		return filepath.Join(untar(t, filepath.Join(dist, name+".tar.gz")), name)
	}

	linux := unpack("linux_" + runtime.GOARCH)
	for _, program := range []string{"runhub", "runhub-spoke"} {
		checkStatic(t, filepath.Join(linux, program))
		checkImage(t, filepath.Join(dist, program+"_"+distVersion+"_image.tar"), filepath.Join(linux, program))
	}
	charts, err := filepath.Glob(filepath.Join(unpack("config"), "config", "charts", "*", "Chart.yaml"))
	must(t, err)
	must(t, equal("charts", len(charts), 2))
	for _, chart := range charts {
		wantText(t, string(contentOf(t, chart)), fmt.Sprintf("\nversion: %q", distVersion[1:]), fmt.Sprintf("\nappVersion: %q", distVersion))
	}

	bin := unpack(runtime.GOOS + "_" + runtime.GOARCH)
	wantText(t, output(t, r.box.Command(filepath.Join(bin, "runhub-spoke"), "--version")), distVersion)
	plugin := r.box.Command(r.box.Kubectl(), "runhub", "version")
	plugin.Env = append(plugin.Env, "PATH="+bin)
	wantText(t, output(t, plugin), "runhub "+distVersion+" ")
	hub := r.recordWith(t, filepath.Join(bin, "runhub"))
	awaitMetric(t, hub, fmt.Sprintf("runhub_build_info{go_version=%q,version=%q}", runtime.Version(), distVersion), 1)
}

// installedByGo builds the last commit, not the working tree, so it also finds a file that git ignores.
func installedByGo(t *testing.T, r *rig) {
	checkout, err := filepath.Abs("..")
	must(t, err)
	clone, bin := t.TempDir(), t.TempDir()
	output(t, exec.CommandContext(t.Context(), "git", "clone", "--quiet", "--depth=1", "file://"+checkout, clone))
	// With the flags of `make build`, whose compiled dependencies it reuses.
	install := exec.CommandContext(t.Context(), "go", "install", "./cmd/...")
	install.Dir = clone
	install.Env = append(install.Environ(), "GOBIN="+bin)
	output(t, install)
	must(t, os.RemoveAll(clone))

	wantText(t, output(t, r.box.Command(filepath.Join(bin, "runhub-spoke"), "--version")), "runhub-spoke version")
	r.recordWith(t, filepath.Join(bin, "runhub"))
}

// recordWith has that binary install its own manifests, and record a run.
func (r *rig) recordWith(t *testing.T, binary string) *sandbox.Hub {
	t.Helper()
	r.kubectl(t, r.Manager, "delete", "customresourcedefinition", "mlruns.runhub.dev")
	must(t, r.Install(binary))
	hub, err := r.StartHub(t.Context(), sandbox.HubOptions{Binary: binary, Config: briskProbes})
	must(t, err)
	supervise(t, hub.Process)
	awaitMetric(t, hub, fmt.Sprintf("runhub_worker_connected{cluster=%q}", r.b.Name), 1)
	r.barrier(t, r.b)
	awaitMetric(t, hub, fmt.Sprintf("runhub_runs_finished_total{phase=%q}", v1alpha1.PhaseSucceeded), 1)
	return hub
}

func checkChecksums(t *testing.T, dist string) {
	t.Helper()
	archives, err := filepath.Glob(filepath.Join(dist, "runhub*"))
	must(t, err)
	var want strings.Builder
	for _, archive := range archives {
		fmt.Fprintf(&want, "%x  %s\n", sha256.Sum256(contentOf(t, archive)), filepath.Base(archive))
	}
	must(t, equal("SHA256SUMS", string(contentOf(t, filepath.Join(dist, "SHA256SUMS"))), want.String()))
}

func checkStatic(t *testing.T, binary string) {
	t.Helper()
	file, err := elf.Open(binary)
	must(t, err)
	defer file.Close()
	must(t, equal(binary+" needs a loader", slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool {
		return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC
	}), false))
	info, err := buildinfo.ReadFile(binary)
	must(t, err)
	wantText(t, info.String(), "-trimpath=true") // Or its bytes would depend on where the checkout is.
}

// checkImage expects an image that runs that very binary, not as root, and can verify TLS.
func checkImage(t *testing.T, archive, binary string) {
	t.Helper()
	top, err := layout.ImageIndexFromPath(untar(t, archive))
	must(t, err)
	tags, err := top.IndexManifest()
	must(t, err)
	index, err := top.ImageIndex(tags.Manifests[0].Digest)
	must(t, err)
	platforms, err := index.IndexManifest()
	must(t, err)
	image, err := index.Image(platforms.Manifests[0].Digest)
	must(t, err)
	config, err := image.ConfigFile()
	must(t, err)
	entrypoint := "/" + filepath.Base(binary)
	must(t, equal("platform, user and entrypoint",
		append([]string{config.Platform().String(), config.Config.User}, config.Config.Entrypoint...), []string{"linux/" + runtime.GOARCH, "65532:65532", entrypoint}))

	root, files := t.TempDir(), mutate.Extract(image)
	defer files.Close()
	extract := exec.CommandContext(t.Context(), "tar", "-xpf", "-", "-C", root)
	extract.Stdin = files
	output(t, extract)
	info, err := os.Stat(root + entrypoint)
	must(t, err)
	must(t, equal("the binary's mode", info.Mode(), 0o755))
	must(t, equal("the binary's checksum", sha256.Sum256(contentOf(t, root+entrypoint)), sha256.Sum256(contentOf(t, binary))))
	must(t, equal("has CA roots", x509.NewCertPool().AppendCertsFromPEM(contentOf(t, root+"/etc/ssl/certs/ca-certificates.crt")), true))
}

// untar unpacks as a user would, into a new folder.
func untar(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	output(t, exec.CommandContext(t.Context(), "tar", "-xf", archive, "-C", dir))
	return dir
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}
