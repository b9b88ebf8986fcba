package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"

	"runhub.dev/runhub/hub/api/v1alpha1"
)

// ErrNotRunning means that there was nothing to interrupt.
var ErrNotRunning = errors.New("it has no running pod")

// ending is what a kubelet writes on a pod that has stopped.
type ending struct {
	exitCode          int32
	reason, lastLines string
	// podReason is set if the kubelet itself ended the pod, and disrupted if that was for the node's sake.
	podReason, podMessage string
	disrupted             bool
}

func endings() map[v1alpha1.Cause]ending {
	return map[v1alpha1.Cause]ending{
		v1alpha1.CauseApplicationError: {exitCode: 1, reason: "Error", lastLines: "Traceback (most recent call last):\n  File \"train.py\", line 88, in step\n" +
			"RuntimeError: CUDA error: an illegal memory access was encountered"},
		v1alpha1.CauseOutOfMemory:      {exitCode: 137, reason: "OOMKilled", lastLines: "loading shard 7 of 8 into host memory\nresident set: 63.8 GiB of 64 GiB"},
		v1alpha1.CauseHardwareFault:    {exitCode: 1, reason: "Error", lastLines: "NVRM: Xid 79, GPU has fallen off the bus"},
		v1alpha1.CauseDeadlineExceeded: {exitCode: 143, reason: "Error", podReason: "DeadlineExceeded", podMessage: "Pod was active on the node longer than the specified deadline"},
		v1alpha1.CauseNodeShutdown:     {exitCode: 143, reason: "Error", podReason: "Terminated", podMessage: "Pod was terminated in response to imminent node shutdown.", disrupted: true},
		v1alpha1.CauseNodePressure:     {exitCode: 137, reason: "Error", podReason: "Evicted", podMessage: "The node was low on resource: memory.", disrupted: true},
		v1alpha1.CauseUnknown:          {},
	}
}

// StageOnPod interrupts a running pod for a cause that lies with it or its node, and mends the node afterwards.
// The parts of the kubelet and the node controller are played. The rest is real.
func (c *Cluster) StageOnPod(ctx context.Context, cause v1alpha1.Cause, pod *corev1.Pod) error {
	switch cause {
	case v1alpha1.CauseDeleted:
		return c.Client.Delete(ctx, pod)
	case v1alpha1.CauseNodeDrained:
		return c.Client.SubResource("eviction").Create(ctx, pod, &policyv1.Eviction{})
	case v1alpha1.CauseNodeLost:
		return c.loseNode(ctx, pod)
	case v1alpha1.CausePlacementRepair:
		return c.misplace(ctx, pod)
	case v1alpha1.CauseHardwareFault:
		return c.breakGPU(ctx, pod)
	default:
		return c.endPod(ctx, pod, endings()[cause])
	}
}

func running(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func (c *Cluster) endPod(ctx context.Context, pod *corev1.Pod, how ending) error {
	now, uid := metav1.Now(), pod.UID
	return rewrite(ctx, c, pod, func() error {
		if !running(pod) || pod.UID != uid {
			return ErrNotRunning
		}
		status := &pod.Status
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, LogAnnotation, how.lastLines)
		ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: how.exitCode, Reason: how.reason, FinishedAt: now}}
		switch first := &status.ContainerStatuses[0]; {
		case how.exitCode == 0:
			status.Phase, status.ContainerStatuses, status.Conditions = corev1.PodFailed, nil, nil
		case how.podReason == "" && pod.Spec.RestartPolicy != corev1.RestartPolicyNever:
			first.LastTerminationState, first.State, first.RestartCount = ended, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: now}}, first.RestartCount+1
		default:
			status.Phase, status.Reason, status.Message, status.Conditions = corev1.PodFailed, how.podReason, how.podMessage, nil
			first.State, first.Ready = ended, false
		}
		if how.disrupted {
			status.Conditions = []corev1.PodCondition{{
				Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: corev1.PodReasonTerminationByKubelet, Message: how.podMessage, LastTransitionTime: now,
			}}
		}
		return c.Client.Status().Update(ctx, pod) // It takes a pod's annotations too.
	})
}

func nodeOf(pod *corev1.Pod) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pod.Spec.NodeName}}
}

// loseNode taints the node as the node controller would, and evicts its pods as the taint manager would 5 minutes later.
func (c *Cluster) loseNode(ctx context.Context, pod *corev1.Pod) error {
	node := nodeOf(pod)
	return whileHarmed(ctx, func(ctx context.Context, harmed bool) error {
		return update(ctx, c, node, func() {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnreachable })
			if harmed {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute, TimeAdded: new(metav1.Now())})
			}
		})
	}, func() error {
		var pods corev1.PodList
		errs := []error{c.Client.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node.Name})}
		for i := range pods.Items {
			stranded := &pods.Items[i]
			errs = append(errs, client.IgnoreNotFound(rewrite(ctx, c, stranded, func() error {
				stranded.Status.Conditions = append(stranded.Status.Conditions, corev1.PodCondition{
					Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, Reason: "DeletionByTaintManager", LastTransitionTime: metav1.Now(),
				})
				return c.Client.Status().Update(ctx, stranded)
			})), client.IgnoreNotFound(c.Client.Delete(ctx, stranded)))
		}
		return errors.Join(errs...)
	})
}

// breakGPU sets the condition that GKE's device plugin would. A private node keeps it, as a real one does until it
// is repaired. A shared one is mended at once, for the other jobs' sake.
func (c *Cluster) breakGPU(ctx context.Context, pod *corev1.Pod) error {
	const xid = "XidCriticalError"
	node := nodeOf(pod)
	return whileHarmed(ctx, func(ctx context.Context, harmed bool) error {
		return rewrite(ctx, c, node, func() error {
			if !harmed && node.Labels[ownerKey] != "" {
				return nil
			}
			node.Status.Conditions = slices.DeleteFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool { return c.Type == xid })
			if harmed {
				node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: xid, Status: corev1.ConditionTrue, Reason: "XID79", LastTransitionTime: metav1.Now()})
			}
			return c.Client.Status().Update(ctx, node)
		})
	}, func() error { return c.endPod(ctx, pod, endings()[v1alpha1.CauseHardwareFault]) })
}

// misplace moves a follower's node out of its leader's domain, until the spoke has replaced the pod.
func (c *Cluster) misplace(ctx context.Context, pod *corev1.Pod) error {
	key, node := pod.Annotations[jobset.ExclusiveKey], nodeOf(pod)
	domain, pinned := pod.Spec.NodeSelector[key]
	if !pinned {
		return fmt.Errorf("pod %s follows no leader; a repair needs exclusive placement, and a Job with pods on two nodes or more", pod.Name)
	}
	return whileHarmed(ctx, func(ctx context.Context, harmed bool) error {
		return update(ctx, c, node, func() { node.Labels[key] = map[bool]string{true: domain + "-moved", false: domain}[harmed] })
	}, func() error { return c.awaitStop(ctx, pod) })
}

func (c *Cluster) awaitStop(ctx context.Context, pod *corev1.Pod) error {
	return await(ctx, "pod "+pod.Name+" to stop", func(ctx context.Context) bool {
		var now corev1.Pod
		err := c.Client.Get(ctx, client.ObjectKeyFromObject(pod), &now)
		return apierrors.IsNotFound(err) || err == nil && (now.UID != pod.UID || !running(&now))
	})
}
