package release

import (
	"os"
	"path/filepath"
	"testing"

	"runhub.dev/runhub/tools/cmd/dist/internal/errtest"
)

func TestCheckoutDescribesItself(t *testing.T) {
	dir := t.TempDir()
	for name, value := range map[string]string{
		"GIT_CONFIG_GLOBAL": os.DevNull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_CEILING_DIRECTORIES": filepath.Dir(dir), "GIT_COMMITTER_DATE": "1700000000 +0900",
	} {
		t.Setenv(name, value)
	}
	c := Checkout(dir)
	git := func(args ...string) string {
		t.Helper()
		out, err := c.run(t.Context(), nil, "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
		errtest.Must(t, err)
		return out
	}
	commit := func() (hash string) {
		git("commit", "--allow-empty", "--message=Change")
		return git("rev-parse", "HEAD")[:12]
	}
	wantVersion := func(asked, want string) {
		t.Helper()
		if got, err := c.Version(t.Context(), asked); string(got) != want {
			t.Errorf("Version(%q) = %q, %v; want %q", asked, got, err, want)
		}
	}

	_, err := c.Version(t.Context(), "")
	errtest.Want(t, err, "set VERSION")
	_, err = c.Date(t.Context(), "")
	errtest.Want(t, err, "set SOURCE_DATE_EPOCH")
	wantVersion("2.0.0", "v2.0.0")

	git("init")
	first := commit()
	git("tag", "vendor-drop")
	wantVersion("", "v0.0.0-g"+first)
	git("tag", "v1.2.3")
	wantVersion("", "v1.2.3")
	second := commit()
	wantVersion("", "v1.2.3-1-g"+second)
	errtest.Must(t, os.WriteFile(filepath.Join(dir, "file"), nil, 0o600))
	git("add", "file")
	wantVersion("", "v1.2.3-1-g"+second+"-dirty")

	for epoch, want := range map[string]int64{"": 1700000000, "86400": 86400} {
		if got, err := c.Date(t.Context(), epoch); got.Unix() != want {
			t.Errorf("Date(%q) = %v, %v; want %d", epoch, got, err, want)
		}
	}
	_, err = c.Date(t.Context(), "yesterday")
	errtest.Want(t, err, "number of seconds")
}
