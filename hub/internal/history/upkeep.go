package history

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

const (
	// stepInterval lets the changes of a moment share one commit. A longer one makes for a burst of work that, on
	// a small machine, holds up the recording of runs.
	stepInterval = 100 * time.Millisecond
	// checkInterval is how often an idle database is checked for faults, and a gap in the coverage is looked at again.
	checkInterval = 5 * time.Second
	// reviewInterval is how soon the live runs of a restored backup are followed, and old runs deleted.
	reviewInterval = time.Minute
	// The pause after a fault doubles from firstRetry to lastRetry. Each try reads a whole SQLite file, to check it.
	firstRetry, lastRetry = time.Second, 15 * time.Second
	// refileBatch is how many runs wait in memory while all are filed again.
	refileBatch = 5 * batchSize
	// closeTimeout has to fit into the hub's shutdown.
	closeTimeout = time.Second
	// confirmationLag is how far a healthy watch's last confirmation can trail the present.
	confirmationLag = 5 * time.Second
)

// Recorder is the hub's knowledge of runs, which a Filer draws on.
type Recorder interface {
	// Refile hands the Filer every run that is in memory. After each it calls pause, which may take a while.
	Refile(pause func())
	// Knows reports whether a run is in memory.
	Knows(types.NamespacedName) bool
	// Adopt makes the recorder follow those of the history's unsettled runs that are not in memory.
	Adopt(unsettled []*v1alpha1.MLRun)
	// Watching returns the latest span in which no job on the manager was missed.
	Watching() model.Span
	// ReportsCover reports whether the spokes' reports account for every copy that ran since a time.
	ReportsCover(since time.Time) bool
}

// upkeep is what a Filer remembers from one step to the next.
type upkeep struct {
	checkAt, reviewAt time.Time
	retry             time.Duration
	// noted is the last span that was filed as covered.
	noted model.Span
	// notBefore is when the database turned out to have lost what was filed.
	notBefore time.Time
	// gap is the uncovered time just before the present span. It is cleared once the spokes' reports cover it.
	gap model.Spans
}

// Run keeps the history until ctx ends.
func (f *Filer) Run(ctx context.Context, recorder Recorder) {
	ticker := f.options.Clock.NewTicker(stepInterval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		f.Step(ctx, recorder)
		select {
		case <-ctx.Done():
		case <-ticker.C():
		}
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if f.turn.Acquire(ctx, 1) != nil {
		return
	}
	defer f.turn.Release(1)
	if store, err := f.Store(); err == nil {
		if err := f.flush(ctx, store, true); err != nil {
			f.options.Log.Error(err, "Stopping without a last write to the history")
		}
	}
	f.replace(nil, context.Canceled)
}

// Step does the work that is due.
func (f *Filer) Step(ctx context.Context, recorder Recorder) {
	if f.turn.Acquire(ctx, 1) != nil {
		return
	}
	defer f.turn.Release(1)
	failing := f.begin()
	if failing && f.retry > 0 && f.options.Clock.Now().Before(f.checkAt) {
		return
	}
	switch err := f.step(ctx, recorder, failing); {
	case ctx.Err() != nil:
	case err != nil:
		f.retry = min(max(2*f.retry, firstRetry), lastRetry)
		f.checkAt = f.options.Clock.Now().Add(f.retry)
		f.report(err)
	case failing:
		f.retry = 0
		f.report(nil)
	}
}

func (f *Filer) step(ctx context.Context, recorder Recorder, failing bool) error {
	store, err := f.Store()
	if err != nil {
		if store, err = f.reopen(ctx, recorder); err != nil {
			return err
		}
	}
	began, err := f.followWatch(ctx, store, recorder.Watching())
	if err != nil {
		return err
	}
	if err := f.flush(ctx, store, failing || began); err != nil {
		return err
	}
	now := f.options.Clock.Now()
	if !now.Before(f.checkAt) {
		f.checkAt = now.Add(checkInterval)
		if err := f.check(ctx, store, recorder); err != nil {
			return err
		}
	}
	if !now.Before(f.reviewAt) {
		return within(ctx, func(ctx context.Context) error { return f.review(ctx, store, recorder) })
	}
	return nil
}

// reopen opens the database, and files every run in memory again. The database may not be the same as before: a new
// file can have replaced a corrupt one.
func (f *Filer) reopen(ctx context.Context, recorder Recorder) (Store, error) {
	f.replace(nil, f.Problem())
	store, err := f.options.Open(ctx)
	if err != nil {
		return nil, err
	}
	var coverage Coverage
	if err := within(ctx, func(ctx context.Context) (err error) {
		coverage, err = store.Coverage(ctx)
		return err
	}); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	if model.Between(f.noted.From, f.noted.To).Without(coverage.Spans) != nil {
		f.notBefore = f.options.Clock.Now().Truncate(time.Second)
	}
	f.reviewAt = time.Time{}
	f.replace(store, f.Problem())
	// Write in batches, since a manager can have 100,000 MLRuns, which are small only while they are packed. An error
	// here can be dropped, because the step's own write will fail too.
	handed := 0
	recorder.Refile(func() {
		if handed++; handed%refileBatch == 0 && err == nil {
			err = f.write(ctx, store, nil, false)
		}
	})
	return store, nil
}

func (f *Filer) replace(store Store, problem error) {
	f.mu.Lock()
	earlier := f.store
	f.store, f.problem = store, problem
	f.mu.Unlock()
	if earlier != nil {
		_ = earlier.Close() // It has failed already, or has nothing left to write.
	}
}

// followWatch stores the span in which the hub has missed no job, and reports whether a new span has begun.
func (f *Filer) followWatch(ctx context.Context, store Store, watching model.Span) (began bool, err error) {
	if watching.From.IsZero() {
		return false, nil
	}
	watching = model.Span{From: model.Later(watching.From.Truncate(time.Second), f.notBefore), To: watching.To.Truncate(time.Second)}
	if began = !watching.From.Equal(f.watching.From); began {
		// File the previous span up to its end, unless it belongs to a database that has been lost.
		if !f.watching.From.IsZero() && !f.watching.From.Before(f.notBefore) {
			if err := f.flush(ctx, store, true); err != nil {
				return false, err
			}
		}
		if err := within(ctx, func(ctx context.Context) error {
			coverage, err := store.Coverage(ctx)
			f.gap = coverage.gapBefore(watching.From)
			return err
		}); err != nil {
			return false, err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watching = watching
	return began, nil
}

func (f *Filer) check(ctx context.Context, store Store, recorder Recorder) error {
	if f.gap == nil || !recorder.ReportsCover(f.gap[0].From) {
		return within(ctx, store.Ping)
	}
	if err := f.flush(ctx, store, false); err != nil {
		return err
	}
	err := within(ctx, func(ctx context.Context) error { return store.File(ctx, nil, f.gap, f.options.Clock.Now()) })
	if err == nil {
		f.gap = nil
	}
	return err
}

func (f *Filer) review(ctx context.Context, store Store, recorder Recorder) error {
	now := f.options.Clock.Now()
	if f.options.Retention > 0 {
		if more, err := store.Expire(ctx, now.Add(-f.options.Retention)); err != nil || more {
			return err
		}
	}
	unsettled, err := store.Unsettled(ctx, recorder.Knows)
	if err != nil {
		return err
	}
	recorder.Adopt(unsettled)
	coverage, err := store.Coverage(ctx)
	if err != nil {
		return err
	}
	f.reviewAt = now.Add(reviewInterval)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.since = now.Truncate(time.Second).UTC(); len(coverage.Spans) > 0 {
		f.since = coverage.Spans[0].From
	}
	return nil
}
