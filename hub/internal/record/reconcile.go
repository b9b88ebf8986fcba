package record

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/observe"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/providers"
)

const (
	// staleRetry follows a lost race with another writer, whose result the store has already read.
	staleRetry = 10 * time.Millisecond
	// verifyRetry follows a live read that settled nothing.
	verifyRetry = 10 * time.Second
)

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, name types.NamespacedName) (reconcile.Result, error) {
	if !r.Lease.Held() {
		return reconcile.Result{}, nil
	}
	runs, err := r.runsOf(ctx, name)
	errs := []error{err}
	var next time.Duration
	for _, run := range runs {
		after, err := r.record(ctx, run)
		if errors.Is(err, store.ErrStale) {
			after, err = staleRetry, nil
		}
		next, errs = pace.Sooner(next, after), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		r.seen.Keep(name, r.Clock.Now())
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// runsOf returns the stored runs for a name, and a blank one for each JobSet that has none.
func (r *reconciler) runsOf(ctx context.Context, name types.NamespacedName) ([]*v1alpha1.MLRun, error) {
	runs, err := r.Runs.OfSource(ctx, name)
	if err != nil {
		return nil, err
	}
	seen := r.seen.Get(name)
	for _, s := range seen.JobSets {
		// A sighting that only confirms an absence has no creation time, and describes nothing.
		if s.Cluster == observe.Manager && !s.CreationTimestamp.IsZero() && correlate.HasOwnRun(s.JobSet, seen) &&
			!slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool { return run.Spec.Source.UID == s.UID }) {
			runs = append(runs, correlate.NewRun(s.JobSet))
		}
	}
	return runs, nil
}

// record brings one run up to date, and returns when to look at it again.
func (r *reconciler) record(ctx context.Context, run *v1alpha1.MLRun) (time.Duration, error) {
	name, stored := store.SourceOf(run), run.UID != ""
	input := r.gather(run)
	decision := correlate.Evaluate(input)
	next := decision.RecheckAfter
	for _, reference := range decision.Verify {
		r.watches.verify(run, reference)
		next = pace.Sooner(next, verifyRetry)
	}
	// An old run is no news, and there may be very many of them.
	old := decision.Status.EndedAt != nil && decision.Status.EndedAt.Time.Before(r.startedAt.Truncate(time.Second)) && run.Status.Phase == ""

	switch {
	case decision.Status.Phase == "":
		return next, nil
	case decision.Expired:
		if !stored || run.DeletionTimestamp != nil {
			break
		}
		if wait := r.backfill.Wait(run.Spec.Source.UID, input.Now); wait > 0 {
			return wait, nil
		}
		if err := r.Runs.Delete(ctx, run); err != nil {
			return 0, err
		}
	case !store.SameStatus(&run.Status, &decision.Status):
		if decision.HoldFor > 0 {
			return pace.Sooner(next, decision.HoldFor), nil
		}
		if old && !stored {
			if wait := r.backfill.Wait(run.Spec.Source.UID, input.Now); wait > 0 {
				r.seen.Keep(name, input.Now.Add(wait))
				return wait, nil
			}
		}
		if err := r.write(ctx, run, &decision.Status, old); err != nil {
			return 0, err
		}
	}
	r.seen.Forget(name, decision.Recorded)
	return next, nil
}

func (r *reconciler) write(ctx context.Context, run *v1alpha1.MLRun, status *v1alpha1.MLRunStatus, old bool) (err error) {
	if run.UID == "" {
		run, err = r.Runs.Create(ctx, run)
		if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || namespaceMissing(err) {
			return nil // There is nowhere left to keep it.
		} else if err != nil {
			return err
		}
	}
	written, err := r.Runs.SetStatus(ctx, run, status)
	if err != nil {
		return err
	}
	r.announce(&run.Status, written, old)
	return nil
}

func namespaceMissing(err error) bool {
	var status apierrors.APIStatus
	return apierrors.IsNotFound(err) && errors.As(err, &status) && status.Status().Details != nil && status.Status().Details.Kind == "namespaces"
}

func (r *reconciler) gather(run *v1alpha1.MLRun) correlate.Input {
	name, now := store.SourceOf(run), r.Clock.Now()
	first := r.seen.Get(name)
	consulted, all := correlate.ClustersToConsult(run, first)
	if all {
		consulted = append(consulted, r.Fleet.Names()...)
	}
	clusters := map[string]correlate.Cluster{
		observe.Manager: {Link: correlate.Up, Identity: r.ManagerIdentity, WatchingSince: r.startedAt, ConfirmedAt: now},
	}
	for _, cluster := range consulted {
		if _, done := clusters[cluster]; done {
			continue
		}
		view := viewOf(r.Fleet.Status(cluster))
		if view.Link == correlate.Up && !r.watches.seesKind(cluster, run.Spec.Source) {
			view.Link = correlate.Down // Its JobSets cannot be told from others.
		}
		view.Obstacles, view.SeesWorkloads = r.watches.obstacles(cluster, first.Workloads)
		clusters[cluster] = view
	}
	// Read again, after the clusters: a worker counts as up only once its copies are in the ledger.
	return correlate.Input{Run: run, Seen: r.seen.Get(name), Clusters: clusters, Origin: r.Origin, Retention: r.Retention, Now: now}
}

func viewOf(status providers.Status, known bool) correlate.Cluster {
	view := correlate.Cluster{
		Link: correlate.Down, Identity: v1alpha1.ClusterIdentity(status.Identification.Identity),
		WatchingSince: status.WatchingSince, ConfirmedAt: status.ConfirmedAt,
	}
	if known && status.State == providers.Connected {
		view.Link = correlate.Up
	} else if known && status.State == providers.Connecting {
		view.Link = correlate.Pending
	}
	return view
}
