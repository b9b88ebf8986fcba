package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/tools/sandbox"
)

const (
	repairWorker = "worker-a"
	poolLabel    = "cloud.google.com/gke-nodepool"
)

// showRepair strands a Job's followers, by moving its leader's node to another pool while they wait.
// Exclusive placement needs pools that no other JobSet is in, so the scene brings its own nodes.
func (d *demo) showRepair(ctx context.Context, name string) (err error) {
	do := func(ctx context.Context, args ...string) error {
		_, err := d.run(ctx, repairWorker, nil, args...)
		return err
	}
	small, large := name+"-small", name+"-large"
	selector := "--selector=" + jobset.JobSetNameKey + "=" + name
	columns := `--output=custom-columns=POD:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName,PINNED TO:.spec.nodeSelector.cloud\.google\.com/gke-nodepool`
	awaitPods := func(phases string) error {
		return d.awaitOutput(ctx, phases, "get", "pods", selector, "--output=jsonpath={.items[*].status.phase}")
	}

	fmt.Fprintf(d.out, "\nThe JobSet %s is submitted straight to %s, so it gets no run. It asks for a node pool of its own, and only its first pod, the leader, finds a node:\n", name, repairWorker)
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, do(ctx, "delete", "jobset", name, "--ignore-not-found", "--cascade=foreground"), do(ctx, "delete", "nodes", "--selector="+sandbox.NodesOf(name)))
	}()
	if err := errors.Join(d.addNodes(ctx, name, small, 1), d.create(ctx, repairWorker, exclusiveJobSet(name))); err != nil {
		return err
	}
	if err := errors.Join(awaitPods("Running Pending Pending"), d.show(ctx, repairWorker, "get", "pods", selector, columns)); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nThe leader's node moves to a larger pool. JobSet would leave the followers waiting for the old one; the spoke replaces them:")
	if err := errors.Join(do(ctx, "label", "nodes", "--selector="+poolLabel+"="+small, poolLabel+"="+large, "--overwrite"), d.addNodes(ctx, name, large, 2)); err != nil {
		return err
	}
	report := []string{"get", "jobsetreports", "--field-selector=spec.name=" + name}
	return errors.Join(
		awaitPods("Running Running Running"), d.show(ctx, repairWorker, "get", "pods", selector, columns),
		d.awaitOutput(ctx, "UnboundFollowers", append(report, "--output=jsonpath={.items[0].status.repairs[*].kind}")...),
		d.show(ctx, repairWorker, report...))
}

// exclusiveJobSet has three pods, each of which needs one of the scene's nodes to itself.
func exclusiveJobSet(scene string) *jobset.JobSet {
	js := sandbox.NewJobSet(metav1.NamespaceDefault, scene, "")
	js.Annotations = map[string]string{jobset.ExclusiveKey: poolLabel}
	job := &js.Spec.ReplicatedJobs[0].Template.Spec
	job.Parallelism, job.Completions = new(int32(3)), new(int32(3))
	pod := &job.Template.Spec
	pod.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("5")
	sandbox.KeepTo(scene, pod)
	return js
}

func (d *demo) addNodes(ctx context.Context, scene, pool string, count int) error {
	for i := range count {
		if err := d.create(ctx, repairWorker, sandbox.NewPrivateNode(fmt.Sprint(pool, "-", i), pool, scene)); err != nil {
			return err
		}
	}
	return nil
}

func (d *demo) awaitOutput(ctx context.Context, prefix string, args ...string) error {
	err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, stepTimeout, true, func(ctx context.Context) (bool, error) {
		answer, err := d.run(ctx, repairWorker, nil, args...)
		return strings.HasPrefix(string(answer), prefix), err
	})
	if err != nil {
		return fmt.Errorf("waiting for %q: %w", prefix, err)
	}
	return nil
}
