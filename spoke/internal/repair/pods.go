package repair

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"runhub.dev/runhub/spoke/internal/cause"
	"runhub.dev/runhub/spoke/internal/placement"
)

// concurrentDeletes keeps the deletions of a large Job within one sync of its controller.
const concurrentDeletes = 16

// errChanged means that a pod has changed or gone since it was judged. The event of that change has its Job judged again.
var errChanged = errors.New("the pod has changed")

// carryOut deletes the followers and, only if all of them went, the leader. It returns how many it deleted.
func (r *reconciler) carryOut(ctx context.Context, repair *placement.Repair) (int, error) {
	var deleted atomic.Int32
	deleteAll := func(leaders bool) error {
		var group errgroup.Group
		group.SetLimit(concurrentDeletes)
		for _, pod := range repair.Pods() {
			if pod.Leader != leaders {
				continue
			}
			group.Go(func() error {
				remove, counted := r.deleteUncounted, slices.Contains(repair.Counted, pod)
				if counted {
					remove = r.deleteDisrupted
				}
				if err := remove(ctx, pod); err != nil {
					return fmt.Errorf("deleting pod %s/%s: %w", pod.Namespace, pod.Name, err)
				}
				deleted.Add(1)
				r.metrics.deleted.WithLabelValues(fmt.Sprint(counted)).Inc()
				r.Log.V(1).Info("Deleted a pod", "namespace", pod.Namespace, "pod", pod.Name, "node", pod.Node, "pin", pod.Pin, "counted", counted)
				return nil
			})
		}
		return group.Wait()
	}
	err := deleteAll(false)
	if err == nil {
		err = deleteAll(true)
	}
	if errors.Is(err, errChanged) {
		err = nil
	}
	return int(deleted.Load()), err
}

// deleteUncounted deletes an unbound pod as the Job controller deletes its own: without the finalizer
// by which it counts pods. Both steps are guarded by resourceVersion, so a pod that binds meanwhile stays.
func (r *reconciler) deleteUncounted(ctx context.Context, pod *placement.Pod) (err error) {
	if pod.Tracked {
		pod, err = r.patch(ctx, pod, podPatch{Metadata: metadataPatch{
			RemoveFinalizers: []string{batchv1.JobTrackingFinalizer}, Annotations: map[string]*string{placement.UntrackedAnnotation: new("true")},
		}})
		if err != nil {
			return err
		}
	}
	return r.deleteOrUndo(ctx, pod, client.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion})
}

// deleteDisrupted gives a pod a DisruptionTarget condition, so that a podFailurePolicy can ignore it,
// and deletes the pod. A condition that someone else has set is kept.
func (r *reconciler) deleteDisrupted(ctx context.Context, pod *placement.Pod) (err error) {
	if !pod.Disrupted {
		if pod, err = r.setDisruption(ctx, pod, corev1.ConditionTrue); err != nil {
			return err
		}
	}
	return r.deleteOrUndo(ctx, pod, client.Preconditions{UID: &pod.UID})
}

// deleteOrUndo deletes a pod. If the deletion is refused, it puts the pod back as it was, since the refusal may last.
func (r *reconciler) deleteOrUndo(ctx context.Context, pod *placement.Pod, unchanged client.Preconditions) error {
	err := changedOr(r.client.Delete(ctx, named(pod), unchanged))
	if err != nil && !errors.Is(err, errChanged) {
		return errors.Join(err, r.undo(ctx, pod))
	}
	return err
}

// undo takes back the first step of a deletion that was not completed. Without its finalizer a pod's
// result would be lost, and with the spoke's DisruptionTarget condition a real failure would be ignored.
func (r *reconciler) undo(ctx context.Context, pod *placement.Pod) (err error) {
	switch {
	case pod.Terminating:
		return nil
	case pod.Untracked:
		_, err = r.patch(ctx, pod, podPatch{Metadata: metadataPatch{
			Finalizers: []string{batchv1.JobTrackingFinalizer}, Annotations: map[string]*string{placement.UntrackedAnnotation: nil},
		}})
	case pod.Marked && pod.Live():
		_, err = r.setDisruption(ctx, pod, corev1.ConditionFalse)
	default:
		return nil
	}
	if errors.Is(err, errChanged) {
		return nil
	} else if err != nil {
		return fmt.Errorf("restoring pod %s/%s: %w", pod.Namespace, pod.Name, err)
	}
	r.metrics.restored.Inc()
	r.Log.V(1).Info("Restored a pod", "namespace", pod.Namespace, "pod", pod.Name)
	r.events.Eventf(reference(pod), nil, corev1.EventTypeNormal, "RepairUndone", "Restore", "The pod was not deleted after all, and counts towards its Job as before.")
	return nil
}

// podPatch is a strategic merge patch.
type podPatch struct {
	Metadata metadataPatch     `json:"metadata"`
	Status   *corev1.PodStatus `json:"status,omitempty"`
}

type metadataPatch struct {
	ResourceVersion  string             `json:"resourceVersion"`
	Annotations      map[string]*string `json:"annotations,omitempty"`
	Finalizers       []string           `json:"finalizers,omitempty"`
	RemoveFinalizers []string           `json:"$deleteFromPrimitiveList/finalizers,omitempty"`
}

func (r *reconciler) setDisruption(ctx context.Context, pod *placement.Pod, status corev1.ConditionStatus) (*placement.Pod, error) {
	return r.patch(ctx, pod, podPatch{Status: &corev1.PodStatus{Conditions: []corev1.PodCondition{{
		Type: corev1.DisruptionTarget, Status: status, Reason: cause.RepairReason, Message: placement.DisruptionMessage,
		LastTransitionTime: metav1.NewTime(r.Clock.Now()),
	}}}})
}

// patch changes a pod, or its status, if it is unchanged since it was read.
func (r *reconciler) patch(ctx context.Context, pod *placement.Pod, change podPatch) (*placement.Pod, error) {
	change.Metadata.ResourceVersion = pod.ResourceVersion
	content, err := json.Marshal(change)
	if err != nil {
		return nil, err
	}
	patched, patch := named(pod), client.RawPatch(types.StrategicMergePatchType, content)
	if change.Status != nil {
		err = r.client.Status().Patch(ctx, patched, patch)
	} else {
		err = r.client.Patch(ctx, patched, patch)
	}
	if err != nil {
		return nil, changedOr(err)
	}
	return placement.ReducePod(patched), nil
}

func named(pod *placement.Pod) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
}

func reference(pod *placement.Pod) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}

func changedOr(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errChanged
	}
	return err
}
