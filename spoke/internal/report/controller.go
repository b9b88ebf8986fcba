// Package report keeps a JobSetReport for each JobSet and for each copy of another kind, from which
// a hub can learn what it missed.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/throttle"
	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/spoke/api/v1alpha1"
	"runhub.dev/runhub/spoke/internal/inventory"
	"runhub.dev/runhub/spoke/internal/placement"
)

const (
	// gatherTime lets the placement of a JobSet's many Jobs share one write.
	gatherTime = time.Second
	// readAgain spaces out the reads of a job that exists, and that no watch has shown.
	readAgain = 30 * time.Second
	// cacheLag is the pause after a write that was based on an old report.
	cacheLag = 100 * time.Millisecond
	// After writeBurst writes, which an ordinary job never reaches, a report is written once in each
	// writeInterval. So a pod that crashes every second costs two writes a minute.
	writeBurst    = 20
	writeInterval = 30 * time.Second
	// maxRefusals is how many stuck jobs have their Events remembered.
	maxRefusals = 1024
)

// Options configure the controller.
type Options struct {
	Inventory *inventory.Inventory
	// Cluster has the watches of inventory.Kinds.
	Cluster watch.Source
	// Retention is how long a report outlives its job.
	Retention time.Duration
	Clock     clock.PassiveClock
	Metrics   prometheus.Registerer
}

type reconciler struct {
	Options
	client   client.Client
	live     client.Reader
	events   events.EventRecorder
	writes   prometheus.Counter
	pace     *throttle.Throttle[types.UID]
	refusals *cache.LRUExpireCache
}

