package install

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

const (
	// concurrentWrites releases thousands of runs in seconds, without crowding out other clients.
	concurrentWrites = 8
	// The spoke marks a pod in one of these two ways before it deletes it.
	untrackedAnnotation = "runhub.dev/job-tracking-removed"
	disruptionPrefix    = "runhub-spoke "
)

// releaseRuns takes export's finalizer, and no other, off every MLRun.
func (u *uninstaller) releaseRuns(ctx context.Context) error {
	// Listing ends before writing starts, or a long listing could expire.
	runs, err := u.list(ctx, schema.GroupVersionKind{Group: v1alpha1.Group, Version: v1alpha1.Version, Kind: "MLRun"}, func(run *stored) bool {
		return controllerutil.ContainsFinalizer(run, v1alpha1.ExportFinalizer)
	})
	if err != nil || len(runs) == 0 {
		return err
	}
	if !u.DryRun {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(concurrentWrites)
		for _, run := range runs {
			group.Go(func() error { return u.release(ctx, run) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
	}
	u.report("finalizer %s released from %d of the MLRuns; their open cloud runs stay open", v1alpha1.ExportFinalizer, len(runs))
	return nil
}

func (u *uninstaller) release(ctx context.Context, listed *stored) error {
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		run := listed.DeepCopy()
		if err := u.client.Get(ctx, client.ObjectKeyFromObject(run), run); err != nil {
			return err
		}
		before := run.DeepCopy()
		if !controllerutil.RemoveFinalizer(run, v1alpha1.ExportFinalizer) {
			return nil
		}
		return u.client.Patch(ctx, run, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("releasing %s: %w", describe(listed), err)
	}
	return nil
}

// RestorePods undoes the marks on pods that a spoke prepared for deletion but did not delete, and prints a
// line for each. It is for a cluster whose spoke has lost the right to do so itself.
func RestorePods(ctx context.Context, config *rest.Config, out io.Writer) error {
	c, err := newClient(config)
	if err != nil {
		return err
	}
	return explain((&uninstaller{client: c, out: out}).restorePods(ctx))
}

// restorePods does what a repairing spoke does at its next start for the pods that it marked but did not delete.
func (u *uninstaller) restorePods(ctx context.Context) error {
	for next := ""; ; {
		var page corev1.PodList
		if err := u.client.List(ctx, &page, client.HasLabels{jobset.JobSetNameKey}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return fmt.Errorf("listing pods: %w", err)
		}
		for _, pod := range page.Items {
			if !retrack(&pod) && !unmark(&pod) {
				continue
			}
			if !u.DryRun {
				err := retry.RetryOnConflict(retry.DefaultBackoff, func() error { return u.restore(ctx, client.ObjectKeyFromObject(&pod)) })
				if client.IgnoreNotFound(err) != nil {
					return fmt.Errorf("restoring pod/%s in %s: %w", pod.Name, pod.Namespace, err)
				}
			}
			u.report("pod/%s in %s restored to its Job", pod.Name, pod.Namespace)
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

func (u *uninstaller) restore(ctx context.Context, key client.ObjectKey) error {
	pod := &corev1.Pod{}
	if err := u.client.Get(ctx, key, pod); err != nil {
		return err
	}
	if before := pod.DeepCopy(); retrack(pod) {
		if err := u.client.Patch(ctx, pod, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{})); err != nil {
			return err
		}
	}
	if before := pod.DeepCopy(); unmark(pod) {
		return u.client.Status().Patch(ctx, pod, client.StrategicMergeFrom(before, client.MergeFromWithOptimisticLock{}))
	}
	return nil
}

// retrack gives a pod back the finalizer without which its Job would lose its result, and reports whether
// it changed the pod. A terminating pod can take no new finalizer.
func retrack(pod *corev1.Pod) bool {
	if pod.DeletionTimestamp != nil || !metav1.HasAnnotation(pod.ObjectMeta, untrackedAnnotation) {
		return false
	}
	delete(pod.Annotations, untrackedAnnotation)
	controllerutil.AddFinalizer(pod, batchv1.JobTrackingFinalizer)
	return true
}

// unmark withdraws the spoke's DisruptionTarget, with which a Job would ignore a real failure, and
// reports whether a live pod had it.
func unmark(pod *corev1.Pod) bool {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue && strings.HasPrefix(c.Message, disruptionPrefix)
	})
	if i < 0 || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return false
	}
	pod.Status.Conditions[i].Status, pod.Status.Conditions[i].LastTransitionTime = corev1.ConditionFalse, metav1.Now()
	return true
}
