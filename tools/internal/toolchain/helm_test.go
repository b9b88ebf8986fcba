package toolchain

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestHelmSources(t *testing.T) {
	own := filepath.Dir(executable(t, filepath.Join(t.TempDir(), "helm"), "own"))
	brokenConda := executable(t, filepath.Join(t.TempDir(), "mamba"), "#!/bin/sh\necho no network >&2; exit 1")
	install, err := exec.LookPath("install")
	if err != nil {
		t.Fatal(err)
	}
	conda := executable(t, filepath.Join(t.TempDir(), "conda"),
		"#!/bin/sh\n"+install+` -d "$5/bin"; printf %s "$9" >"$5/new"; `+install+` "$5/new" "$5/bin/helm"`)

	for name, tc := range map[string]struct{ conda, path, wantSource, wantErr string }{
		"the pinned release comes first":   {conda: conda, path: own, wantSource: "kubernetes-helm=" + HelmVersion},
		"the user's own, without conda":    {conda: "no-such-conda", path: own, wantSource: "own"},
		"the user's own, when conda fails": {conda: brokenConda, path: own, wantSource: "own"},
		"neither":                          {conda: brokenConda, path: t.TempDir(), wantErr: "no network\nInstall micromamba, or put Helm 4 on PATH"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PATH", tc.path)
			helm, err := (&Installer{CacheDir: t.TempDir(), CondaCommands: []string{tc.conda}, Progress: io.Discard}).Helm(t.Context())
			if (err != nil) != (tc.wantErr != "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Fatalf("got error %v, want %q", err, tc.wantErr)
			}
			if got, _ := os.ReadFile(helm); string(got) != tc.wantSource {
				t.Errorf("helm came from %q, want %q", got, tc.wantSource)
			}
		})
	}
}
