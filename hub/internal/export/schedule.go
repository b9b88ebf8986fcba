package export

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
	"runhub.dev/runhub/hub/internal/pace"
)

// The pause between two looks at the cloud is a quarter of the time waited so far, within these bounds. Most runs
// appear within seconds, but a job without the SDK may run for weeks.
const (
	minPoll     = 500 * time.Millisecond
	maxPoll     = 30 * time.Second
	minLookGap  = 2 * time.Second
	maxLookGap  = 5 * time.Minute
	pollGrowth  = 4
	maxPollTime = 10 * time.Minute
)

// taskID identifies an attempt's task. An inferred attempt gets a new task once its copy is known.
type taskID struct {
	run      types.UID
	attempt  string
	inferred bool
}

// taskSet carries a key's tasks through one reconcile. Those that are not needed any more are dropped.
type taskSet struct{ known, needed map[taskID]*task }

func (t taskSet) of(run *v1alpha1.MLRun, a *v1alpha1.Attempt) *task {
	id := taskID{run.UID, a.Key(), a.UID == ""}
	if t.needed[id] = t.known[id]; t.needed[id] == nil {
		t.needed[id] = &task{}
	}
	return t.needed[id]
}

func (r *reconciler) tasksOf(k visitKey) map[taskID]*task {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tasks[k]
}

func (r *reconciler) keepTasks(k visitKey, tasks map[taskID]*task) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.tasks[k] = tasks; len(tasks) == 0 {
		delete(r.tasks, k)
	}
}

// visitAll works on the run's attempts in one destination, and returns when to come back.
func (w *work) visitAll(ctx context.Context, in mldiag.Destination, tasks taskSet) (next time.Duration, err error) {
	for i := range w.run.Status.Attempts {
		a := &w.run.Status.Attempts[i]
		if g := w.subject().goalFor(a); g.intent == visit && g.name.Destination == in {
			t := tasks.of(w.run, a) // Even after an error, so that the task is kept.
			if err == nil {
				err = w.visitIfDue(ctx, i, g, t)
				next = pace.Sooner(next, max(t.notBefore.Sub(w.Clock.Now()), staleRetry))
			}
		}
	}
	return next, err
}

func (w *work) visitIfDue(ctx context.Context, attempt int, g goal, t *task) error {
	now, in := w.Clock.Now(), g.name.Destination
	if now.Before(t.notBefore) && (t.pausedOn == nil || *t.pausedOn == g) {
		return nil
	}
	t.pausedOn = nil
	gate := w.gates.of(in)
	if w.old() && t.operation == "" {
		if turn := gate.oldRuns.Wait(w.run.UID, now); turn > 0 {
			t.notBefore = now.Add(turn)
			return nil
		}
	}
	if pause, outage := gate.enter(now); pause > 0 {
		t.notBefore = now.Add(jitter(pause, 0.5, now.UnixNano()))
		return w.report(ctx, attempt, g, outage)
	}

	v := &cloudVisit{
		task: t, cloud: w.cloud, subject: w.subject,
		attempt: func() *v1alpha1.Attempt { return &w.run.Status.Attempts[attempt] },
		store:   func(ctx context.Context, ref v1alpha1.CloudRun) error { return w.progress(ctx, attempt, ref, t) },
	}
	before := t.snapshot
	err := v.run(ctx, in)
	failure, _ := errors.AsType[*mldiag.Error](err)
	now = w.Clock.Now()
	gate.leave(failure, now)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case failure != nil:
		t.backOff(failure, before, now)
		return w.failed(ctx, attempt, g, t, failure)
	case errors.Is(err, unsettledError{}):
		t.notBefore = now.Add(settleTime)
		return nil
	case err != nil:
		return err
	case t.operation != "":
		t.notBefore = now.Add(gap(now.Sub(t.operationAt), minPoll, maxPoll))
		return nil
	}
	return w.rested(ctx, attempt, t)
}

// progress stores a new state of the attempt's cloud run.
func (w *work) progress(ctx context.Context, attempt int, ref v1alpha1.CloudRun, t *task) error {
	if err := w.storeRef(ctx, attempt, ref); err != nil {
		return err
	}
	t.failures = 0
	w.Log.V(1).Info("Export moved on", "namespace", w.run.Namespace, "name", w.run.Name, "state", ref.State, "project", ref.Project, "region", ref.Region, "id", ref.ID)
	return nil
}

// rested follows a visit that has done all it can, and schedules the next look.
func (w *work) rested(ctx context.Context, attempt int, t *task) error {
	s, a := w.subject(), &w.run.Status.Attempts[attempt]
	g := s.goalFor(a)
	since := s.earliest(a)
	if !a.Open() {
		since = a.EndedAt.Time
	}
	t.failures, t.snapshot, t.pausedOn, t.notBefore = 0, snapshot{}, &g, s.now.Add(gap(s.now.Sub(since), minLookGap, maxLookGap))
	if g.intent != visit {
		t.notBefore = time.Time{} // The next reconcile drops the task.
	}
	ref := a.Export
	if !s.blockedByUnseenRun(a) && !ambiguous(a) {
		ref.Reason, ref.Message = "", ""
	}
	return w.storeRef(ctx, attempt, ref)
}

// backOff follows a failed visit, which began with the snapshot before. If the visit read something
// new, the retry comes before that snapshot expires. Otherwise, with a service that throttles every
// second request, each retry would spend its one good request on reading again, and never write.
func (t *task) backOff(failure *mldiag.Error, before snapshot, now time.Time) {
	t.failures++
	pause := backoff(t.failures)
	if t.snapshot != before && (t.snapshot.read || t.snapshot.lineup != nil) && wholeDestination(failure.Cause) {
		pause = min(pause, snapshotLifetime/4)
	}
	t.notBefore = now.Add(jitter(max(pause, failure.RetryAfter), 0.25, now.UnixNano()))
}

func (w *work) failed(ctx context.Context, attempt int, g goal, t *task, failure *mldiag.Error) error {
	w.Log.V(1).Info("Export failed", "namespace", w.run.Namespace, "name", w.run.Name, "project", g.name.Project, "region", g.name.Region, "error", failure)
	mayPass := failure.Cause.Transient() || failure.Cause == mldiag.AlreadyExists
	if mayPass && t.failures < failuresToReport {
		return nil
	}
	return w.report(ctx, attempt, g, failure)
}

// report stores a failure on the attempt, once. It ignores the failure of a mere check on a run that is already closed.
func (w *work) report(ctx context.Context, attempt int, g goal, failure *mldiag.Error) error {
	ref := w.run.Status.Attempts[attempt].Export
	if failure == nil || ref.State == v1alpha1.CloudRunClosed && g.owedSince.IsZero() {
		return nil
	}
	// A transient failure does not replace a stored one, or the two would keep overwriting each other on the MLRun.
	known := mldiag.Cause(ref.Reason)
	if known == failure.Cause || known != "" && failure.Cause.Transient() {
		return nil
	}
	why := explain(failure, g.name.Destination)
	ref.Reason, ref.Message = why.reason, why.message
	return w.storeRef(ctx, attempt, ref)
}

func gap(waited, least, most time.Duration) time.Duration {
	return jitter(min(max(waited/pollGrowth, least), most), 0.25, waited.Nanoseconds())
}

// jitter lengthens a pause by up to that share of it. A reading of the clock differs enough from one
// call to the next to spread the retries, and keeps the schedule a function of the clock.
func jitter(pause time.Duration, share float64, nanoseconds int64) time.Duration {
	return pause + time.Duration(rand.New(rand.NewPCG(uint64(nanoseconds), 0)).Float64()*share*float64(pause))
}
