package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kubectl"
	"runhub.dev/runhub/tools/sandbox"
)

const (
	// stepTimeout bounds one wait of the demo.
	stepTimeout = 3 * time.Minute
	// policyLag is how long after runhub's admission policy is installed the hub starts to believe the submitter on a job.
	policyLag = 3 * time.Second
)

// demo drives the fleet with kubectl and runhub, as a user would.
type demo struct {
	session
	kubectl, runhub string
	cloud           string
	out             io.Writer
	// full adds the scenes for operators.
	full bool
}

// runDemo leaves the fleet running for a look around, unless it fails on a fleet of its own.
func runDemo(ctx context.Context, s session, runhub string, full bool, out io.Writer) (err error) {
	absolute, err := filepath.Abs(runhub)
	if err != nil {
		return err
	}
	if filepath.Base(runhub) == runhub {
		runhub = absolute // A bare name would be looked up on PATH.
	}
	started, err := s.up(ctx, out)
	defer func() {
		if err != nil && started {
			err = errors.Join(err, s.down(context.WithoutCancel(ctx), out))
		}
	}()
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "Installing runhub, and starting its hub and spokes")
	if err := s.call(ctx, "hub", url.Values{"binary": {absolute}}); err != nil {
		return err
	}
	c, err := s.control()
	if err != nil {
		return err
	}
	time.Sleep(policyLag)
	return (&demo{session: s, kubectl: c.Kubectl, runhub: runhub, cloud: c.Cloud, out: out, full: full}).play(ctx)
}

func (d *demo) play(ctx context.Context) error {
	earlier, err := d.run(ctx, "manager", nil, "get", "jobset", "finetune", "--ignore-not-found", "--output=name")
	if err != nil {
		return err
	}
	suffix := ""
	if len(earlier) > 0 { // The demo has run on this fleet before.
		suffix = "-" + rand.String(3)
	}
	quick, broken, long := "finetune"+suffix, "sweep"+suffix, "pretrain"+suffix
	batch := sandbox.NewJob(metav1.NamespaceDefault, "evaluate"+suffix, sandbox.FleetQueue)
	batch.Labels["team"], batch.Spec.Template.Annotations = "vision", map[string]string{sandbox.DurationAnnotation: "3s"}
	fmt.Fprintf(d.out, "\nSubmitting four jobs: %s and %s will succeed, %s will fail, and %s runs on\n", batch.Name, quick, broken, long)
	if err := errors.Join(
		d.create(ctx, "manager", batch),
		d.submit(ctx, quick, "vision", nil),
		d.submit(ctx, broken, "vision", map[string]string{sandbox.DurationAnnotation: "2s", sandbox.ExitCodeAnnotation: "1"}),
		d.submit(ctx, long, "language", nil),
	); err != nil {
		return err
	}
	worker, err := d.startSDK(ctx, quick, 1)
	if err != nil {
		return err
	}
	// Only now is its end set. With a time from the start, a slow machine could miss it running.
	if _, err := d.run(ctx, worker, nil, "annotate", "pods", "--selector="+jobset.JobSetNameKey+"="+quick, sandbox.DurationAnnotation+"=3s"); err != nil {
		return err
	}
	from, err := d.startSDK(ctx, long, 1)
	if err != nil {
		return err
	}
	if err := d.move(ctx, long, from); err != nil {
		return err
	}
	var runs []*v1alpha1.MLRun
	for _, name := range []string{quick, broken, long} {
		run, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool { return exportSettled(s) && s.Phase.Final() == (name != long) })
		if err != nil {
			return err
		}
		runs = append(runs, run)
	}
	if _, err := d.await(ctx, batch.Name, func(s v1alpha1.MLRunStatus) bool { return s.Phase.Final() }); err != nil {
		return err
	}

	unlucky := "distill" + suffix
	if err := d.stageCauses(ctx, unlucky); err != nil {
		return err
	}
	fmt.Fprintf(d.out, "\n== What ran, and why did %s die? Kueue has deleted its pods by now.\n", unlucky)
	if err := errors.Join(d.showRunhub(ctx, "runs"), d.showRunhub(ctx, "describe", unlucky), d.showRunhub(ctx, "logs", unlucky, "--tail", "4")); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\n== What has each team used?")
	if err := d.showRunhub(ctx, "usage", "--by", "label:team"); err != nil {
		return err
	}
	if d.full {
		fmt.Fprintln(d.out, "\n== For operators: the workers, export to Google's ML Diagnostics, and a repair by the spoke")
		if err := errors.Join(d.showRunhub(ctx, "clusters"), d.showCloud(ctx, runs), d.showRepair(ctx, "slices"+suffix)); err != nil {
			return err
		}
	}
	_, err = fmt.Fprintf(d.out, "\n== Your turn. The clusters and the hub are still running. Open the page with:\n  %s ui --kubeconfig %s\n"+
		"Or follow the README, after:\n  . %s\nStop them with: make sandbox-down\n",
		kubectl.ShellWord(d.runhub), kubectl.ShellWord(d.kubeconfig("manager")), kubectl.ShellWord(d.envFile()))
	return err
}

