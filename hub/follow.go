package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/kinds"
	"runhub.dev/runhub/internal/watch"
)

const (
	// retryInterval spaces out the tries while the hub is not ready. It is short, because what
	// happens on the manager before the watches resume has no exact time.
	retryInterval = time.Second
	// reviewInterval spaces out the access reviews, which are several requests.
	reviewInterval = 10 * time.Second
	// restBetweenChecks lets the informers, which notice an outage together, share one check.
	restBetweenChecks = 100 * time.Millisecond
)

// errManagerMoved makes the hub start afresh.
var errManagerMoved = errors.New("the manager has another address")

// awaitManager returns once the manager can be used. If strict, a setupError at the first try is returned. At later
// tries it is retried, because an API server that is starting has yet to load its CRDs and roles.
func (h *hub) awaitManager(ctx context.Context, strict bool) (target *managerCluster, err error) {
	for pause := retryInterval; ; strict, pause = false, min(2*pause, h.config.Connections.ProbeInterval.Duration) {
		access, err := h.findManager(ctx)
		if err == nil {
			if target, err = h.tryManager(ctx, access); err == nil {
				return target, nil
			}
		}
		if _, isSetup := errors.AsType[setupError](err); isSetup && strict || ctx.Err() != nil {
			return nil, err
		}
		h.health.set(err)
		h.sleep(ctx, pause, nil)
	}
}

func (h *hub) tryManager(ctx context.Context, access managerAccess) (*managerCluster, error) {
	target, err := connectManager(h.config, access, h.clock)
	if err != nil {
		return nil, err
	}
	catalog, err := target.answers(ctx)
	if err == nil {
		err = h.preflight(ctx, target, catalog)
	}
	if err == nil {
		err = target.recognize(ctx)
	}
	if err != nil {
		target.HangUp()
	}
	return target, err
}

// follower keeps the connection to the manager usable, and the hub's health up to date.
type follower struct {
	*hub
	target  *managerCluster
	watches *watch.Set
	// notices receives when the watches want a probe.
	notices <-chan struct{}
	// synced is closed once the watches have listed the manager. writeProblem says why MLRuns cannot be written, or is nil.
	synced       <-chan struct{}
	writeProblem func() error

	// reviewedAt is when the last preflight ran, and review is its result.
	reviewedAt time.Time
	review     error
	// unwatched are the kinds that were unwatched at the last check, so that each is logged only once.
	unwatched []v1alpha1.UnwatchedKind
	// foundAt is when GKE was last asked for the manager's address.
	foundAt     time.Time
	loadProblem string
}

// run returns errManagerMoved once the manager has another address.
func (f *follower) run(ctx context.Context) error {
	for ctx.Err() == nil {
		err := f.check(ctx)
		if errors.Is(err, errManagerMoved) {
			return err
		} else if ctx.Err() != nil {
			break
		}
		f.health.set(err)
		pause := f.config.Connections.ProbeInterval.Duration
		if err != nil {
			pause = min(pause, retryInterval)
		}
		f.sleep(ctx, restBetweenChecks, nil)
		f.sleep(ctx, pause-restBetweenChecks, f.notices)
	}
	return nil
}

func (h *hub) sleep(ctx context.Context, duration time.Duration, wakeUp <-chan struct{}) {
	timer := h.clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-wakeUp:
	case <-ctx.Done():
	}
}

// check returns why the hub cannot read or write the manager, if it cannot.
func (f *follower) check(ctx context.Context) error {
	if !f.target.access.viaGKE && f.followAccess(ctx) {
		return errManagerMoved
	}
	probedAt := f.clock.Now()
	catalog, err := f.target.answers(ctx)
	if err != nil {
		// A rotation of its credentials gives a GKE cluster a new address and CA.
		if f.target.access.viaGKE && f.clock.Since(f.foundAt) >= f.config.Connections.ProbeInterval.Duration {
			if f.foundAt = f.clock.Now(); f.followAccess(ctx) {
				return errManagerMoved
			}
		}
		f.reviewedAt = time.Time{}
		return err
	}
	f.watches.Probed(catalog, probedAt)
	f.logUnwatched()
	if f.review != nil || probedAt.Sub(f.reviewedAt) >= reviewInterval-restBetweenChecks {
		f.review, f.reviewedAt = f.preflight(ctx, f.target, catalog), probedAt
	}
	if f.review != nil {
		return f.review
	}
	select {
	case <-f.synced:
	default:
		return errStarting
	}
	for _, state := range f.watches.States() {
		// The hub stays ready if a kind of job is going away or is now forbidden, since only that kind's runs are affected.
		if resource := state.Resource.Resource; catalog.Serves(state.Resource) && state.Availability != watch.Forbidden && !state.Since.IsZero() && f.target.Broken(resource) {
			return fmt.Errorf("the hub has no watch on the manager's %s; if this lasts, look for the cause in its log, and run `runhub doctor`", resource)
		}
	}
	return f.writeProblem()
}

func (f *follower) logUnwatched() {
	unwatched := kinds.Unwatched(f.watches.States())
	for _, kind := range unwatched {
		if !slices.Contains(f.unwatched, kind) {
			f.options.Log.Info("Not recording a kind; run `runhub doctor`", "kind", kind.Kind, "reason", kind.Reason)
		}
	}
	f.unwatched = unwatched
}

// followAccess swaps in new credentials, and reports whether the manager has moved to another address.
// While the kubeconfig is unusable, or its new address fails the checks, the last good address and credentials stay in use.
func (f *follower) followAccess(ctx context.Context) (moved bool) {
	access, err := f.findManager(ctx)
	switch {
	case err != nil:
	case !f.target.Serves(access.Config):
		var found *managerCluster
		if found, err = f.tryManager(ctx, access); err == nil {
			found.HangUp()
			return true
		}
	case access.Digest != f.target.access.Digest:
		if err = f.target.Authenticate(access.Config); err == nil {
			f.options.Log.Info("Using the manager's new credentials")
			f.target.access, f.reviewedAt = access, time.Time{}
		}
	}
	if err == nil {
		f.loadProblem = ""
	} else if err.Error() != f.loadProblem && ctx.Err() == nil {
		f.loadProblem = err.Error()
		f.options.Log.Error(err, "Keeping the manager's earlier address and credentials")
	}
	return false
}

// findManager keeps to the first context that it found in the user's own kubeconfig, whose current
// context may be switched to another cluster at any time.
func (h *hub) findManager(ctx context.Context) (managerAccess, error) {
	access, err := findManager(ctx, h.config, h.options.Kubeconfig, cmp.Or(h.pinnedContext, h.options.Context), h.options.GoogleCredentials)
	if err == nil && h.options.Kubeconfig == "" && h.config.Manager.Kubeconfig == "" {
		h.pinnedContext = access.Context
	}
	return access, err
}
