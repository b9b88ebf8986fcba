package integration

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/tools/sandbox"
)

// TestDemo runs the program behind `make demo`, `make sandbox` and `make sandbox-down`.
func TestDemo(t *testing.T) {
	program, dir := filepath.Join(t.TempDir(), "sandbox"), filepath.Join(t.TempDir(), "with space")
	output(t, exec.Command("go", "build", "-race", "-o", program, "../tools/cmd/sandbox"))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(program, append(args, "--dir", dir)...)
		cmd.Env = append(cmd.Environ(), sandbox.RaceEnv(dir))
		return cmd
	}
	t.Cleanup(func() {
		output(t, command("down"))
		must(t, sandbox.Alarms(dir))
	})
	running := func() bool { return strings.Contains(output(t, exec.Command("ps", "-A", "-ww", "-o", "args")), dir) }

	t.Log("Ctrl-C during start-up")
	up := command("up")
	progress, err := up.StdoutPipe()
	must(t, err)
	must(t, up.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "Starting three API servers") {
			must(t, equal("processes run", running(), true))
			must(t, up.Process.Signal(os.Interrupt))
		}
	}
	must(t, equal("it failed", up.Wait() != nil, true))
	eventually(t, func() error { return equal("processes are left", running(), false) })

	t.Log("The demo, with another JobSet's pod in each pool of the worker where it needs pools to itself")
	output(t, command("up"))
	occupyEveryPool(t, filepath.Join(dir, "worker-a.kubeconfig"))
	shown := output(t, command("demo", "--full", runhub))
	for _, pattern := range []string{
		`(?m)^worker-a +ml-americas +us-east4 +gke-a +Config +Connected `,
		`(?m)^finetune-\S+ +Succeeded +\S+ +worker-[ab] +1 `,
		`(?m)^evaluate-\S+ +Succeeded +\S+ +worker-[ab] +1 +\S+ +\d+s +Job$`,
		`(?m)^sweep-\S+ +Failed +\S+ +worker-[ab] +1 `,
		`(?m)^pretrain-\S+ +Running +JobsReady +worker-[ab] +2 +\S+ +\S+ +JobSet$`,
		`(?s)\$ runhub runs\n.*\$ runhub describe distill\n.*team=language.*Attempt 1 on worker-[ab]: Preempted.*Attempt 2 on worker-[ab]: Failed`,
		`(?s)describe distill\n.*Interrupted: Preempted.*urgent-.*Interrupted: NodeLost.*node-of-distill.*Interrupted: OutOfMemory.*\$ runhub logs distill .*resident set.*\$ runhub usage .*\nlanguage +2 `,
		`(?m)^finetune +1 +ml-\S+ +\S+ +COMPLETED +diagon_sdk +yes +[0-9a-f]{64}$`,
		`(?m)^\S+ +slices +[1-9] `,
		`(?m)^sweep +1 +ml-\S+ +\S+ +FAILED +runhub +yes +[0-9a-f]{64}$`,
		`(?m)^pretrain +1 +ml-\S+ +\S+ +COMPLETED +diagon_sdk +no +[0-9a-f]{64}$`,
		`(?m)^pretrain +2 +ml-\S+ +\S+ +ACTIVE +diagon_sdk +yes +[0-9a-f]{64}$`,
	} {
		if !regexp.MustCompile(pattern).MatchString(shown) {
			t.Errorf("no line matches %s in:\n%s", pattern, shown)
		}
	}
	suggested := regexp.MustCompile(`(?m)^  (.*) ui( --kubeconfig .*)$`).FindStringSubmatch(shown)
	must(t, equal("the page's command is suggested", len(suggested), 3))

	users := output(t, exec.Command("sh", "-c", suggested[1]+" usage --by user"+suggested[2]))
	must(t, equal("a job has no submitter in:\n"+users, strings.Contains(users, "(none)"), false))

	t.Log("The README and the guides")
	followTheGuides(t, dir)

	output(t, command("link", "cut", "hub", "worker-a"))
	workers := suggested[1] + " clusters" + suggested[2]
	eventually(t, func() error {
		return equal("worker-a is unreachable", strings.Contains(output(t, exec.Command("sh", "-c", workers)), "Unreachable"), true)
	})
	output(t, command("down"))
	eventually(t, func() error { return equal("processes are left", running(), false) })
}

// occupyEveryPool does the worst that Kueue and the scheduler can do with the demo's earlier runs.
func occupyEveryPool(t *testing.T, kubeconfig string) {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	scheme := runtime.NewScheme()
	must(t, jobset.AddToScheme(scheme))
	worker, err := client.New(config, client.Options{Scheme: scheme})
	must(t, err)
	for _, pool := range []string{"a", "b", "c"} {
		js := sandbox.NewJobSet(metav1.NamespaceDefault, "in-pool-"+pool, "")
		podOf(js).Spec.NodeSelector = map[string]string{"cloud.google.com/gke-nodepool": pool}
		must(t, worker.Create(t.Context(), js))
	}
}
