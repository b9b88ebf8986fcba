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
func (d *demo) showRepair(ctx context.Context, name string) (err error) {
	do := func(ctx context.Context, args ...string) error {
		_, err := d.run(ctx, repairWorker, nil, args...)
		return err
	}
	js := sandbox.NewJobSet(metav1.NamespaceDefault, name, "")
	js.Annotations = map[string]string{jobset.ExclusiveKey: poolLabel}
	job := &js.Spec.ReplicatedJobs[0].Template.Spec
	job.Parallelism, job.Completions = new(int32(3)), new(int32(3))
	job.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("5")
	selector, columns := "--selector="+jobset.JobSetNameKey+"="+name, `--output=custom-columns=POD:.metadata.name,PHASE:.status.phase,NODE:.spec.nodeName,PINNED TO:.spec.nodeSelector.*`
	awaitPods := func(phases string) error {
		return d.awaitOutput(ctx, phases, "get", "pods", selector, "--output=jsonpath={.items[*].status.phase}")
	}

	fmt.Fprintf(d.out, "\nOn %s, %s asks for a node pool of its own, with backoffLimit 0. Only its leader finds a node:\n", repairWorker, name)
	defer func() {
		ctx := context.WithoutCancel(ctx)
		err = errors.Join(err, do(ctx, "delete", "jobset", name, "--ignore-not-found"),
			do(ctx, "label", "node", "c0", poolLabel+"=c", "--overwrite"), do(ctx, "uncordon", "--selector="+poolLabel))
	}()
	if err := errors.Join(do(ctx, "cordon", "--selector="+corev1.LabelHostname+"!=c0"), d.create(ctx, repairWorker, js)); err != nil {
		return err
	}
	if err := errors.Join(awaitPods("Running Pending Pending"), d.show(ctx, repairWorker, "get", "pods", selector, columns)); err != nil {
		return err
	}
	fmt.Fprintln(d.out, "\nThe leader's node moves to pool b. JobSet would leave the followers waiting for pool c; the spoke replaces them:")
	if err := errors.Join(do(ctx, "label", "node", "c0", poolLabel+"=b", "--overwrite"), do(ctx, "uncordon", "--selector="+poolLabel+"=b")); err != nil {
		return err
	}
	report := []string{"get", "jobsetreports", "--field-selector=spec.name=" + name}
	return errors.Join(
		awaitPods("Running Running Running"), d.show(ctx, repairWorker, "get", "pods", selector, columns),
		d.awaitOutput(ctx, "UnboundFollowers", append(report, "--output=jsonpath={.items[0].status.repairs[*].kind}")...),
		d.show(ctx, repairWorker, report...))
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