func (d *demo) submit(ctx context.Context, name, team string, podAnnotations map[string]string) error {
	js := sandbox.NewJobSet(metav1.NamespaceDefault, name, sandbox.FleetQueue)
	js.Labels["team"] = team
	js.Spec.ReplicatedJobs[0].Template.Spec.Template.Annotations = podAnnotations
	sandbox.AskForGPUs(4, &js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec)
	return d.create(ctx, "manager", js)
}

func (d *demo) create(ctx context.Context, cluster string, object runtime.Object) error {
	manifest, err := json.Marshal(object)
	if err != nil {
		return err
	}
	_, err = d.run(ctx, cluster, manifest, "create", "--filename=-")
	return err
}

// move has Kueue evict a running JobSet, and dispatch it again while its worker admits nothing.
// Deleting the copy would not do: from v0.18, Kueue may finish the Workload for that.
func (d *demo) move(ctx context.Context, name, from string) (err error) {
	fmt.Fprintf(d.out, "Closing the queue on %s, and evicting %s, so that Kueue moves it\n", from, name)
	setPolicy := func(ctx context.Context, policy string) error {
		_, err := d.run(ctx, from, nil, "patch", "clusterqueue", sandbox.FleetQueue, "--type=merge", fmt.Sprintf(`--patch={"spec":{"stopPolicy":%q}}`, policy))
		return err
	}
	if err := setPolicy(ctx, "Hold"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, setPolicy(context.WithoutCancel(ctx), "None")) }()
	run, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool { return s.WorkloadName != "" })
	if err != nil {
		return err
	}
	setActive := func(active bool) error {
		_, err := d.run(ctx, "manager", nil, "patch", "workload", run.Status.WorkloadName, "--type=merge", fmt.Sprintf(`--patch={"spec":{"active":%t}}`, active))
		return err
	}
	if err := setActive(false); err != nil {
		return err
	}
	if _, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool { return s.Phase == v1alpha1.PhaseSuspended && !s.Canonical().Open() }); err != nil {
		return err
	}
	if err := setActive(true); err != nil {
		return err
	}
	_, err = d.startSDK(ctx, name, 2)
	return err
}

func (d *demo) await(ctx context.Context, name string, done func(v1alpha1.MLRunStatus) bool) (*v1alpha1.MLRun, error) {
	var runs v1alpha1.MLRunList
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, stepTimeout, true, func(ctx context.Context) (bool, error) {
		answer, err := d.run(ctx, "manager", nil, "get", "mlruns", "--field-selector=spec.source.name="+name, "--output=json")
		if err != nil {
			return false, err
		}
		runs = v1alpha1.MLRunList{}
		err = json.Unmarshal(answer, &runs)
		return len(runs.Items) == 1 && done(runs.Items[0].Status), err
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the MLRun of %s: %w", name, err)
	}
	return &runs.Items[0], nil
}

func (d *demo) show(ctx context.Context, cluster string, args ...string) error {
	answer, err := d.run(ctx, cluster, nil, args...)
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = kubectl.ShellWord(arg)
	}
	fmt.Fprintf(d.out, "\n$ kubectl --context %s %s\n%s", cluster, strings.Join(words, " "), answer)
	return err
}

// showRunhub runs one of the commands for users against the manager.
func (d *demo) showRunhub(ctx context.Context, args ...string) error {
	fmt.Fprintf(d.out, "\n$ runhub %s\n", strings.Join(args, " "))
	cmd := exec.CommandContext(ctx, d.runhub, append(args, "--kubeconfig", d.kubeconfig("manager"))...)
	cmd.Stdout, cmd.Stderr = d.out, d.out
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("runhub %s: %w", args[0], err)
	}
	return nil
}

func (d *demo) run(ctx context.Context, cluster string, input []byte, args ...string) ([]byte, error) {
	var problems bytes.Buffer
	cmd := exec.CommandContext(ctx, d.kubectl, append([]string{"--kubeconfig", d.kubeconfig(cluster), "--cache-dir", filepath.Join(d.dir, "home")}, args...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &problems
	answer, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("kubectl %s on %s: %w: %s", strings.Join(args, " "), cluster, err, problems.Bytes())
	}
	return answer, nil
}
