package kubeconfig

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

// FuzzFromUntrusted judges the client settings that come out, and not the kubeconfig that went in.
func FuzzFromUntrusted(f *testing.F) {
	f.Add(kubeconfig(server, token))
	f.Add(kubeconfig(server+", proxy-url: 'http://127.0.0.1:1'", "tokenFile: absent"))
	f.Add(kubeconfig(server+", insecure-skip-tls-verify: true", "exec: {command: absent}"))
	f.Add(kubeconfig(server+", certificate-authority-data: YQ==, tls-server-name: a", "client-certificate-data: YQ==, client-key-data: YQ==, as: b"))
	f.Fuzz(func(t *testing.T, content string) {
		access, err := FromUntrusted([]byte(content))
		if (err == nil) != (access.Config != nil) {
			t.Fatalf("got %+v and %v, want one of them", access.Config, err)
		} else if err == nil {
			checkHarmless(t, access.Config)
		}
	})
}

// FuzzCredentials puts a credential in each place that can hold one, amid any text that stays
// within its entry. An error may quote the name of an entry.
func FuzzCredentials(f *testing.F) {
	f.Add("", "", "")
	f.Add("*", "", "as-uid: '1'")
	f.Add("[", "]", "client-certificate-data: YQ==")
	f.Add("%", "/", "username: a")
	f.Fuzz(func(t *testing.T, before, after, beside string) {
		if text := before + after + beside; strings.Contains(text, credential) || strings.ContainsAny(text, "\n\r\u0085\u2028\u2029") {
			return
		}
		secret := before + credential + after
		for _, content := range []string{
			kubeconfig(server, "token: "+secret+", "+beside),
			kubeconfig(server, "password: "+secret+", "+beside),
			kubeconfig(server, "client-key-data: "+secret+", "+beside),
			kubeconfig("server: 'https://user:"+secret+"@127.0.0.1', "+beside, token),
			kubeconfig(server+", proxy-url: 'http://user:"+secret+"@127.0.0.1', "+beside, token),
		} {
			if access, err := FromUntrusted([]byte(content)); err == nil {
				checkHarmless(t, access.Config)
			} else if strings.Contains(err.Error(), credential) {
				t.Errorf("%q quotes the credential in:\n%s", err, content)
			}
		}
	})
}

// checkHarmless allows settings by name, so that one which a later client-go adds is refused too.
func checkHarmless(t *testing.T, config *rest.Config) {
	t.Helper()
	harmless := &rest.Config{
		Host: config.Host, BearerToken: config.BearerToken, Impersonate: config.Impersonate, DisableCompression: config.DisableCompression,
		TLSClientConfig: rest.TLSClientConfig{ServerName: config.ServerName, CAData: config.CAData, CertData: config.CertData, KeyData: config.KeyData},
	}
	if !reflect.DeepEqual(config, harmless) {
		t.Errorf("accepted more than a server and inline credentials: %v", config)
	}
	if host, err := url.Parse(config.Host); err != nil || host.Scheme != "https" || host.User != nil {
		t.Errorf("accepted the server %q", config.Host)
	}
}
