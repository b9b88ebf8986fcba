package integration

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"runhub.dev/runhub/tools/sandbox"
)

// followTheGuides runs each console block of the README and the guides on a demo's fleet, as a reader would
// in a checkout, and expects the output that the page shows.
func followTheGuides(t *testing.T, sandboxDir string) {
	checkout := t.TempDir()
	examples, err := filepath.Abs("../examples")
	programs, programsErr := filepath.Abs(filepath.Dir(runhub))
	must(t, errors.Join(err, programsErr, os.Symlink(examples, filepath.Join(checkout, "examples")), os.Symlink(sandboxDir, filepath.Join(checkout, ".sandbox"))))
	run := func(command string) (string, error) {
		shell := exec.Command("bash", "-c", ". .sandbox/env\n"+command)
		shell.Dir, shell.Env = checkout, []string{"PATH=" + programs + ":" + os.Getenv("PATH"), "HOME=" + checkout, sandbox.RaceEnv(sandboxDir)}
		out, err := shell.CombinedOutput()
		return string(out), err
	}
	// A reader is slower than this test. So a command that only reads is repeated until the fleet has caught up.
	reads := regexp.MustCompile(`^(runhub (runs|describe|logs|usage|nodes|clusters|doctor)|RUNHUB_TOKEN=)`)
	for _, page := range []string{"README.md", "docs/guide-researcher.md", "docs/guide-platform-lead.md", "docs/guide-operator.md"} {
		steps := stepsOf(t, page)
		must(t, equal(page+" has commands", len(steps) > 0, true))
		for _, step := range steps {
			try := func() error {
				out, err := run(step.command)
				if missing := step.missingFrom(out); err != nil || missing != "" {
					return errors.Join(err, fmt.Errorf("%s: `%s` should print %q, and has printed:\n%s", page, step.command, missing, out))
				}
				return nil
			}
			if reads.MatchString(step.command) {
				eventually(t, try)
			} else {
				must(t, try())
			}
		}
	}
	out, err := run(`cp examples/config/small-fleet.yaml .sandbox/hub/ && runhub doctor --config .sandbox/hub/small-fleet.yaml --state-dir .sandbox/state/hub &&
		runhub config check examples/config/large-fleet.yaml &&
		sed 's/name: score/name: broken/; s/duration: 3s/duration: 1s\n        sandbox.runhub.dev\/exit-code: "1"/' examples/jobs/job.yaml > broken.yaml
		examples/ci/submit-and-wait.sh broken.yaml; echo "exit code $?"`)
	must(t, err)
	wantText(t, out, "cost-center", "Failed", "exit code 2")
}

// step is a command of a page, with the output that it shows after it, in pieces without what it leaves out.
type step struct {
	command string
	shown   []string
}

func stepsOf(t *testing.T, page string) (steps []step) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", page))
	must(t, err)
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(content), -1) {
		for line := range strings.Lines(block[1]) {
			if command, found := strings.CutPrefix(line, "$ "); found {
				steps = append(steps, step{command: strings.TrimSpace(command)})
			} else {
				steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, strings.Split(line, "...")...)
			}
		}
	}
	return steps
}

// missingFrom returns the first piece that an output lacks. Any word with a digit, a worker, or the random part
// of a demo's name stands for any other such word.
func (s step) missingFrom(output string) string {
	varying := regexp.MustCompile(`\S*(\d|worker-[ab]|(distill|urgent|sweep)-)\S*`)
	alike := func(text string) string {
		return strings.Join(strings.Fields(varying.ReplaceAllString(text, "#")), " ")
	}
	rest := alike(output)
	for _, line := range s.shown {
		_, after, found := strings.Cut(rest, alike(line))
		if rest = after; !found {
			return line
		}
	}
	return ""
}

// submitExample creates one of the example jobs in the team's queue.
func (m *team) submitExample(file string) *unstructured.Unstructured {
	m.t.Helper()
	job := readManifests(m.t, filepath.Join("..", "examples", "jobs", file), m.name, "queue-name: fleet", "queue-name: "+m.name)[0]
	must(m.t, m.Manager.Client.Create(m.t.Context(), job))
	return job
}
