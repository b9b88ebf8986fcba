package integration

import (
	"bufio"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestDemo runs the program behind `make demo`, `make sandbox` and `make sandbox-down`.
func TestDemo(t *testing.T) {
	program, dir := filepath.Join(t.TempDir(), "sandbox"), filepath.Join(t.TempDir(), "with space")
	output(t, exec.Command("go", "build", "-race", "-o", program, "../tools/cmd/sandbox"))
	command := func(args ...string) *exec.Cmd { return exec.Command(program, append(args, "--dir", dir)...) }
	t.Cleanup(func() { output(t, command("down")) })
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

	t.Log("The demo")
	shown := output(t, command("demo", runhub))
	for _, pattern := range []string{
		`(?m)^finetune-\S+ +finetune-\S+ +Succeeded +worker-[ab] +1 `,
		`(?m)^sweep-\S+ +sweep-\S+ +Failed +worker-[ab] +1 `,
		`(?m)^pretrain-\S+ +pretrain-\S+ +Running +worker-[ab] +2 `,
		`(?m)^pretrain-\S+ .* 2 +worker-[ab] .* Running +[0-9a-f]{64}$`,
		`(?m)^finetune-\S+ +1 +ml-\S+ +\S+ +COMPLETED +diagon_sdk +yes +[0-9a-f]{64}$`,
		`(?m)^\S+ +slices-\S+ +[1-9] `,
		`(?m)^sweep-\S+ +1 +ml-\S+ +\S+ +FAILED +runhub +yes +[0-9a-f]{64}$`,
		`(?m)^pretrain-\S+ +1 +ml-\S+ +\S+ +COMPLETED +diagon_sdk +no +[0-9a-f]{64}$`,
		`(?m)^pretrain-\S+ +2 +ml-\S+ +\S+ +ACTIVE +diagon_sdk +yes +[0-9a-f]{64}$`,
	} {
		if !regexp.MustCompile(pattern).MatchString(shown) {
			t.Errorf("no line matches %s in:\n%s", pattern, shown)
		}
	}
	suggested := regexp.MustCompile(`(?m)^  (.* describe mlrun .*)$`).FindStringSubmatch(shown)
	must(t, equal("a command is suggested", len(suggested), 2))
	wantText(t, output(t, exec.Command("sh", "-c", suggested[1])), "Run ID:", "AttemptStarted")

	output(t, command("link", "cut", "hub", "worker-a"))
	workers := strings.Replace(suggested[1], "describe mlrun", "get workerclusters #", 1)
	eventually(t, func() error {
		return equal("worker-a is unreachable", strings.Contains(output(t, exec.Command("sh", "-c", workers)), "Unreachable"), true)
	})
	output(t, command("down"))
	eventually(t, func() error { return equal("processes are left", running(), false) })
}
