package export

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/pace"
	"runhub.dev/runhub/hub/internal/store"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/model"
)

// staleRetry is the pause after losing a race with another writer. It is short because the store has already read the
// winner's version.
const staleRetry = 10 * time.Millisecond

func (r *reconciler) settleAll(ctx context.Context, source model.Key) (reconcile.Result, error) {
	owes := false
	defer func() {
		if owes {
			r.owing.Store(source, nil)
		} else {
			r.owing.Delete(source)
		}
	}()
	return r.forEachRun(ctx, source, func(w *work) (time.Duration, error) {
		owes = owes || len(w.subject().owedSince()) > 0
		return w.settle(ctx)
	})
}

func (r *reconciler) visitDestination(ctx context.Context, k visitKey) (reconcile.Result, error) {
	tasks := taskSet{known: r.tasksOf(k), needed: map[taskID]*task{}}
	defer r.keepTasks(k, tasks.needed)
	return r.forEachRun(ctx, k.source, func(w *work) (time.Duration, error) { return w.visitAll(ctx, k.destination, tasks) })
}

// forEachRun works on every incarnation of a key. Each piece of work says when to come back.
func (r *reconciler) forEachRun(ctx context.Context, source model.Key, do func(*work) (time.Duration, error)) (reconcile.Result, error) {
	if !r.Lease.Held() {
		return reconcile.Result{}, nil
	}
	runs, err := r.Runs.OfSource(ctx, source)
	errs := []error{err}
	var next time.Duration
	for _, run := range runs {
		after, err := do(&work{reconciler: r, run: run, siblings: runs})
		if errors.Is(err, store.ErrStale) {
			after, err = staleRetry, nil
		}
		next, errs = pace.Sooner(next, after), append(errs, client.IgnoreNotFound(err))
	}
	if err := errors.Join(errs...); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: next}, nil
}

// work is one reconcile of one MLRun. Its field run is updated after each write.
type work struct {
	*reconciler
	run      *v1alpha1.MLRun
	siblings []*v1alpha1.MLRun
}

func (w *work) subject() subject { return w.subjectOf(w.run, w.siblings) }

// settle does what needs no cloud, and queues the destinations that need a visit.
func (w *work) settle(ctx context.Context) (next time.Duration, err error) {
	if w.run.DeletionTimestamp != nil {
		if !slices.Contains(w.run.Finalizers, v1alpha1.ExportFinalizer) {
			return 0, nil
		}
		// If the job still exists, let this MLRun go. The MLRun that replaces it will adopt the cloud run again.
		if lives, err := w.sourceLives(ctx); err != nil {
			return 0, err
		} else if lives {
			return 0, w.setFinalizer(ctx, false)
		}
	}
	for i := range w.run.Status.Attempts {
		s := w.subject()
		g := s.goalFor(&w.run.Status.Attempts[i])
		next = pace.Sooner(next, until(g.changesAt, s.now))
		switch k := (visitKey{kinds.KeyOf(w.run), g.name.Destination}); {
		case g.intent == yield:
			if err := w.storeRef(ctx, i, s.entered(v1alpha1.CloudRunShared, g.name)); err != nil {
				return 0, err
			}
		case g.intent == visit && w.old():
			w.visitQueue.AddLast(k)
		case g.intent == visit:
			w.visitQueue.Add(k)
		}
	}
	// Skip this write for an old run, whose first visit is about to write the status anyway.
	if !w.old() || !w.awaitsFirstVisit() {
		if err := w.storeStatus(ctx, w.subject().summarized()); err != nil {
			return 0, err
		}
	}
	s := w.subject()
	holds, deadline := s.holdsFinalizer()
	if holds {
		next = pace.Sooner(next, until(deadline, s.now))
	} else if w.mayBeClaiming() {
		return next, nil
	}
	return next, w.setFinalizer(ctx, holds)
}

