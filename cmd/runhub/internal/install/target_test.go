package install

import "testing"

func TestTargetIsNamedInFull(t *testing.T) {
	for name, tc := range map[string]struct {
		target     Target
		text, helm string
	}{
		"one file": {
			Target{"manager", []string{"/home/a b/config"}, "https://m.example"},
			`context "manager" (https://m.example)`, "helm uninstall r --kube-context manager --kubeconfig '/home/a b/config'",
		},
		"merged files, and a password": {
			Target{"it's", []string{"/a", "/b"}, "https://me:secret@m.example"},
			`context "it's" (https://me:xxxxx@m.example)`, `KUBECONFIG=/a:/b helm uninstall r --kube-context 'it'\''s'`,
		},
		"in a pod": {Target{Server: "https://m.example"}, "the cluster at https://m.example", "helm uninstall r --kube-context CONTEXT"},
	} {
		if text, helm := tc.target.String(), tc.target.helm("uninstall", "r"); text != tc.text || helm != tc.helm {
			t.Errorf("%s: got %s and %s, want %s and %s", name, text, helm, tc.text, tc.helm)
		}
	}
}
