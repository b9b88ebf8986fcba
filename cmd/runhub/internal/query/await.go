package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"runhub.dev/runhub/cmd/runhub/internal/jobs"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// lookInterval is how often Await checks the namespace. Kubernetes starts to empty a namespace 5 s after
// its deletion, so a tenant sees the deletion before they lose their RoleBinding.
const lookInterval = 2 * time.Second

// errDeleted is the value of Awaited.Doubt for a run whose MLRun was deleted, but may yet be created again.
var errDeleted = errors.New("its MLRun has been deleted")

// Wait says what Await waits for.
type Wait struct {
	// Name is a name as Find takes it, and Run is the run that Find returned, if any.
	Namespace, Name string
	Run             *v1alpha1.MLRun
	// Until is called with each version of the run, and ends the wait by returning true.
	Until func(*v1alpha1.MLRun) bool
	// Note receives what the user should hear meanwhile.
	Note func(string)
}

// Awaited is what Await last knew.
type Awaited struct {
	// Run is nil only with an error.
	Run *v1alpha1.MLRun
	// Unrecorded means that the run is over, but no MLRun says so. Run is then the last version that was seen,
	// with the phase, reason and message of its end. Run has no UID if no MLRun was ever seen.
	Unrecorded bool
	// Doubt says why Run is nil, or may be out of date.
	Doubt error
}

// Await waits for a run to appear, and then until it is as wanted or its MLRun is gone for good. It
// rides out outages of the manager.
func (c *Client) Await(ctx context.Context, wait Wait) (Awaited, error) {
	w := &waiter{Client: c, Wait: wait, namespace: namespaceWatch{name: wait.Namespace}}
	defer func() {
		if w.source != nil {
			w.source.stop()
		}
	}()
	var err error
	if wait.Run != nil {
		w.see(wait.Run)
	} else {
		err = w.awaitFirst(ctx)
	}
	if err == nil && !w.over {
		err = w.follow(ctx)
	}
	doubt := w.outage
	if w.Run != nil && w.record != recordKept {
		doubt = errDeleted
	}
	return Awaited{Run: w.Run, Unrecorded: w.unrecorded, Doubt: doubt}, err
}

// waiter holds the state of one call of Await. Its Run is the last version of the run that was seen.
type waiter struct {
	*Client
	Wait
	over, unrecorded bool
	// outage is why the run cannot be found or watched just now.
	outage error

	record    recordState
	deletedAt time.Time
	namespace namespaceWatch
	source    *sourceWatch
	// evidence has been the same since steadySince, which is zero after a look that failed.
	evidence    evidence
	steadySince time.Time
}

func (w *waiter) awaitFirst(ctx context.Context) error {
	var submitted []*model.Job
	for ; ctx.Err() == nil; w.Pause(ctx) {
		// The namespace is read first, since no run can appear after its deletion.
		w.lookAtNamespace(ctx)
		run, sources, err := w.find(ctx, w.Namespace, w.Name, submitted)
		switch submitted = sources; {
		case err == nil:
			w.outage = nil
			w.see(run)
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !errors.Is(err, ErrNoRun) && !IsPassing(err) && !isRefusal(err):
			return err
		}
		if len(submitted) > 0 {
			job, object := submitted[0], submitted[0].Name
			if job.StandsFor != "" {
				object = job.PrebuiltWorkload
			}
			w.track(ctx, v1alpha1.Source{APIGroup: job.Kind.Group, Kind: job.Kind.Kind, Name: job.Name, UID: job.JobUID()}, object)
		}
		if w.outage == nil {
			w.Note(fmt.Sprintf("Waiting, although %v.", err))
		}
		if w.outage = err; errors.Is(err, ErrNoRun) {
			err = nil
		}
		if err := w.weigh(ctx, err); err != nil || w.over {
			return err
		}
	}
	return ctx.Err()
}

func (w *waiter) follow(ctx context.Context) error {
	w.namespace.existed = true
	w.track(ctx, w.Run.Spec.Source, jobs.ObjectName(w.Run))
	ctx, cancel := context.WithCancel(ctx)
	events, filter := make(chan Event), Filter{Namespace: w.Run.Namespace, Name: w.Run.Name}
	var failure error
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		failure = w.Follow(ctx, filter, func(event Event) bool {
			select {
			case events <- event:
			case <-ctx.Done():
			}
			return true
		})
	}()
	defer func() {
		cancel()
		<-stopped
	}()
	ticker := w.Clock.NewTicker(lookInterval)
	defer ticker.Stop()
	for listed := false; !w.over; {
		select {
		case <-stopped:
			if !isRefusal(failure) {
				return failure
			}
			w.lookAtNamespace(ctx)
			return w.weigh(ctx, failure)
		case event := <-events:
			listed = listed || event.Kind == Changed
			if w.handle(event, listed); w.over {
				continue
			}
			w.track(ctx, w.Run.Spec.Source, jobs.ObjectName(w.Run)) // The run may name another Workload by now.
			if w.record == recordKept {
				continue
			}
		case <-ticker.C():
		}
		if err := w.look(ctx, filter); err != nil {
			return err
		}
	}
	return nil
}