func (w *work) awaitsFirstVisit() bool {
	a := w.run.Status.Canonical()
	return a != nil && a.Export == v1alpha1.CloudRun{} && w.subject().goalFor(a).intent == visit
}

// mayBeClaiming reports whether a visit, of this hub or another, may be between adding the finalizer
// and storing a name. Taking the finalizer off then would undo its work, again and again.
func (w *work) mayBeClaiming() bool {
	s := w.subject()
	return slices.ContainsFunc(w.run.Status.Attempts, func(a v1alpha1.Attempt) bool {
		return (a.Export.State == "" || a.Export.State == v1alpha1.CloudRunNotFound) && s.goalFor(&a).intent == visit
	})
}

// sourceLives reports whether an unfinished run's job still exists, in a namespace that is not being deleted.
func (w *work) sourceLives(ctx context.Context) (bool, error) {
	if w.run.Status.Phase.Final() {
		return false, nil
	}
	source, namespace := &metav1.PartialObjectMetadata{}, namespaceMetadata()
	source.SetGroupVersionKind(kinds.Of(w.run).Object())
	if err := w.live.Get(ctx, client.ObjectKey{Namespace: w.run.Namespace, Name: w.run.Spec.Source.Name}, source); meta.IsNoMatchError(err) {
		return false, nil // Its CRD is gone.
	} else if err != nil {
		return false, client.IgnoreNotFound(err)
	}
	if err := w.live.Get(ctx, client.ObjectKey{Name: w.run.Namespace}, namespace); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return source.UID == w.run.Spec.Source.UID && namespace.DeletionTimestamp == nil, nil
}

// storeRef stores an attempt's cloud run in the MLRun. For a new claim it adds the finalizer first, since that run will
// have to be closed.
func (w *work) storeRef(ctx context.Context, attempt int, ref v1alpha1.CloudRun) error {
	if ref.State == v1alpha1.CloudRunClaimed && w.run.Status.Attempts[attempt].Export.State != ref.State {
		if err := w.setFinalizer(ctx, true); err != nil {
			return err
		}
	}
	s := w.subject()
	s.run = w.run.DeepCopy()
	s.run.Status.Attempts[attempt].Export = ref
	return w.storeStatus(ctx, s.summarized())
}

func (w *work) storeStatus(ctx context.Context, status *v1alpha1.MLRunStatus) error {
	if store.SameStatus(&w.run.Status, status) {
		return nil
	}
	written, err := w.Runs.SetStatus(ctx, w.run, status)
	if err != nil {
		return err
	}
	before := meta.FindStatusCondition(w.run.Status.Conditions, v1alpha1.ConditionExported)
	after := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionExported)
	w.run = written
	if after != nil && after.Status == metav1.ConditionFalse && after.Reason != v1alpha1.ExportPending && (before == nil || before.Reason != after.Reason) && !w.old() {
		w.events.Eventf(written, nil, corev1.EventTypeWarning, "NotExported", after.Reason, "%s", after.Message)
	}
	return nil
}

func (w *work) setFinalizer(ctx context.Context, present bool) error {
	if present && w.run.DeletionTimestamp != nil {
		return nil // The API server accepts no new finalizer on an object that is being deleted.
	}
	written, err := w.Runs.SetFinalizer(ctx, w.run, v1alpha1.ExportFinalizer, present)
	if err == nil {
		w.run = written
	}
	return err
}

// oldAfter is how long after its end a run counts as backlog, which is exported at a limited pace and raises no Events.
const oldAfter = time.Hour

func (w *work) old() bool {
	return w.run.Status.EndedAt != nil && w.Clock.Since(w.run.Status.EndedAt.Time) > oldAfter && w.run.DeletionTimestamp == nil
}

// until returns the time left, or zero for the zero time.
func until(at, now time.Time) time.Duration {
	if at.IsZero() {
		return 0
	}
	return max(at.Sub(now), time.Millisecond)
}
