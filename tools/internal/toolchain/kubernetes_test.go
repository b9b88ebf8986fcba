package toolchain

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// release serves binaries whose content is their source, "release", followed by damage.
func release(t *testing.T, damage string) *httptest.Server {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/v"+KubernetesVersion+"/bin/linux/arm64/{file}", func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.PathValue("file"), ".sha256") {
			fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte("release")))
			return
		}
		fmt.Fprint(w, "release"+damage)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func executable(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

func installer(t *testing.T, server *httptest.Server) *Installer {
	t.Helper()
	return &Installer{
		CacheDir: t.TempDir(), CondaCommands: []string{"no-such-conda"}, ReleaseURL: server.URL,
		OS: "linux", Arch: "arm64", Progress: io.Discard,
	}
}

func TestKubernetesSources(t *testing.T) {
	own := t.TempDir()
	for _, name := range kubernetesBinaries() {
		executable(t, filepath.Join(own, name), "own")
	}
	brokenConda := executable(t, filepath.Join(t.TempDir(), "mamba"), "#!/bin/sh\necho no network >&2; exit 1")
	conda := executable(t, filepath.Join(t.TempDir(), "conda"), "#!/bin/sh\nmkdir -p \"$5/bin\"; cd \"$5/bin\"\n"+
		"for f in "+strings.Join(kubernetesBinaries(), " ")+"; do printf conda >$f; chmod +x $f; done")

	cases := map[string]struct {
		adjust     func(*Installer)
		damage     string
		wantSource string
		wantErr    []string
	}{
		"the user's folder comes first": {
			adjust:     func(i *Installer) { i.KubernetesDir, i.CondaCommands = own, []string{conda} },
			wantSource: "own",
		},
		"an incomplete folder is an error, not a reason to download": {
			adjust:  func(i *Installer) { i.KubernetesDir = t.TempDir() },
			wantErr: []string{KubernetesDirEnv, "kube-apiserver"},
		},
		"the first conda that works": {
			adjust:     func(i *Installer) { i.CondaCommands = []string{"no-such-conda", brokenConda, conda} },
			wantSource: "conda",
		},
		"the release, when conda fails": {
			adjust:     func(i *Installer) { i.CondaCommands = []string{brokenConda} },
			wantSource: "release",
		},
		"a download that fails its checksum": {
			adjust:  func(*Installer) {},
			damage:  "!",
			wantErr: []string{"has checksum", "Install micromamba"},
		},
		"nothing works": {
			adjust:  func(i *Installer) { i.CondaCommands, i.Arch = []string{brokenConda}, "riscv64" },
			wantErr: []string{"no network", "404", "Install micromamba", KubernetesDirEnv},
		},
		"no release for this system": {
			adjust:  func(i *Installer) { i.OS = "darwin" },
			wantErr: []string{"no server binaries for darwin"},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			i := installer(t, release(t, tc.damage))
			tc.adjust(i)
			dir, err := i.Kubernetes(t.Context())
			for _, want := range tc.wantErr {
				if err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got error %v, want one with %q", err, want)
				}
			}
			if tc.wantErr != nil {
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if err := checkBinaries(dir, kubernetesBinaries()); err != nil {
				t.Error(err)
			}
			if got, _ := os.ReadFile(filepath.Join(dir, "kubectl")); string(got) != tc.wantSource {
				t.Errorf("kubectl came from %q, want %q", got, tc.wantSource)
			}
		})
	}
}

func TestOnlyACompleteInstallationIsKept(t *testing.T) {
	i := installer(t, release(t, "!"))
	if _, err := i.Kubernetes(t.Context()); err == nil {
		t.Fatal("a damaged download was accepted")
	}
	if _, err := i.Kubernetes(t.Context()); err == nil {
		t.Fatal("the damaged download was taken from the cache")
	}
	good := release(t, "")
	i.ReleaseURL = good.URL
	if _, err := i.Kubernetes(t.Context()); err != nil {
		t.Fatal(err)
	}
	good.Close()
	if _, err := i.Kubernetes(t.Context()); err != nil {
		t.Errorf("a second call did not use the cache: %v", err)
	}
}