// Add registers the controller with a manager.
func Add(mgr manager.Manager, options Options) error {
	r := &reconciler{
		Options: options, client: mgr.GetClient(), live: mgr.GetAPIReader(), events: mgr.GetEventRecorder("runhub-spoke"),
		pace: throttle.New[types.UID](writeBurst, writeInterval), refusals: cache.NewLRUExpireCacheWithClock(maxRefusals, options.Clock),
		writes: prometheus.NewCounter(prometheus.CounterOpts{Name: "runhub_spoke_report_writes_total", Help: "Requests that change a JobSetReport."}),
	}
	c, err := controller.NewTyped("report", mgr, controller.TypedOptions[inventory.ReportKey]{
		Reconciler:              r,
		MaxConcurrentReconciles: 4,
		ReconciliationTimeout:   30 * time.Second,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[inventory.ReportKey](100*time.Millisecond, 30*time.Second),
	})
	if err != nil {
		return err
	}
	jobs := source.TypedFunc[inventory.ReportKey](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[inventory.ReportKey]) error {
		if err := options.Inventory.WaitUntilFilled(ctx); err != nil {
			return err
		}
		options.Inventory.FollowReports(func(key inventory.ReportKey, urgent bool) {
			if urgent {
				queue.Add(key)
			} else {
				queue.AddAfter(key, gatherTime)
			}
		})
		return nil
	})
	reports := source.TypedKind(mgr.GetCache(), &v1alpha1.JobSetReport{}, handler.TypedEnqueueRequestsFromMapFunc(
		func(_ context.Context, report *v1alpha1.JobSetReport) []inventory.ReportKey {
			return []inventory.ReportKey{{Namespace: report.Namespace, UID: types.UID(report.Name)}}
		}))
	return errors.Join(c.Watch(jobs), c.Watch(reports), options.Metrics.Register(r.writes))
}

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, key inventory.ReportKey) (reconcile.Result, error) {
	account, stored := r.Inventory.Account(key), &v1alpha1.JobSetReport{}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: string(key.UID)}, stored)
	next := r.addStall(ctx, &account)
	switch {
	case apierrors.IsNotFound(err) && account.Job != nil:
		err = r.create(ctx, account)
	case apierrors.IsNotFound(err):
		err = nil
	case err != nil:
	case account.Job != nil:
		status := merged(&stored.Status, account, r.Clock.Now())
		if wait := r.turnFor(stored, &status); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
		err = r.update(ctx, stored, status)
	default:
		next, err = r.outlive(ctx, stored)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return reconcile.Result{RequeueAfter: cacheLag}, nil
	} else if err != nil {
		return reconcile.Result{}, fmt.Errorf("keeping the report of job %s: %w", key.UID, err)
	}
	r.Inventory.Recorded(key, account)
	if !account.DeletedAt.IsZero() {
		next = cacheLag // The next reconcile schedules the report's expiry.
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// turnFor returns how long a write has to wait. A write about a job that has ended never waits.
func (r *reconciler) turnFor(stored *v1alpha1.JobSetReport, status *v1alpha1.JobSetReportStatus) time.Duration {
	if status.Result.Phase != "" || status.DeletedAt != nil || equality.Semantic.DeepEqual(&stored.Status, status) {
		return 0
	}
	return r.pace.Take(stored.UID, r.Clock.Now())
}

func (r *reconciler) create(ctx context.Context, account inventory.Account) error {
	// Kueue creates copies that never start while it evicts a job. So a job that has not started gets a
	// report only if it still exists, and is a JobSet or is stuck.
	stuck := slices.ContainsFunc(account.Findings, func(f placement.Finding) bool { return !f.Tentative })
	if !account.Started() && (!account.DeletedAt.IsZero() || account.Kind != kinds.JobSet().GroupKind() && !stuck) {
		return nil
	}
	job, err := r.withParentsOrigin(ctx, account.Job)
	if err != nil {
		return err
	}
	report := newReport(job)
	report.Status = merged(&v1alpha1.JobSetReportStatus{}, account, r.Clock.Now())
	r.writes.Inc()
	err = r.client.Create(ctx, report)
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || apierrors.IsNotFound(err) && !account.DeletedAt.IsZero() {
		return nil // The namespace is being deleted or is gone, so the report cannot be kept.
	} else if err == nil {
		r.announce(&v1alpha1.JobSetReportStatus{}, report)
	}
	return err
}

func (r *reconciler) update(ctx context.Context, stored *v1alpha1.JobSetReport, status v1alpha1.JobSetReportStatus) error {
	if equality.Semantic.DeepEqual(stored.Status, status) {
		return nil
	}
	report := stored.DeepCopy()
	report.Status = status
	r.writes.Inc()
	if err := r.client.Patch(ctx, report, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	r.announce(&stored.Status, report)
	return nil
}

// outlive looks after the report of a job that is not in the cache, and returns when to look again.
func (r *reconciler) outlive(ctx context.Context, report *v1alpha1.JobSetReport) (time.Duration, error) {
	now := r.Clock.Now()
	if deletedAt := report.Status.DeletedAt; deletedAt != nil {
		if left := deletedAt.Add(r.Retention).Sub(now); left > 0 {
			return left, nil
		}
		r.writes.Inc()
		return 0, client.IgnoreNotFound(r.client.Delete(ctx, report, client.Preconditions{UID: &report.UID}))
	}
	kind, name := subjectOf(report)
	if live, err := r.Cluster.Read(ctx, kind.Resource().GroupResource(), report.Namespace, name); err != nil || live != nil && live.GetUID() == report.Spec.UID {
		return readAgain, err
	}
	status := *report.Status.DeepCopy()
	status.DeletedAt, status.DeletionUnseen = model.Stamp(now), true
	return 0, r.update(ctx, report, status)
}

// subjectOf returns the kind that a report is about, and the name of the object that is watched for it.
func subjectOf(report *v1alpha1.JobSetReport) (kind kinds.Kind, name string) {
	kind = kinds.For(cmp.Or(schema.GroupKind{Group: report.Spec.APIGroup, Kind: report.Spec.Kind}, kinds.JobSet().GroupKind()))
	if kind.FromWorkloads {
		return kind, report.Spec.PrebuiltWorkload
	}
	return kind, report.Spec.Name
}

// announce raises an Event on the job for each problem that is new on its report.
func (r *reconciler) announce(before *v1alpha1.JobSetReportStatus, report *v1alpha1.JobSetReport) {
	kind, name := subjectOf(report)
	regarding := inventory.Reference(kind.Object(), report.Namespace, name, report.Spec.UID)
	for _, problem := range report.Status.Problems {
		if !slices.ContainsFunc(before.Problems, func(p v1alpha1.Problem) bool { return sameProblem(p, problem) }) {
			// The recorder merges Events that differ only in their text, so the Job is named as the related object
			// to keep them apart.
			job := regarding
			if problem.Job != "" {
				job = &corev1.ObjectReference{APIVersion: "batch/v1", Kind: "Job", Namespace: report.Namespace, Name: problem.Job}
			}
			r.events.Eventf(regarding, job, corev1.EventTypeWarning, string(problem.Reason), "Report", "%s", problem)
		}
	}
	if failure := report.Status.FirstFailure; failure.Pod != "" && before.FirstFailure.Pod == "" {
		how := failure.Reason
		if failure.Container != "" {
			how = fmt.Sprintf("container %s exited with code %d %s", failure.Container, failure.ExitCode, failure.Reason)
		}
		r.events.Eventf(regarding, nil, corev1.EventTypeWarning, "PodFailed", "Report", "The first pod to fail was %s: %s. See: kubectl logs -n %s %[1]s",
			failure.Pod, cmp.Or(strings.TrimSpace(how), "no cause is given"), report.Namespace)
	}
}
