// Package repair carries out what package placement decides.
package repair

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
	"runhub.dev/runhub/spoke/internal/placement"
)

const (
	// gatherTime lets the events of a Job's many pods share one judgement.
	gatherTime = 50 * time.Millisecond
	// lookAgain is the pause before a Job is judged again after a repair, or after the live objects showed
	// that none was needed.
	lookAgain = time.Second
	// passTimeout bounds one reconcile, which a shutdown does not interrupt.
	passTimeout = time.Minute
)

// Options configure the controller.
type Options struct {
	Inventory *inventory.Inventory
	Rules     placement.Rules
	// RepairsPerJob is how many repairs one Job may have in an hour. RepairsPerMinute is the limit for the whole cluster.
	RepairsPerJob, RepairsPerMinute int

	Clock   clock.PassiveClock
	Log     logr.Logger
	Metrics prometheus.Registerer
}

type reconciler struct {
	Options
	client  client.Client
	live    client.Reader
	events  events.EventRecorder
	caps    *caps
	metrics *metrics
	// warned has the UIDs of the half-deleted pods that have had their warning.
	warned *lru.Cache
}

// Add registers the controller with a manager.
func Add(mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("runhub-spoke"),
		caps: newCaps(options.RepairsPerJob, options.RepairsPerMinute), metrics: newMetrics(options.Inventory), warned: lru.New(maxWarned),
	}
	c, err := controller.NewTyped("repair", mgr, controller.TypedOptions[inventory.GroupKey]{
		Reconciler:              r,
		MaxConcurrentReconciles: 4,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[inventory.GroupKey](100*time.Millisecond, 30*time.Second),
	})
	if err != nil {
		return err
	}
	return errors.Join(options.Metrics.Register(r.metrics), c.Watch(source.TypedFunc[inventory.GroupKey](
		func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[inventory.GroupKey]) error {
			// A partly filled inventory would show Jobs without their leaders.
			if err := options.Inventory.WaitUntilFilled(ctx); err != nil {
				return err
			}
			options.Inventory.FollowGroups(func(key inventory.GroupKey) { queue.AddAfter(key, gatherTime) })
			return nil
		})))
}

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, key inventory.GroupKey) (result reconcile.Result, err error) {
	if errors.Is(ctx.Err(), context.Canceled) {
		return result, nil
	}
	// Stopping between two steps would leave a pod without its finalizer until the next start.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), passTimeout)
	defer cancel()

	group := r.Inventory.Group(key)
	var (
		errs    []error
		handled []*placement.Pod
	)
	for _, s := range group.Situations {
		decision := r.decide(&s)
		wait := decision.RecheckAfter
		if decision.Repair != nil {
			pods, err := r.repair(ctx, s, decision)
			handled, errs, wait = append(handled, pods...), append(errs, err), lookAgain
		}
		if wait > 0 && (result.RequeueAfter == 0 || wait < result.RequeueAfter) {
			result.RequeueAfter = wait
		}
	}
	// A pod that an interrupted repair left half done is either deleted or put back, in every
	// namespace, unless the spoke only reports.
	for _, pod := range group.Pods {
		if r.Rules.ReportOnly {
			r.warnIfHalfDeleted(pod)
		} else if !slices.ContainsFunc(handled, func(p *placement.Pod) bool { return p.UID == pod.UID }) {
			errs = append(errs, r.undo(ctx, pod))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return reconcile.Result{}, err
	}
	return result, nil
}

// decide completes a situation from the caches, and publishes what follows from it.
func (r *reconciler) decide(s *placement.Situation) placement.Decision {
	// Decide needs the Job's neighbor, which is looked up by the Job's domain. Decide does not reuse this
	// verdict, so that nothing judged from the caches can affect the later decision on live objects.
	var verdict placement.Verdict
	if s.Job.Running {
		verdict = placement.Judge(s.Job, s.Pods, s.Nodes)
	}
	s.Now, s.Neighbour = r.Clock.Now(), r.Inventory.Claim(s.Job, verdict)
	s.CappedUntil = r.caps.until(s.Job.UID, s.Now)
	decision := placement.Decide(r.Rules, *s)
	r.Inventory.Assess(s.Job, decision)
	return decision
}

// repair decides again from live objects, and carries that out. It returns the pods that it dealt with.
func (r *reconciler) repair(ctx context.Context, s placement.Situation, cached placement.Decision) ([]*placement.Pod, error) {
	s, err := r.reread(ctx, s, cached)
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	repair := placement.Decide(r.Rules, s).Repair
	if repair == nil || !repair.Begun() && !r.caps.take(s.Job.UID, s.Now) {
		return nil, nil
	}
	deleted, err := r.carryOut(ctx, repair)
	if deleted > 0 {
		r.announce(s.Job, repair.Kind, deleted)
	}
	return repair.Pods(), err
}

func (r *reconciler) announce(job *placement.Job, kind v1alpha1.RepairKind, pods int) {
	r.Inventory.NoteRepair(job, v1alpha1.Repair{Job: job.Name, Kind: kind, Pods: int32(pods), At: metav1.NewMicroTime(r.Clock.Now().Truncate(time.Microsecond))})
	r.metrics.repairs.WithLabelValues(string(kind)).Inc()
	r.Log.Info("Repaired exclusive placement", "namespace", job.Namespace, "job", job.Name, "kind", kind, "pods", pods)

	jobRef := &corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: job.Namespace, Name: job.Name, UID: job.UID, ResourceVersion: job.ResourceVersion}
	what := map[v1alpha1.RepairKind]string{
		v1alpha1.RepairUnbound: "were waiting for the wrong domain", v1alpha1.RepairBound: "were outside their leader's domain",
		v1alpha1.RepairSharedDomain: "were in another Job's domain",
	}[kind]
	regarding := jobRef
	if job.JobSetUID != "" {
		regarding = inventory.Reference(kinds.JobSet().GroupVersionKind, job.Namespace, job.JobSetName, job.JobSetUID)
	}
	r.events.Eventf(regarding, jobRef, corev1.EventTypeNormal, "PlacementRepaired", string(kind), "Deleted %d pod(s) of Job %s that %s.", pods, job.Name, what)
}
