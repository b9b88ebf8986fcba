package export

import (
	"context"
	"errors"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/hub/internal/mldiag"
)

const (
	// sightLifetime is how long a look at the cloud serves a retry. Starting over after each
	// throttled request could keep a visit from ever reaching its write; the etag makes it safe.
	sightLifetime = 30 * time.Second
	// searchOverlap allows for a run that is listed some time after its createTime.
	searchOverlap = 5 * time.Minute
	// The writes of one attempt are create, adorn and close. Many more mean that something undoes them.
	maxAdornWrites = 6
	maxQuickWrites = 12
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

	sight sight
	// searchedAt is when the list was last searched in vain.
	searchedAt time.Time
	// sentEtag is that of the latest update, and refusal the answer to it, if it was refused.
	sentEtag string
	refusal  *mldiag.Error
	// doubtedEtag is that of a version whose refusal has been waited out once.
	doubtedEtag string

	failures int
	// Nothing is done before notBefore, unless it is only a pause between looks and the goal changes.
	notBefore time.Time
	pausedOn  *goal
}

// sight is a look at the cloud, which may have been interrupted.
type sight struct {
	name mldiag.Name
	at   time.Time
	// state is the attempt's. If another hub has changed it, that hub has seen something newer.
	state          v1alpha1.CloudRunState
	read, searched bool
	// chosen is the ID that the search gave, until that run has been read.
	chosen string
	run    *mldiag.Run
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
		v.operation, v.sight = "", sight{} // The run itself will tell what became of it.
	}
	if v.operation != "" {
		operation, err := v.cloud.Poll(ctx, in, v.operation)
		if failure, ok := errors.AsType[*mldiag.Error](err); ok && !failure.OfOperation {
			if failure.Cause != mldiag.NotFound {
				return err // The operation may yet succeed.
			}
			err = nil // The service has forgotten it, which is no refusal.
		}
		if err := v.written(ctx, in, operation, err); err != nil || v.operation != "" {
			return err
		}
	}
	for {
		s, a := v.subject(), v.attempt()
		g := s.goalFor(a)
		if g.aim != visit || g.name.Destination != in {
			return nil
		}
		if err := v.look(ctx, s, a, g); err != nil {
			return err
		}
		run := v.sight.run
		refused := run != nil && v.refusal != nil && run.Etag() == v.sentEtag
		// A write in progress makes the etag stale before a read shows it, and so looks like a frozen run.
		if refused && v.refusal.Cause == mldiag.Conflict && v.doubtedEtag != v.sentEtag {
			v.doubtedEtag, v.refusal, v.sight = v.sentEtag, nil, sight{}
			return unsettledError{}
		}
		next := s.next(a, g, finding{run: run, unchangeable: refused, adornedEnough: v.writes >= maxAdornWrites})
		if done, err := v.take(ctx, g.name, next); done || err != nil {
			return err
		}
	}
}

func (v *cloudVisit) take(ctx context.Context, name mldiag.Name, next step) (done bool, err error) {
	var operation mldiag.Operation
	switch {
	case next.record != nil:
		if err := v.store(ctx, *next.record); err != nil {
			return true, err
		}
		if v.sight.state = next.record.State; next.record.State == v1alpha1.CloudRunTracked {
			v.refusal = nil // That an addition was refused says nothing about closing.
		}
		return false, nil
	case next.stuck:
		refusal := &mldiag.Error{Cause: mldiag.Rejected, Message: v.refusal.Message}
		v.refusal, v.sight = nil, sight{}
		return true, refusal
	case next.create == nil && next.update == nil:
		v.sight, v.writes = sight{}, 0
		return true, nil
	case v.writes >= maxQuickWrites:
		v.writes, v.sight = maxQuickWrites-1, sight{} // From now on, one write for each back-off.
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
	v.sight = sight{}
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

// adoptNamed follows "already exists" to the run that it names, whatever that one's ID.
func (v *cloudVisit) adoptNamed(ctx context.Context, in mldiag.Destination, failure *mldiag.Error) error {
	s, a := v.subject(), v.attempt()
	if id := failure.ExistingID; id != "" && id != a.Export.ID {
		return v.store(ctx, s.entered(v1alpha1.CloudRunClaimed, mldiag.Name{Destination: in, ID: id}))
	}
	v.searchedAt = time.Time{}
	if err := v.look(ctx, s, a, s.goalFor(a)); err != nil || v.sight.run != nil {
		return err
	}
	// Somebody's create may still be in progress.
	v.sight = sight{}
	v.writes--
	return failure
}

// look finds the attempt's run by its name or, until one is tracked, by its workload: older SDKs and
// other producers derive other IDs.
func (v *cloudVisit) look(ctx context.Context, s subject, a *v1alpha1.Attempt, g goal) error {
	seen := &v.sight
	known := seen.name == g.name || seen.run != nil && seen.run.ID() == g.name.ID
	if !known || seen.state != a.Export.State || s.now.Sub(seen.at) > sightLifetime {
		*seen = sight{name: g.name, at: s.now, state: a.Export.State}
	}
	if !seen.read && g.name.ID != "" {
		run, err := v.cloud.Get(ctx, g.name)
		if err != nil && mldiag.CauseOf(err) != mldiag.NotFound {
			return err
		}
		seen.run, seen.read = run, true
	}
	if seen.run != nil || seenToExist(&a.Export) {
		return nil
	}
	if !seen.searched {
		chosen, err := v.search(ctx, s, a, g.name.Destination)
		if err != nil {
			return err
		}
		seen.chosen, seen.searched = chosen, true
	}
	if seen.chosen == "" {
		return nil
	}
	// A list need not give whole runs, and an update replaces the whole.
	run, err := v.cloud.Get(ctx, mldiag.Name{Destination: g.name.Destination, ID: seen.chosen})
	if err != nil && mldiag.CauseOf(err) != mldiag.NotFound {
		return err
	}
	seen.run, seen.read, seen.chosen = run, true, ""
	return nil
}

// search returns the ID of the listed run to adopt, or "".
func (v *cloudVisit) search(ctx context.Context, s subject, a *v1alpha1.Attempt, in mldiag.Destination) (string, error) {
	from, to := s.earliest(a), time.Time{}
	// For an inferred attempt the match must be the only one, so the whole window is searched each time.
	if a.CreatedAt != nil && v.searchedAt.After(from) {
		from = v.searchedAt
	}
	if !a.Open() {
		to = a.EndedAt.Add(lastWords + searchOverlap)
	}
	var fitting []*mldiag.Run
	for run, err := range v.cloud.List(ctx, in, from.Add(-searchOverlap), to) {
		if err != nil {
			return "", err
		}
		if s.fits(a, in, run) {
			fitting = append(fitting, run)
		}
	}
	if chosen := choose(a, fitting); chosen != nil {
		return chosen.ID(), nil
	}
	v.searchedAt = s.now
	return "", nil
}
