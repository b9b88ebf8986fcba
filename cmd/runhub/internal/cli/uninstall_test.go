package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"runhub.dev/runhub/cmd/runhub/internal/install"
)

func TestTargetLeavesNothingToTheEnvironment(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("KUBECONFIG", "a:b:")
	for _, name := range []string{"a", "b"} {
		if err := os.WriteFile(name, []byte("current-context: of-"+name), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
	for given, want := range map[struct{ kubeconfig, context string }]install.Target{
		{}:                                  {Context: "of-a", Kubeconfigs: []string{a, b}},
		{kubeconfig: "b"}:                   {Context: "of-b", Kubeconfigs: []string{b}},
		{kubeconfig: "b", context: "other"}: {Context: "other", Kubeconfigs: []string{b}},
	} {
		flags := &clusterFlags{kubeconfig: given.kubeconfig, context: given.context}
		got, err := flags.target(&rest.Config{})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%+v: error %v, and (-want +got):\n%s", given, err, diff)
		}
	}
}
