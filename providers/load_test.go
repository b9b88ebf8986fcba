package providers

import (
	"path/filepath"
	"strings"
	"testing"
)

const twoContexts = `current-context: gke
contexts: [{name: gke, context: {cluster: gke_p_l_n, user: u}}, {name: plain, context: {cluster: plain, user: u}}]
clusters:
- {name: gke_p_l_n, cluster: {server: "https://127.0.0.1:1", certificate-authority: ca.crt}}
- {name: plain, cluster: {server: "https://127.0.0.1:2"}}
users: [{name: u, user: {token: s3cret}}]
`

func TestLoadKubeconfig(t *testing.T) {
	dir := t.TempDir()
	ca := replaceFile(t, filepath.Join(dir, "ca.crt"), []byte("ca"))
	path := replaceFile(t, filepath.Join(dir, "config"), []byte(twoContexts))
	for name, tc := range map[string]struct {
		env, path, context, wantHost, wantCAFile string
		want                                     Identity
	}{
		"the current context":  {filepath.Join(dir, "absent"), path, "", "https://127.0.0.1:1", ca, Identity{"p", "l", "n"}},
		"from the environment": {path, "", "plain", "https://127.0.0.1:2", "", Identity{}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KUBECONFIG", tc.env)
			loaded, err := LoadKubeconfig(tc.path, tc.context)
			config, identity := loaded.Config, loaded.Identity
			if err != nil || identity != tc.want || config.Host != tc.wantHost || config.CAFile != tc.wantCAFile || len(config.CAData) > 0 {
				t.Errorf("got %v, %+v, %v; want %+v", config, identity, err, tc)
			}
		})
	}
}

func TestLoadKubeconfigRefuses(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	file := func(from, to string) string {
		return replaceFile(t, filepath.Join(t.TempDir(), "config"), []byte(strings.Replace(twoContexts, from, to, 1)))
	}
	const none = "found no kubeconfig; pass --kubeconfig, or set KUBECONFIG"
	for name, tc := range map[string]struct{ path, context, want string }{
		"no kubeconfig":          {"", "", none},
		"a context and no file":  {"", "typo", "typo: " + none},
		"a missing file":         {filepath.Join(t.TempDir(), "absent"), "", "absent: no such file"},
		"an unknown context":     {file("", ""), "typo", "context typo"},
		"no current context":     {file("current-context: gke", ""), "", "no current-context"},
		"two users of one name":  {file("users: [", "users: [{name: u, user: {token: s3cret}}, "), "", "not a valid kubeconfig"},
		"a password in a proxy":  {file(`:2"`, `:2", proxy-url: "ftp://u:s3cret@127.0.0.1"`), "plain", "proxy-url"},
		"a password in a server": {file("127.0.0.1:2", "u:s3cret@127.0.0.1:port"), "plain", "server"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := LoadKubeconfig(tc.path, tc.context)
			if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("got %v, want %q and no credential", err, tc.want)
			}
		})
	}
}
