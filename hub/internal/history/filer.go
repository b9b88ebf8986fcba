package history

import (
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/api"
	"runhub.dev/runhub/internal/model"
)

const (
	// recallTimeout is the longest that a database can hold up a reconcile, before it is known to be down.
	recallTimeout = 2 * time.Second
	// patience is how long a run that may already be in the history waits for the database to answer, before the run
	// gets an MLRun anyway. patience outlasts a brief fault, and openingPatience outlasts the integrity check of a
	// large file.
	patience        = 5 * time.Second
	openingPatience = time.Minute
)

var (
	// ErrNotYet means that the database is likely to answer in a moment.
	ErrNotYet = errors.New("the history has yet to answer")
	// errOpening is the state of a Filer before its first step.
	errOpening = errors.New("the history is being opened and checked")
)

// Store is a database as a Filer uses it. DB implements it.
type Store interface {
	Evidence
	Reports
	File(ctx context.Context, entries []Entry, covered model.Spans, now time.Time) error
	Runs(context.Context, Query) iter.Seq2[*v1alpha1.MLRun, error]
	Unsettled(ctx context.Context, except func(types.NamespacedName) bool) ([]*v1alpha1.MLRun, error)
	Coverage(context.Context) (Coverage, error)
	Expire(ctx context.Context, before time.Time) (more bool, err error)
	Ping(context.Context) error
	Close() error
}

// Options configure a Filer.
type Options struct {
	// Open is called until it succeeds, and again after a fault.
	Open func(context.Context) (Store, error)
	// Retention is how long runs are kept. Zero keeps them forever.
	Retention time.Duration
	Clock     clock.WithTicker
	Log       logr.Logger
}

// Filer takes runs without ever waiting, and files them when the database allows. It is safe for
// concurrent use.
type Filer struct {
	options Options
	// turn is held while the database is written, or replaced. It guards upkeep.
	turn *semaphore.Weighted
	upkeep

	mu    sync.Mutex
	store Store
	// problem is nil while the database works. troubledSince is when the database last stopped working.
	problem       error
	troubledSince time.Time
	// pending has the runs that have changed since they were filed. A run's versions are merged as they arrive, so
	// pending grows no larger than the cache of MLRuns, which do not expire while they wait here.
	pending map[types.NamespacedName]*Entry
	// changedAt is when a run was last handed in.
	changedAt time.Time
	// watching is the span that counts as covered once pending is filed.
	watching model.Span
	// since is when the database's coverage began, as of the last review.
	since     time.Time
	followers map[chan types.NamespacedName]string
}

// NewFiler returns a Filer that does nothing until it is Run.
func NewFiler(options Options) *Filer {
	return &Filer{
		options: options, turn: semaphore.NewWeighted(1), problem: errOpening,
		pending: map[types.NamespacedName]*Entry{}, followers: map[chan types.NamespacedName]string{},
	}
}

// File queues a version of a run to be written. It never waits for the database.
func (f *Filer) File(entry Entry) {
	now := f.options.Clock.Now()
	if retention := f.options.Retention; retention > 0 && model.Extent(entry.Run).To.Before(now.Add(-retention)) {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if earlier := f.pending[entry.Name()]; earlier != nil {
		entry = Merge(*earlier, entry, now)
	}
	f.pending[entry.Name()], f.changedAt = &entry, now
}

// Secure returns once a version of a run is in the database, or fails.
func (f *Filer) Secure(ctx context.Context, entry Entry) error {
	f.File(entry)
	ctx, cancel := context.WithTimeout(ctx, recallTimeout)
	defer cancel()
	return f.Flush(ctx)
}

// Flush files all that is pending. It fails at once while the database is known to be down.
func (f *Filer) Flush(ctx context.Context) error {
	if err := f.Problem(); err != nil {
		return err
	}
	if err := f.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer f.turn.Release(1)
	store, err := f.Store()
	if err != nil {
		return err
	}
	return f.flush(ctx, store, false) // If this fails, so will the next step, which reports the fault.
}

// flush writes the pending runs. With none pending it writes nothing, unless always is set: then it still notes the
// coverage. The caller holds f.turn.
func (f *Filer) flush(ctx context.Context, store Store, always bool) error {
	return f.write(ctx, store, model.Between(f.watching.From, f.watching.To), always)
}

// write files the pending runs in batches. With the last batch, it notes the spans as covered.
func (f *Filer) write(ctx context.Context, store Store, covered model.Spans, always bool) error {
	f.mu.Lock()
	due := slices.Collect(maps.Values(f.pending))
	f.mu.Unlock()
	slices.SortFunc(due, func(a, b *Entry) int { return strings.Compare(a.Run.Name, b.Run.Name) })

	for always = always || len(due) > 0; always; always = len(due) > 0 {
		batch, spans := due[:min(len(due), batchSize)], covered
		if due = due[len(batch):]; len(due) > 0 {
			spans = nil
		}
		entries := make([]Entry, len(batch))
		for i, entry := range batch {
			entries[i] = *entry
		}
		if err := within(ctx, func(ctx context.Context) error { return store.File(ctx, entries, spans, f.options.Clock.Now()) }); err != nil {
			return err
		}
		if f.filed(batch); spans != nil {
			f.noted = spans[0]
		}
	}
	return nil
}

func within(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return request(ctx)
}

// filed forgets the entries that have not changed again, and tells the followers.
func (f *Filer) filed(batch []*Entry) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, entry := range batch {
		name := entry.Name()
		if f.pending[name] == entry {
			delete(f.pending, name)
		}
		for follower, namespace := range f.followers {
			if namespace != "" && namespace != name.Namespace {
				continue
			}
			select {
			case follower <- name:
			default:
				delete(f.followers, follower)
				close(follower)
			}
		}
	}
}