// handle applies one event of Follow. listed is false if Follow has not reported the run, in which case no
// Deleted event would come for it.
func (w *waiter) handle(event Event, listed bool) {
	switch event.Kind {
	case Changed:
		w.see(event.Run)
	case Deleted:
		if event.Run.UID == w.Run.UID { // After a relist, a recreated MLRun arrives before the old one's deletion.
			w.setRecord(recordAbsent)
		}
	case Synced:
		if w.outage = nil; !listed {
			w.setRecord(recordAbsent)
		}
	case Interrupted:
		w.outage = event.Err
		w.Note(fmt.Sprintf("Warning: %v. Still trying.", event.Err))
	case Left:
	}
}

func (w *waiter) see(run *v1alpha1.MLRun) {
	w.Run, w.over = run, w.Until(run)
	if run.DeletionTimestamp == nil || w.over {
		w.setRecord(recordKept)
	} else {
		w.setRecord(recordHeld)
	}
}

func (w *waiter) setRecord(state recordState) {
	if state != recordKept && (w.record == recordKept || w.deletedAt.IsZero()) {
		w.deletedAt = w.Clock.Now()
		w.Note("Warning: the MLRun was deleted. The hub makes it again if its " + cmp.Or(w.Run.Spec.Source.Kind, "job") + " lives on.")
	}
	if w.record = state; state == recordKept {
		w.steadySince = time.Time{}
	}
}

func (w *waiter) track(ctx context.Context, source v1alpha1.Source, object string) {
	if w.source != nil && w.source.UID == source.UID && w.source.object == object {
		return
	} else if w.source != nil {
		w.source.stop()
	}
	w.source, w.steadySince = w.watchSource(ctx, w.Namespace, source, object), time.Time{}
}

func (w *waiter) lookAtNamespace(ctx context.Context) {
	if w.namespace.deleted || w.namespace.hidden && w.record == recordKept {
		return
	}
	if w.namespace.look(ctx, w.Client); w.namespace.deleted {
		w.Note("Warning: namespace " + w.Namespace + " is being deleted.")
	}
}

// look polls for what the watch cannot tell. Above all, an open watch goes on after the user has lost the right to watch.
func (w *waiter) look(ctx context.Context, filter Filter) error {
	w.lookAtNamespace(ctx)
	if w.record == recordKept {
		return nil
	}
	for run, err := range w.Runs(ctx, filter) {
		if err != nil {
			return w.weigh(ctx, err)
		}
		if w.Until(run) {
			w.Run, w.over = run, true
			return nil
		} else if run.DeletionTimestamp == nil {
			w.steadySince = time.Time{} // The hub has recreated the MLRun, and the watch is about to say so.
			return nil
		}
	}
	return w.weigh(ctx, nil)
}

// weigh ends the wait if no MLRun will ever tell how the run ends. failure is the error, if any, of the last read of MLRuns.
func (w *waiter) weigh(ctx context.Context, failure error) error {
	e := evidence{record: w.record, namespaceDeleted: w.namespace.deleted, refused: isRefusal(failure)}
	var (
		result v1alpha1.Result
		err    error
	)
	if !e.refused {
		err = failure
	}
	if w.source != nil && err == nil {
		e.source, result, err = w.source.look(ctx)
		e.finished, e.hub = result.Phase != "", hubStateOf(w.hubHealth(ctx))
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil && !IsPassing(err):
		return err
	case err != nil && !e.refused:
		w.steadySince = time.Time{} // What keeps us from the manager may keep the hub from it too.
		return nil
	}
	now := w.Clock.Now()
	if w.steadySince.IsZero() || e != w.evidence {
		w.evidence, w.steadySince = e, now
	}
	e.justDeleted = w.record != recordKept && now.Sub(w.deletedAt) < hubGrace
	return w.conclude(judge(e, now.Sub(w.steadySince)), result, failure)
}

func (w *waiter) conclude(f fate, seen v1alpha1.Result, refusal error) error {
	switch {
	case f == undecided:
		return nil
	case f == lockedOut && seen.Phase == "":
		return fmt.Errorf("you lost access before the run was seen to end, which the deletion of its namespace can cause too: %w", refusal)
	case f == unknowable:
		return fmt.Errorf("the MLRun was deleted, and you can read neither its %s nor the hub's Lease to tell whether the run goes on; "+
			"ask for the right to read either, or pass --hub-namespace", w.source.Kind)
	}
	run := &v1alpha1.MLRun{ObjectMeta: metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name}}
	if w.Run != nil {
		run = w.Run.DeepCopy()
	} else if w.source != nil {
		run.Spec.Source = w.source.Source
	}
	end := ending(f, run, seen)
	run.Status.Phase, run.Status.Reason, run.Status.Message = end.Phase, end.Reason, end.Message
	w.Run, w.over, w.unrecorded = run, true, true
	return nil
}
