package record

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/correlate"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

const (
	// staleRetry follows a lost race with another writer, whose result the store has already read.
	staleRetry = 10 * time.Millisecond
	// verifyRetry follows a live read that settled nothing.
	verifyRetry = 10 * time.Second
)

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, key model.Key) (reconcile.Result, error) {
	// Without the Workloads, every run would seem to wait for one. Their list queues all keys.
	if workloads := r.Manager.State(kinds.WorkloadResource()); !r.Lease.Held() || workloads.Since.IsZero() && workloads.Availability != watch.Unsupported {
		return reconcile.Result{}, nil
	}
	runs, err := r.runsOf(ctx, key)
	errs := []error{err}
	var next time.Duration
	for _, run := range runs {
		after, err := r.record(ctx, run, replacedAt(run, runs))
		if errors.Is(err, store.ErrStale) {
			after, err = staleRetry, nil
		}
		next, errs = pace.Sooner(next, after), append(errs, err)
	}
	if err := errors.Join(errs...); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		r.seen.Keep(key, r.Clock.Now())
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// runsOf returns the stored runs for a key, and a blank one for each job that should have one.
func (r *reconciler) runsOf(ctx context.Context, key model.Key) ([]*v1alpha1.MLRun, error) {
	runs, err := r.Runs.OfSource(ctx, key)
	if err != nil {
		return nil, err
	}
	seen := r.seen.Get(key)
	for _, s := range seen.Jobs {
		if s.Cluster != ledger.Manager || s.OnlyAbsent() || slices.ContainsFunc(runs, func(run *v1alpha1.MLRun) bool { return run.Spec.Source.UID == s.JobUID() }) {
			continue
		}
		if r.Excluded.Has(s.Kind) {
			continue
		}
		isChild, err := r.isChild(ctx, s.Job)
		if err != nil {
			return nil, err
		}
		if kind := kinds.For(s.Kind); correlate.HasOwnRun(s.Job, kind.Traits, seen, isChild) {
			if recorded, err := r.recordedAsChild(ctx, s.Job); err != nil {
				return nil, err
			} else if !recorded {
				runs = append(runs, correlate.NewRun(s.Job, kind.Traits))
			}
		}
	}
	return runs, nil
}

// replacedAt returns when the job that next had a run's kind and name was created, or zero.
func replacedAt(run *v1alpha1.MLRun, all []*v1alpha1.MLRun) (at time.Time) {
	for _, other := range all {
		if next := other.Spec.Source; next.Kind == run.Spec.Source.Kind && run.Spec.Source.CreatedAt.Before(&next.CreatedAt) && (at.IsZero() || next.CreatedAt.Time.Before(at)) {
			at = next.CreatedAt.Time
		}
	}
	return at
}

// record brings one run up to date, and returns when to look at it again.
func (r *reconciler) record(ctx context.Context, run *v1alpha1.MLRun, replacedAt time.Time) (time.Duration, error) {
	key, stored := kinds.KeyOf(run), run.UID != ""
	input := r.gather(run, replacedAt)
	if correlate.TurnsOutLocal(input) {
		local, err := r.markLocal(ctx, run)
		if err != nil {
			return 0, err
		}
		run = local
		input = r.gather(run, replacedAt)
	}
	decision := correlate.Evaluate(input)
	r.letDestinationsFollow(&run.Status, &decision.Status)
	next := decision.RecheckAfter
	for _, reference := range decision.Verify {
		if r.watches.verify(run, reference) {
			next = pace.Sooner(next, verifyRetry)
		}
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
				r.seen.Keep(key, input.Now.Add(wait))
				return wait, nil
			}
		}
		err := r.write(ctx, run, &decision.Status, old)
		if r.refusals.note(err, input.Now); err != nil {
			return 0, err
		}
	}
	r.seen.Forget(key, decision.Recorded)
	return next, nil
}

func (r *reconciler) markLocal(ctx context.Context, run *v1alpha1.MLRun) (*v1alpha1.MLRun, error) {
	if run.UID != "" {
		return r.Runs.SetLocal(ctx, run)
	}
	run.Spec.Local = true // It is blank, and not shared yet.
	return run, nil
}

func (r *reconciler) letDestinationsFollow(before, after *v1alpha1.MLRunStatus) {
	for i := range after.Attempts {
		is := &after.Attempts[i]
		if j := slices.IndexFunc(before.Attempts, func(was v1alpha1.Attempt) bool { return was.Key() == is.Key() }); j >= 0 {
			for _, destination := range r.Destinations {
				destination.Follow(&before.Attempts[j], is)
			}
		}
	}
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