// Follow delivers the name of each run that is filed in a namespace, or in any if namespace is empty, until ctx ends.
// The channel is closed if its reader falls more than backlog names behind.
func (f *Filer) Follow(ctx context.Context, namespace string, backlog int) <-chan types.NamespacedName {
	follower := make(chan types.NamespacedName, backlog)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers[follower] = namespace
	context.AfterFunc(ctx, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.followers, follower)
	})
	return follower
}

// Recall returns the runs of jobs with this name that lasted until since, or longer. It fails with ErrNotYet if the
// database is likely to answer soon.
func (f *Filer) Recall(ctx context.Context, namespace, job string, since time.Time) ([]*v1alpha1.MLRun, error) {
	store, err := f.Store()
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, recallTimeout)
		defer cancel()
		var runs []*v1alpha1.MLRun
		if runs, err = collect(store.Runs(ctx, Query{Namespace: namespace, Job: job, Window: model.Span{From: since}})); err == nil {
			return runs, nil
		} else if !errors.Is(err, context.Canceled) {
			f.report(err)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if waited := f.options.Clock.Since(f.troubledSince); f.troubledSince.IsZero() || waited < patience || errors.Is(err, errOpening) && waited < openingPatience {
		return nil, ErrNotYet
	}
	return nil, err
}

// Store returns the database, if it can be read. A database that is full or locked can still be read.
func (f *Filer) Store() (Store, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.store == nil || f.problem != nil && !readable(f.problem) {
		return nil, f.problem
	}
	return f.store, nil
}

func readable(problem error) bool { return KindOf(problem) == Full || KindOf(problem) == Locked }

// Problem says why runs are not being filed, if they are not.
func (f *Filer) Problem() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.problem
}

// State is Ready, Opening, or the kind of the fault.
func (f *Filer) State() string {
	switch problem := f.Problem(); {
	case problem == nil:
		return api.HistoryReady
	case errors.Is(problem, errOpening):
		return api.HistoryOpening
	default:
		return string(KindOf(problem))
	}
}

// Since returns when the history begins, or zero if it cannot be read.
func (f *Filer) Since() time.Time {
	if _, err := f.Store(); err != nil {
		return time.Time{}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.since
}

// begin reports whether the database is failing. At the first step, it also starts the time that patience is measured from.
func (f *Filer) begin() (failing bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.troubledSince.IsZero() {
		f.troubledSince = f.options.Clock.Now()
	}
	return f.problem != nil
}

// report logs each change between health and the kinds of fault.
func (f *Filer) report(problem error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	was, opening := f.problem, errors.Is(f.problem, errOpening)
	switch {
	case problem == nil && was != nil && !opening:
		f.options.Log.Info("The history has caught up")
	case problem != nil && (was == nil || opening || KindOf(was) != KindOf(problem)):
		f.options.Log.Error(problem, "Runs wait in memory for the history, and no MLRun expires")
	}
	if f.problem = problem; was == nil {
		f.troubledSince = f.options.Clock.Now()
	}
}

// Coverage returns the time for which the database is complete. If current is true, as after a successful Flush, the
// coverage includes the time since the last write.
func (f *Filer) Coverage(ctx context.Context, store Store, current bool) (Coverage, error) {
	coverage, err := store.Coverage(ctx)
	f.mu.Lock()
	defer f.mu.Unlock()
	now := f.options.Clock.Now()
	if span := f.watching; current && !span.From.IsZero() {
		if now.Sub(span.To) < confirmationLag {
			span.To = model.Never()
		}
		coverage.Spans = append(coverage.Spans, span)
	}
	if f.options.Retention > 0 {
		coverage.ExpiredBefore = model.Later(coverage.ExpiredBefore, now.Add(-f.options.Retention))
	}
	return coverage, err
}
