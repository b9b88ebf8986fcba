package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	jobset "sigs.k8s.io/jobset/api/jobset/v1alpha2"
	kueue "sigs.k8s.io/kueue/apis/kueue/v1beta2"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
)

// stageTimeout bounds the wait for the fleet to react.
const stageTimeout = 2 * time.Minute

// victim is a job that runs on a worker.
type victim struct {
	manager, worker *Cluster
	// workload is the manager's, and pod the last by name of those that run.
	workload *kueue.Workload
	pod      *corev1.Pod
}

// Stage interrupts a dispatched job for a cause, and undoes the harm once it has struck. The loss of a
// node or a worker, and Kueue's impatience, also strike any other job that is there.
func (f *Fleet) Stage(ctx context.Context, cause v1alpha1.Cause, job client.ObjectKey) error {
	if !slices.Contains(v1alpha1.Causes(), cause) {
		return fmt.Errorf("unknown cause %q; use one of %v", cause, v1alpha1.Causes())
	}
	v, err := f.findVictim(ctx, job)
	if err != nil {
		return fmt.Errorf("cannot interrupt %s: %w", job, err)
	}
	switch cause {
	case v1alpha1.CausePreempted:
		return v.preempt(ctx)
	case v1alpha1.CauseDeactivated:
		return v.untilEvicted(ctx, func(ctx context.Context, harmed bool) error {
			return update(ctx, v.manager, v.workload, func() { v.workload.Spec.Active = new(!harmed) })
		})
	case v1alpha1.CauseQueueStopped:
		queue := &kueue.LocalQueue{ObjectMeta: metav1.ObjectMeta{Namespace: job.Namespace, Name: string(v.workload.Spec.QueueName)}}
		return v.untilEvicted(ctx, func(ctx context.Context, harmed bool) error {
			return update(ctx, v.manager, queue, func() {
				queue.Spec.StopPolicy = new(map[bool]kueue.StopPolicy{true: kueue.HoldAndDrain, false: kueue.None}[harmed])
			})
		})
	case v1alpha1.CausePodsReadyTimeout:
		return v.failProbe(ctx)
	case v1alpha1.CauseWorkerLost:
		return v.untilEvicted(ctx, v.cutOff)
	default:
		return v.worker.StageOnPod(ctx, cause, v.pod)
	}
}

func (f *Fleet) findVictim(ctx context.Context, job client.ObjectKey) (*victim, error) {
	var workloads kueue.WorkloadList
	if err := f.Manager.Client.List(ctx, &workloads, client.InNamespace(job.Namespace)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(workloads.Items, func(wl kueue.Workload) bool {
		return len(wl.OwnerReferences) > 0 && wl.OwnerReferences[0].Name == job.Name
	})
	if i < 0 {
		return nil, errors.New("the manager has no Workload of a job with that name")
	}
	v := &victim{manager: f.Manager, workload: &workloads.Items[i]}
	for _, worker := range f.Workers {
		var pods corev1.PodList
		if err := worker.Client.List(ctx, &pods, client.InNamespace(job.Namespace)); err != nil {
			return nil, err
		}
		for _, pod := range slices.Backward(pods.Items) {
			if running(&pod) && ptr.Deref(v.workload.Status.ClusterName, "") == worker.Name && (kinds.WorkloadOfPod(&pod) == v.workload.Name || pod.Labels[jobset.JobSetNameKey] == job.Name) {
				v.worker, v.pod = worker, &pod
				return v, nil
			}
		}
	}
	return nil, ErrNotRunning
}

// untilEvicted lets a harm last until the job has lost its worker.
func (v *victim) untilEvicted(ctx context.Context, set func(ctx context.Context, harmed bool) error) error {
	return whileHarmed(ctx, set, func() error { return v.awaitEviction(ctx) })
}

func (v *victim) awaitEviction(ctx context.Context) error {
	return await(ctx, "Kueue to evict Workload "+v.workload.Name, func(ctx context.Context) bool {
		var now kueue.Workload
		err := v.manager.Client.Get(ctx, client.ObjectKeyFromObject(v.workload), &now)
		return err == nil && (now.Status.ClusterName == nil || reservedAt(&now).After(reservedAt(v.workload)))
	})
}

// preempt fills the manager's queue, and submits an urgent job to it. Kueue takes the one that it admitted last.
func (v *victim) preempt(ctx context.Context) error {
	queue := &kueue.ClusterQueue{ObjectMeta: metav1.ObjectMeta{Name: string(v.workload.Status.Admission.ClusterQueue)}}
	var usual *kueue.ClusterQueueSpec
	var all kueue.WorkloadList
	if err := v.manager.Client.List(ctx, &all); err != nil {
		return err
	}
	for _, other := range all.Items {
		if admission := other.Status.Admission; admission != nil && admission.ClusterQueue == v.workload.Status.Admission.ClusterQueue &&
			!meta.IsStatusConditionTrue(other.Status.Conditions, kueue.WorkloadFinished) && reservedAt(&other).After(reservedAt(v.workload)) {
			return fmt.Errorf("the queue has admitted Workload %s since, and Kueue would preempt that; name the latest job", other.Name)
		}
	}
	class := &kueue.WorkloadPriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "staged-preemption"}, Value: 1000}
	if err := v.manager.create(ctx, class); err != nil {
		return err
	}
	return whileHarmed(ctx, func(ctx context.Context, harmed bool) error {
		return update(ctx, v.manager, queue, func() {
			if !harmed {
				queue.Spec = ptr.Deref(usual, queue.Spec)
				return
			}
			usual, queue.Spec.Preemption = queue.Spec.DeepCopy(), &kueue.ClusterQueuePreemption{WithinClusterQueue: kueue.PreemptionPolicyLowerPriority}
			cpu := &queue.Spec.ResourceGroups[0].Flavors[0].Resources[0]
			cpu.NominalQuota = queue.Status.FlavorsReservation[0].Resources[0].Total
		})
	}, func() error {
		urgent := NewJobSet(v.workload.Namespace, "urgent-"+rand.String(3), string(v.workload.Spec.QueueName))
		urgent.Labels["kueue.x-k8s.io/priority-class"] = class.Name
		urgent.Spec.ReplicatedJobs[0].Template.Spec.Template.Annotations = map[string]string{DurationAnnotation: "3s"}
		// Until Kueue has seen the smaller quota, it would admit both.
		if err := await(ctx, "Kueue to see the change to "+queue.Name, func(ctx context.Context) bool {
			err := v.manager.Client.Get(ctx, client.ObjectKeyFromObject(queue), queue)
			return err == nil && len(queue.Status.Conditions) > 0 && queue.Status.Conditions[0].ObservedGeneration == queue.Generation
		}); err != nil {
			return err
		}
		return errors.Join(v.manager.create(ctx, urgent), v.awaitEviction(ctx))
	})
}

