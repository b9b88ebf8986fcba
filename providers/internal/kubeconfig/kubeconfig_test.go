package kubeconfig

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFromFileChoosesTheContext(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "config", kubeconfig(server, token))
	t.Setenv("KUBECONFIG", write(t, dir, "default", kubeconfig(server, "token: default")))
	for name, tc := range map[string]struct{ path, context, wantEntry, wantToken string }{
		"the current one":      {path, "", "gke_p_l_n", credential},
		"a named one":          {path, "other", "other", "other"},
		"from the environment": {"", "main", "gke_p_l_n", "default"},
	} {
		t.Run(name, func(t *testing.T) {
			access, err := FromFile(tc.path, tc.context)
			if err != nil || access.ClusterEntry != tc.wantEntry || access.Config.BearerToken != tc.wantToken {
				t.Errorf("got %+v, %v; want entry %s and token %s", access, err, tc.wantEntry, tc.wantToken)
			}
		})
	}
}

func TestFromFileTrustsTheOperator(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "config", kubeconfig(server+", certificate-authority: ca.crt",
		"exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: plugin}"))
	write(t, dir, "ca.crt", "old")
	before, err := FromFile(path, "")
	if err != nil || before.Config.ExecProvider == nil || string(before.Config.CAData) != "old" {
		t.Fatalf("got %+v, %v; want the plugin, and the CA from beside the file", before, err)
	}
	write(t, dir, "ca.crt", "new")
	if after, err := FromFile(path, ""); err != nil || after.Digest == before.Digest {
		t.Errorf("the digest does not follow the CA's file (error: %v)", err)
	}
}

func TestFromFileRefuses(t *testing.T) {
	file := func(content string) string { return write(t, t.TempDir(), "config", content) }
	cases := map[string]struct{ path, context, want string }{
		"a missing file":     {filepath.Join(t.TempDir(), "absent"), "", "no such file"},
		"an unreadable file": {t.TempDir(), "", "is a directory"},
		"an unknown context": {file(kubeconfig(server, token)), "absent", "cannot locate context absent"},
		"a missing CA file":  {file(kubeconfig(server+", certificate-authority: ca.crt", token)), "", "ca.crt"},
		"a malformed proxy":  {file(kubeconfig(server+", proxy-url: 'ftp://u:"+credential+"@127.0.0.1'", token)), "", "proxy-url"},
		"a malformed server": {file(kubeconfig("server: 'https://u:"+credential+"@127.0.0.1:port'", token)), "", "server"},
	}
	for name, content := range malformed() {
		path := file(content)
		cases[name] = struct{ path, context, want string }{path, "", path + " is not a valid kubeconfig"}
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			access, err := FromFile(tc.path, tc.context)
			checkRefusal(t, access, err, tc.want)
		})
	}
}

func TestStamp(t *testing.T) {
	dir := t.TempDir()
	if got := Stamp(filepath.Join(dir, "config")); got != "" {
		t.Errorf("a missing file has the stamp %q", got)
	}
	stamp := func(content string, second int64) string {
		path := write(t, dir, "config", content)
		if err := os.Chtimes(path, time.Time{}, time.Unix(second, 0)); err != nil {
			t.Fatal(err)
		}
		return Stamp(path)
	}
	for name, tc := range map[string]struct {
		content  string
		second   int64
		wantSame bool
	}{
		"untouched":                 {"a", 1, true},
		"rewritten at its old size": {"b", 2, false},
		"grown within one tick":     {"ab", 1, false},
	} {
		t.Run(name, func(t *testing.T) {
			if same := stamp("a", 1) == stamp(tc.content, tc.second); same != tc.wantSame {
				t.Errorf("same = %t, want %t", same, tc.wantSame)
			}
		})
	}
}
