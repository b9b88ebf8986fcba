package export

import (
	"context"
	"errors"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const (
	// An attempt needs three writes: create, fill in and close. These limits stop the writing if something keeps undoing it.
	maxFillInWrites = 6
	maxQuickWrites  = 12
	// settleTime is how long somebody's accepted write gets to become readable.
	settleTime = 2 * time.Second
)

// unsettledError asks for another visit after settleTime. It is no failure.
type unsettledError struct{}

func (unsettledError) Error() string { return "another write to the run may be in progress" }

// task is what is remembered of an attempt between reconciles. Losing it costs only some requests.
type task struct {
	// operation is the write in progress, begun at operationAt.
	operation   mldiag.Operation
	operationAt time.Time
	writes      int

	snapshot snapshot
	// searchedAt is when a search last found no candidate. The next search skips older runs.
	searchedAt time.Time
	// doubtedAt is when a search found a run that is the open attempt's only if the attempt's copy still existed then.
	// That time becomes confirmedAt if the MLRun still shows the copy after recordLag.
	doubtedAt, confirmedAt time.Time
	// others are the further runs that remain to be closed, and swept says that there were some.
	others []string
	swept  bool
	// sentEtag is the etag of the latest update. refusal is the service's answer, if it refused that update.
	sentEtag string
	refusal  *mldiag.Error
	// retriedEtag is the etag of a refused update that has already been given a second try.
	retriedEtag string

	failures int
	// Nothing is done before notBefore. If pausedOn is set, the wait is only a pause between looks, and ends early if
	// the goal changes.
	notBefore time.Time
	pausedOn  *goal
}

// cloudVisit takes one attempt as far towards its goal as it can go without waiting.
type cloudVisit struct {
	*task
	cloud *mldiag.Client
	// subject and attempt return the latest state, and store changes it.
	subject func() subject
	attempt func() *v1alpha1.Attempt
	store   func(context.Context, v1alpha1.CloudRun) error
}

// run returns nil when it has to wait for an operation, or has nothing more to do.
func (v *cloudVisit) run(ctx context.Context, in mldiag.Destination) error {
	if v.operation != "" && v.subject().now.Sub(v.operationAt) > maxPollTime {
		v.operation, v.snapshot = "", snapshot{} // Reading the run will show what became of the operation.
	}
	if v.operation != "" {
		operation, err := v.cloud.Poll(ctx, in, v.operation)
		if failure, ok := errors.AsType[*mldiag.Error](err); ok && !failure.OfOperation {
			if failure.Cause != mldiag.NotFound {
				return err // The operation may yet succeed.
			}
			err = nil // The service has forgotten the operation, which does not mean that it failed.
		}
		if err := v.written(ctx, in, operation, err); err != nil || v.operation != "" {
			return err
		}
	}
	for {
		s, a := v.subject(), v.attempt()
		g := s.goalFor(a)
		if g.intent != visit || g.name.Destination != in {
			return nil
		}
		if len(v.others) > 0 {
			if done, err := v.closeOther(ctx, s, a, g); done || err != nil {
				return err
			}
			continue
		}
		if err := v.look(ctx, s, a, g); err != nil {
			return err
		}
		run := v.snapshot.run
		refused := run != nil && v.refusal != nil && run.Etag() == v.sentEtag
		// A write in progress makes the etag stale before a read shows it, and so looks like a frozen run.
		if refused && v.refusal.Cause == mldiag.Conflict && v.retriedEtag != v.sentEtag {
			v.retriedEtag, v.refusal, v.snapshot = v.sentEtag, nil, snapshot{}
			return unsettledError{}
		}
		found := finding{run: run, unchangeable: refused, fillInTried: v.writes >= maxFillInWrites, unsearched: v.snapshot.lineup == nil && !v.swept}
		if v.snapshot.lineup != nil {
			found.lineup = *v.snapshot.lineup
		}
		if v.swept {
			found.lineup.active = nil // A list may lag behind the writes that closed them.
		}
		if done, err := v.take(ctx, g.name, s.next(a, g, found)); done || err != nil {
			return err
		}
	}
}

// closeOther takes one step towards closing the first of the attempt's further runs.
func (v *cloudVisit) closeOther(ctx context.Context, s subject, a *v1alpha1.Attempt, g goal) (done bool, err error) {
	name := mldiag.Name{Destination: g.name.Destination, ID: v.others[0]}
	if err := v.read(ctx, s, a, name); err != nil {
		return true, err
	}
	// The MLRun may have changed since the search.
	if run := v.snapshot.run; run != nil && g.outcome != "" && s.mustClose(a, name.Destination, run) {
		return v.take(ctx, name, step{update: s.closed(a, run, g.outcome)})
	}
	v.others, v.writes = v.others[1:], 0
	return false, nil
}

func (v *cloudVisit) take(ctx context.Context, name mldiag.Name, next step) (done bool, err error) {
	var operation mldiag.Operation
	switch {
	case next.record != nil:
		if err := v.store(ctx, *next.record); err != nil {
			return true, err
		}
		if v.snapshot.state = next.record.State; next.record.State == v1alpha1.CloudRunTracked {
			v.refusal = nil // The service may refuse to add fields to a run, and still let it be closed.
		}
		return false, nil
	case next.search:
		return false, v.search(ctx, v.subject(), v.attempt(), name.Destination)
	case len(next.others) > 0:
		v.others, v.swept, v.writes = next.others, true, 0
		return false, nil
	case next.stuck:
		refusal := &mldiag.Error{Cause: mldiag.Rejected, Message: v.refusal.Message}
		v.refusal, v.snapshot = nil, snapshot{}
		return true, refusal
	case next.create == nil && next.update == nil:
		v.snapshot, v.writes, v.swept = snapshot{}, 0, false
		return true, nil
	case v.writes >= maxQuickWrites:
		v.writes, v.snapshot = maxQuickWrites-1, snapshot{} // From now on, one write for each back-off.
		return true, &mldiag.Error{Cause: mldiag.Rejected, Message: "the run does not stay as it was written"}
	case next.create != nil:
		v.sentEtag = ""
		operation, err = v.cloud.Create(ctx, name, next.create)
	default:
		v.sentEtag, v.refusal = next.update.Etag(), nil
		operation, err = v.cloud.Update(ctx, name, next.update)
	}
	v.operationAt = v.subject().now
	err = v.written(ctx, name.Destination, operation, err)
	return v.operation != "", err
}

// written handles the answer to a write, or to a poll of it. With no error and no operation left,
// the caller should look again.
func (v *cloudVisit) written(ctx context.Context, in mldiag.Destination, operation mldiag.Operation, err error) error {
	if v.operation = operation; operation != "" {
		return nil
	}
	failure, _ := errors.AsType[*mldiag.Error](err)
	if failure != nil && wholeDestination(failure.Cause) {
		return err
	}
	v.snapshot = snapshot{}
	v.writes++
	wasCreate := v.sentEtag == ""
	switch {
	case failure == nil, failure.Cause == mldiag.NotFound && !wasCreate:
		return nil
	case failure.Cause == mldiag.AlreadyExists:
		return v.adoptNamed(ctx, in, failure)
	case !wasCreate && (failure.Cause == mldiag.Conflict || failure.Cause == mldiag.Rejected):
		v.refusal = failure
		return nil
	}
	v.writes--
	return err
}

// adoptNamed handles "already exists" by claiming the run that the error names, whatever its ID, or else by searching again.
func (v *cloudVisit) adoptNamed(ctx context.Context, in mldiag.Destination, failure *mldiag.Error) error {
	s, a := v.subject(), v.attempt()
	if id := failure.ExistingID; id != "" && id != a.Export.ID {
		return v.store(ctx, s.entered(v1alpha1.CloudRunClaimed, mldiag.Name{Destination: in, ID: id}))
	}
	v.searchedAt = time.Time{}
	if err := v.look(ctx, s, a, s.goalFor(a)); err != nil || v.snapshot.run != nil {
		return err
	}
	// Somebody's create may still be in progress.
	v.snapshot = snapshot{}
	v.writes--
	return failure
}