func reservedAt(wl *kueue.Workload) time.Time {
	return ptr.Deref(meta.FindStatusCondition(wl.Status.Conditions, kueue.WorkloadQuotaReserved), metav1.Condition{}).LastTransitionTime.Time
}

// failProbe keeps a pod from being ready, under a Kueue that gives it seconds to recover.
func (v *victim) failProbe(ctx context.Context) error {
	return whileHarmed(ctx, v.worker.restartKueue, func() error {
		return errors.Join(rewrite(ctx, v.worker, v.pod, func() error {
			v.pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}}
			v.pod.Status.ContainerStatuses[0].Ready = false
			return v.worker.Client.Status().Update(ctx, v.pod)
		}), v.worker.awaitStop(ctx, v.pod))
	})
}

func (v *victim) cutOff(ctx context.Context, harmed bool) error {
	link, err := v.worker.Link(KueueClient)
	if err != nil {
		return err
	} else if harmed {
		link.Cut()
		return nil
	}
	link.Restore()
	return v.manager.ReconnectKueue(ctx, v.worker.Name)
}

// ReconnectKueue changes a worker's kubeconfig on the manager in form only. That ends Kueue's back-off,
// which grows to minutes.
func (c *Cluster) ReconnectKueue(ctx context.Context, worker string) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: KueueNamespace, Name: worker}}
	return update(ctx, c, secret, func() {
		secret.Data[kueue.MultiKueueConfigSecretKey] = append(secret.Data[kueue.MultiKueueConfigSecretKey], '\n')
	})
}

// whileHarmed undoes a harm however the action ends.
func whileHarmed(ctx context.Context, set func(ctx context.Context, harmed bool) error, action func() error) (err error) {
	defer func() { err = errors.Join(err, set(context.WithoutCancel(ctx), false)) }()
	if err := set(ctx, true); err != nil {
		return err
	}
	return action()
}

func await(ctx context.Context, what string, done func(context.Context) bool) error {
	if err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, stageTimeout, true, func(ctx context.Context) (bool, error) { return done(ctx), nil }); err != nil {
		return fmt.Errorf("waiting for %s: %w", what, err)
	}
	return nil
}

// rewrite reads an object and calls write, until that meets no conflict.
func rewrite(ctx context.Context, c *Cluster, object client.Object, write func() error) error {
	return retry.RetryOnConflict(wait.Backoff{Steps: 50, Duration: 10 * time.Millisecond}, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return err
		}
		return write()
	})
}

func update(ctx context.Context, c *Cluster, object client.Object, change func()) error {
	return rewrite(ctx, c, object, func() error {
		change()
		return c.Client.Update(ctx, object)
	})
}
