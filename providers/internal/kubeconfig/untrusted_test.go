package kubeconfig

import (
	"fmt"
	"strings"
	"testing"
)

const (
	// credential must not appear in any error. It is also valid base64.
	credential = "hunter22"
	server     = "server: 'https://127.0.0.1:6443'"
	token      = "token: " + credential
)

// kubeconfig returns one whose current context has these fields in its cluster and its user.
func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: main
contexts:
- {name: main, context: {cluster: gke_p_l_n, user: hub}}
- {name: other, context: {cluster: other, user: other}}
clusters:
- {name: gke_p_l_n, cluster: {%s}}
- {name: other, cluster: {server: 'https://127.0.0.1:7443', insecure-skip-tls-verify: true}}
users:
- {name: hub, user: {%s}}
- {name: other, user: {token: other}}
`, cluster, user)
}

// malformed returns kubeconfigs that cannot be parsed. The parser's errors quote some of them.
func malformed() map[string]string {
	return map[string]string{
		"a bare token":       credential,
		"broken YAML":        kubeconfig(server, "token: *"+credential),
		"a foreign kind":     "apiVersion: v1\nkind: " + credential,
		"a list for a token": kubeconfig(server, "token: ["+credential+"]"),
		"a user twice":       kubeconfig(server, token) + "- {name: hub, user: {" + token + "}}",
	}
}

func checkRefusal(t *testing.T, access Access, err error, want string) {
	t.Helper()
	if err == nil || access.Config != nil {
		t.Fatalf("got %+v, %v; want only an error", access, err)
	}
	if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), credential) {
		t.Errorf("got %q, want %q and no credential", err, want)
	}
}

func TestFromUntrustedRefuses(t *testing.T) {
	const noContext = "does not lead to a cluster and a user"
	good := kubeconfig(server, token)
	cases := map[string]struct{ content, want string }{
		"an exec plugin":        {kubeconfig(server, "exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: "+credential+"}"), "an exec plugin"},
		"an auth provider":      {kubeconfig(server, "auth-provider: {name: oidc, config: {id-token: "+credential+"}}"), "an auth-provider"},
		"a token file":          {kubeconfig(server, "tokenFile: "+credential), "a file path"},
		"a certificate file":    {kubeconfig(server, "client-certificate: "+credential), "a file path"},
		"a key file":            {kubeconfig(server, "client-key: "+credential), "a file path"},
		"a CA file":             {kubeconfig(server+", certificate-authority: "+credential, token), "a file path"},
		"a proxy":               {kubeconfig(server+", proxy-url: 'http://u:"+credential+"@127.0.0.1:3128'", token), "a proxy-url"},
		"unverified TLS":        {kubeconfig(server+", insecure-skip-tls-verify: true", token), "insecure-skip-tls-verify"},
		"plain HTTP":            {kubeconfig("server: 'http://127.0.0.1:8080'", token), "not an https URL"},
		"no scheme":             {kubeconfig("server: '127.0.0.1:6443'", token), "not an https URL"},
		"no host":               {kubeconfig("server: 'https://:6443'", token), "not an https URL"},
		"no server":             {kubeconfig("", token), "not an https URL"},
		"a password":            {kubeconfig(server, "username: u, password: "+credential), "a password"},
		"a password in the URL": {kubeconfig("server: 'https://u:"+credential+"@127.0.0.1'", token), "a password"},
		"nothing":               {"", noContext},
		"an unknown context":    {strings.Replace(good, "current-context: main", "current-context: "+credential, 1), noContext},
		"an unknown user":       {strings.Replace(good, "user: hub", "user: "+credential, 1), noContext},
		"no user":               {strings.Replace(good, ", user: hub", "", 1), noContext},
		"half a key pair":       {kubeconfig(server, "client-certificate-data: "+credential), "client-key-data"},
	}
	for name, content := range malformed() {
		cases[name] = struct{ content, want string }{content, "not a valid kubeconfig"}
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			access, err := FromUntrusted([]byte(tc.content))
			checkRefusal(t, access, err, tc.want)
		})
	}
}

func TestFromUntrustedJudgesOnlyTheCurrentContext(t *testing.T) {
	access, err := FromUntrusted([]byte(kubeconfig(server+", certificate-authority-data: Y2E=", token)))
	if err != nil {
		t.Fatal(err)
	}
	config := access.Config
	if access.ClusterEntry != "gke_p_l_n" || config.Host != "https://127.0.0.1:6443" ||
		config.BearerToken != credential || string(config.CAData) != "ca" || config.Insecure {
		t.Errorf("got %+v", access)
	}
}

func TestDigest(t *testing.T) {
	original := kubeconfig(server, token)
	for name, tc := range map[string]struct {
		content  string
		wantSame bool
	}{
		"a comment":       {original + "# rotated\n", true},
		"another context": {strings.Replace(original, "token: other", "token: new", 1), true},
		"the token":       {kubeconfig(server, "token: new"), false},
		"the server":      {kubeconfig("server: 'https://127.0.0.1:1'", token), false},
		"the CA":          {kubeconfig(server+", certificate-authority-data: Y2E=", token), false},
		"a certificate":   {kubeconfig(server, token+", client-certificate-data: YQ==, client-key-data: Yg=="), false},
	} {
		t.Run(name, func(t *testing.T) {
			before, _ := FromUntrusted([]byte(original))
			after, err := FromUntrusted([]byte(tc.content))
			if same := before.Digest == after.Digest; err != nil || same != tc.wantSame {
				t.Errorf("same = %t, %v; want %t", same, err, tc.wantSame)
			}
		})
	}
}
