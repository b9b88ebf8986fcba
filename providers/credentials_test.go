package providers

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secretReader answers every Get with the same data, or error.
type secretReader struct {
	client.Reader
	data map[string][]byte
	err  error
}

func (r secretReader) Get(_ context.Context, _ client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	if secret, ok := object.(*corev1.Secret); ok {
		secret.Data = r.data
	}
	return r.err
}

func kubeconfigFor(config *rest.Config) []byte {
	return fmt.Appendf(nil, `current-context: c
contexts: [{name: c, context: {cluster: gke_p_l_n, user: u}}]
clusters: [{name: gke_p_l_n, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: u, user: {token: %q}}]
`, config.Host, base64.StdEncoding.EncodeToString(config.CAData), config.BearerToken)
}

// replaceFile never lets a reader see a part of the content.
func replaceFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := errors.Join(os.WriteFile(path+".new", content, 0o600), os.Rename(path+".new", path)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFindCredentials(t *testing.T) {
	dir := t.TempDir()
	secret := types.NamespacedName{Namespace: "kueue", Name: "a"}
	holding := func(host string) secretReader {
		return secretReader{data: map[string][]byte{"kubeconfig": kubeconfigFor(&rest.Config{Host: host, BearerToken: "from-secret"})}}
	}
	good := holding("https://127.0.0.1")
	file := replaceFile(t, filepath.Join(dir, "good"), kubeconfigFor(&rest.Config{Host: "https://127.0.0.1", BearerToken: "from-file"}))
	t.Setenv("KUBECONFIG", file)

	for name, tc := range map[string]struct {
		member    Member
		secrets   secretReader
		wantState State
		want      string // The token or, with a state, a part of the message.
	}{
		"a Secret":                    {Member{Secret: secret}, good, "", "from-secret"},
		"a file outranks the Secret":  {Member{Kubeconfig: file, Secret: secret}, good, "", "from-file"},
		"so does a context alone":     {Member{Context: "c", Secret: secret}, good, "", "from-file"},
		"no source":                   {Member{}, good, NoCredentials, "names no kubeconfig Secret"},
		"a missing file":              {Member{Kubeconfig: filepath.Join(dir, "absent"), Secret: secret}, good, NoCredentials, "absent"},
		"an unknown context":          {Member{Kubeconfig: file, Context: "absent"}, good, InvalidCredentials, "context absent"},
		"a Secret without the key":    {Member{Secret: secret}, secretReader{}, InvalidCredentials, `kueue/a has no key "kubeconfig"`},
		"a Secret that is not safe":   {Member{Secret: secret}, holding("http://127.0.0.1"), InvalidCredentials, "not an https URL"},
		"a manager that is not there": {Member{Secret: secret}, secretReader{err: context.DeadlineExceeded}, NoCredentials, "keeps trying"},
		"a missing Secret": {
			Member{Secret: secret}, secretReader{err: apierrors.NewNotFound(corev1.Resource("secrets"), "a")}, NoCredentials, "kueue/a does not exist",
		},
		"a forbidden Secret": {
			Member{Secret: secret}, secretReader{err: apierrors.NewForbidden(corev1.Resource("secrets"), "a", errors.New("no"))},
			NoCredentials, "--kueue-namespace kueue --add-kueue-secret a`.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			access, trouble := (&credentials{manager: tc.secrets}).find(t.Context(), tc.member)
			if tc.wantState == "" {
				if trouble != nil || access.Config.BearerToken != tc.want {
					t.Errorf("got %+v, %+v; want the token %s", access, trouble, tc.want)
				}
			} else if trouble == nil || trouble.state != tc.wantState || !strings.Contains(trouble.message, tc.want) {
				t.Errorf("got %+v, want %s with %q", trouble, tc.wantState, tc.want)
			}
		})
	}
}

func TestAFileIsParsedAgainOnlyIfChangedOrDistrusted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	var c credentials
	find := func() *rest.Config {
		access, trouble := c.find(t.Context(), Member{Kubeconfig: path})
		if trouble != nil {
			t.Fatal(trouble.message)
		}
		return access.Config
	}
	replaceFile(t, path, kubeconfigFor(&rest.Config{Host: "https://127.0.0.1", BearerToken: "old"}))
	first := find()
	if find() != first {
		t.Error("an unchanged file was parsed again")
	}
	c.distrust()
	if find() == first {
		t.Error("a distrusted file was not parsed again")
	}
	replaceFile(t, path, kubeconfigFor(&rest.Config{Host: "https://127.0.0.1", BearerToken: "rotated"}))
	if got := find().BearerToken; got != "rotated" {
		t.Errorf("got the token %q after a change", got)
	}
}
