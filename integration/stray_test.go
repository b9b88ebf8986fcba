package integration

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// strayAdviceIsSafe pastes the command that removes a stray into a shell on each cluster. There the
// context that it names, and the current one, lead to that cluster.
func strayAdviceIsSafe(t *testing.T, r *rig) {
	s := r.submit(t, r.newNamespace(t), "train")
	stray := s.dispatch(r.a)
	awaitSecondAfter(t, stray.CreationTimestamp.Time)
	current := s.dispatch(r.b)
	run := s.await(canonical(current), condition(v1alpha1.ConditionStrayCopy, true))
	_, command, found := strings.Cut(meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionStrayCopy).Message, "remove it there: ")
	must(t, equal("a command is offered", found, true))

	paste := func(on *sandbox.Cluster) error {
		config, err := clientcmd.LoadFromFile(on.Kubeconfig)
		must(t, err)
		config.Contexts["gke_ml-americas_us-east4_gke-a"] = config.Contexts[config.CurrentContext]
		shell := exec.Command("sh", "-c", command)
		shell.Env = []string{"PATH=" + filepath.Dir(r.box.Kubectl()), "HOME=" + t.TempDir(), "KUBECONFIG=" + writeKubeconfig(t, filepath.Join(t.TempDir(), "config"), config)}
		return shell.Run()
	}
	for _, innocent := range []placed{{s.js, r.Manager}, current} {
		must(t, equal("it fails on "+innocent.on.Name, paste(innocent.on) != nil, true))
		must(t, innocent.on.Client.Get(t.Context(), client.ObjectKeyFromObject(innocent), innocent.DeepCopy()))
	}
	must(t, paste(r.a))
	s.await(canonical(current), ends(v1alpha1.EndDeleted, open), condition(v1alpha1.ConditionStrayCopy, false))
}
