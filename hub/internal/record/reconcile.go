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
	"runhub.dev/runhub/hub/internal/history"
	"runhub.dev/runhub/hub/internal/ledger"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/watch"
)

const (
	// staleRetry is the delay after losing a race with another writer. It is short, since the store has already
	// read the result.
	staleRetry = 10 * time.Millisecond
	// verifyRetry is the delay after a live read that settled nothing.
	verifyRetry = 10 * time.Second
	// recallRetry and secureRetry are the delays after the history did not answer. A recall holds up a new run, so
	// it is retried soon; securing only holds up a deletion.
	recallRetry = 250 * time.Millisecond
	secureRetry = 30 * time.Second
)

// errNoRoom means that a run's namespace takes no new MLRun.
var errNoRoom = errors.New("the namespace is being deleted")

// Reconcile implements reconcile.TypedReconciler.
func (r *reconciler) Reconcile(ctx context.Context, key model.Key) (reconcile.Result, error) {
	// Until the Workloads are listed, every run would seem to wait for its Workload. All keys are queued once the list is in.
	if workloads := r.Manager.State(kinds.WorkloadResource()); workloads.Since.IsZero() && workloads.Availability != watch.Unsupported {
		return reconcile.Result{}, nil
	}
	var next time.Duration
	all, err := r.subjectsOf(ctx, key)
	if errors.Is(err, history.ErrNotYet) {
		next, err = recallRetry, nil
	}
	errs := []error{err}
	for _, s := range all {
		if s.inFlux || s.stored != nil && !r.Lease.Held() {
			continue
		}
		after, err := r.record(ctx, s, all.replacedAt(s.run))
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

// record brings one run up to date, and returns when to look at it again.
func (r *reconciler) record(ctx context.Context, s subject, replacedAt time.Time) (next time.Duration, err error) {
	input := r.gather(s.run, replacedAt)
	if correlate.TurnsOutLocal(input) {
		if s, err = r.markLocal(ctx, s); err != nil {
			return 0, err
		}
		input = r.gather(s.run, replacedAt)
	}
	decision := correlate.Evaluate(input)
	r.letDestinationsFollow(&s.run.Status, &decision.Status)
	next = decision.RecheckAfter
	for _, reference := range decision.Verify {
		if r.watches.verify(s.run, reference) {
			next = pace.Sooner(next, verifyRetry)
		}
	}
	if decision.Status.Phase == "" {
		return next, nil
	}

	listed := s.stored != nil
	if !listed && !decision.Expired {
		if listed, err = r.needsMLRun(ctx, s.run, input.Seen); err != nil {
			return 0, err
		}
	}
	var wait time.Duration
	switch {
	case !listed:
		r.keepUnlisted(s, &decision)
	case !r.Lease.Held():
		return next, nil
	case s.stored == nil || !store.SameStatus(&s.stored.Status, &decision.Status):
		if wait, err = r.write(ctx, s, &decision); errors.Is(err, errNoRoom) {
			r.keepUnlisted(s, &decision)
			err = nil
		}
	case decision.Expired && s.stored.DeletionTimestamp == nil:
		wait, err = r.expire(ctx, s.stored)
	}
	if err == nil && wait == 0 {
		r.seen.Forget(kinds.KeyOf(s.run), decision.Recorded)
	}
	return pace.Sooner(next, wait), err
}

// needsMLRun reports whether a run that has no MLRun should get one. A deleted MLRun comes back while the job
// exists or the run is not settled. After that, the run is kept only in the history.
func (r *reconciler) needsMLRun(ctx context.Context, run *v1alpha1.MLRun, seen ledger.Entry) (bool, error) {
	jobExists := slices.ContainsFunc(seen.Jobs, func(s ledger.Sighting) bool {
		return s.Cluster == ledger.Manager && s.Presence == ledger.Present && correlate.IsRunOf(run, s.Job)
	})
	if run.Status.Settled() && !jobExists {
		return false, nil
	}
	return r.watches.hasRoomFor(ctx, run, jobExists)
}

func (r *reconciler) keepUnlisted(s subject, decision *correlate.Decision) {
	if store.SameStatus(&s.run.Status, &decision.Status) {
		return
	}
	run := *s.run
	run.Status = decision.Status
	r.watches.fileUnlisted(&run)
	if r.Lease.Held() && !decision.Expired {
		r.announce(&s.run.Status, &run, true)
	}
}

// expire deletes an MLRun that is past retention, once the history has it. It returns how long that has to wait.
func (r *reconciler) expire(ctx context.Context, run *v1alpha1.MLRun) (time.Duration, error) {
	if wait := r.backfill.Wait(turnOf(run), r.Clock.Now()); wait > 0 {
		return wait, nil
	}
	if r.History.Secure(ctx, r.watches.entryOf(run, true)) != nil { // The history reports its own faults.
		return secureRetry, nil
	}
	return 0, r.Runs.Delete(ctx, run)
}

// turnOf returns the key under which a run is paced. It is the run's name, since the job's UID may be unknown.
func turnOf(run *v1alpha1.MLRun) types.UID { return types.UID(nameOf(run).String()) }

func (r *reconciler) markLocal(ctx context.Context, s subject) (_ subject, err error) {
	local := *s.run
	if s.stored != nil {
		if s.stored, err = r.Runs.SetLocal(ctx, s.stored); err != nil {
			return s, err
		}
	}
	local.Spec.Local, s.run = true, &local
	return s, nil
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

// write stores a decision in the run's MLRun, or returns how long that has to wait.
func (r *reconciler) write(ctx context.Context, s subject, decision *correlate.Decision) (wait time.Duration, err error) {
	// A run that ended before this hub started gets no Events and is written at a limited rate, since there may be very many.
	ended, now := decision.Status.EndedAt, r.Clock.Now()
	old := ended != nil && ended.Time.Before(r.startedAt.Truncate(time.Second)) && s.run.Status.Phase == ""
	switch {
	case decision.HoldFor > 0 && s.stored != nil && s.stored.Status.Phase != "":
		return decision.HoldFor, nil
	case decision.SlowDispatch && s.stored != nil:
		if wait := r.line.patienceLeft(decision.ReservedAt, now); wait > 0 {
			return wait, nil
		}
	case decision.Routine && s.stored != nil:
		if wait := r.routine.Take(turnOf(s.run), now); wait > 0 {
			return wait, nil
		}
	case old && s.stored == nil:
		if wait := r.backfill.Wait(turnOf(s.run), now); wait > 0 {
			r.seen.Keep(kinds.KeyOf(s.run), now.Add(wait))
			return wait, nil
		}
	}

	defer func() {
		if !errors.Is(err, errNoRoom) {
			r.refusals.note(err, now)
		}
	}()
	if s.stored == nil {
		blank := &v1alpha1.MLRun{Spec: s.run.Spec}
		blank.Namespace, blank.Name, blank.Labels, blank.Annotations = s.run.Namespace, s.run.Name, s.run.Labels, s.run.Annotations
		if s.stored, err = r.Runs.Create(ctx, blank); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) || namespaceMissing(err) {
			return 0, errNoRoom
		} else if err != nil {
			return 0, err
		}
	}
	written, err := r.setStatus(ctx, s.stored, decision)
	if apierrors.IsNotFound(err) {
		return verifyRetry, nil // The MLRun has just been deleted, and the watch event is on its way.
	} else if err != nil {
		return 0, err
	}
	if len(s.run.Status.Attempts) == 0 && len(written.Status.Attempts) > 0 && s.run.Status.Phase != "" && !decision.ReservedAt.IsZero() {
		r.line.noteStart(decision.ReservedAt, now)
	}
	namespace := r.watches.namespaceOf(written) // A namespace that is being deleted refuses Events.
	r.announce(&s.run.Status, written, old || namespace != nil && namespace.DeletionTimestamp != nil)
	return 0, nil
}

// setStatus sees to it that a routine write, which is the most frequent, is not followed by another reconcile. Unlike
// the end of an attempt or of a run, it leaves nothing to do.
func (r *reconciler) setStatus(ctx context.Context, run *v1alpha1.MLRun, decision *correlate.Decision) (*v1alpha1.MLRun, error) {
	if !decision.Routine {
		return r.Runs.SetStatus(ctx, run, &decision.Status)
	}
	r.watches.echoes.expect(run.UID)
	written, err := r.Runs.SetStatus(ctx, run, &decision.Status)
	if err != nil {
		r.watches.echoes.cancel(run.UID) // An event may have been held back, but every failure is followed by a reconcile.
		return nil, err
	}
	r.watches.heardOf(kinds.KeyOf(written), written)
	return written, nil
}

func namespaceMissing(err error) bool {
	var status apierrors.APIStatus
	return apierrors.IsNotFound(err) && errors.As(err, &status) && status.Status().Details != nil && status.Status().Details.Kind == "namespaces"
}
