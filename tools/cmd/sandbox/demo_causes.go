package main

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/tools/sandbox"
)

// stageCauses plays an unlucky run to its end. It has a node of its own on each worker, so that the others are spared.
func (d *demo) stageCauses(ctx context.Context, name string) error {
	fmt.Fprintf(d.out, "Submitting %s, which will be preempted by an urgent job, lose its node, and run out of memory\n", name)
	js := sandbox.NewJobSet(metav1.NamespaceDefault, name, sandbox.FleetQueue)
	js.Labels["team"], js.Annotations = "language", map[string]string{v1alpha1.CheckpointIntervalAnnotation: "2s"}
	js.Spec.FailurePolicy = &jobset.FailurePolicy{MaxRestarts: 1}
	sandbox.KeepTo(name, &js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec)
	sandbox.AskForGPUs(8, &js.Spec.ReplicatedJobs[0].Template.Spec.Template.Spec)
	node := sandbox.NewPrivateNode("node-of-"+name, name, name)
	if err := errors.Join(d.create(ctx, "worker-a", node), d.create(ctx, "worker-b", node), d.create(ctx, "manager", js)); err != nil {
		return err
	}
	for _, step := range []struct {
		attempts, restarts int32
		cause              v1alpha1.Cause
	}{{1, 0, v1alpha1.CausePreempted}, {2, 0, v1alpha1.CauseNodeLost}, {2, 1, v1alpha1.CauseOutOfMemory}} {
		if _, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool {
			return s.Phase == v1alpha1.PhaseRunning && s.Totals.Attempts >= step.attempts && s.Canonical().Restarts == step.restarts
		}); err != nil {
			return err
		}
		if err := d.stage(ctx, step.cause, name); err != nil {
			return err
		}
	}
	_, err := d.await(ctx, name, func(s v1alpha1.MLRunStatus) bool {
		last := s.Canonical().LastInterruption()
		return s.Phase.Final() && last != nil && last.Cause == v1alpha1.CauseOutOfMemory
	})
	return err
}
