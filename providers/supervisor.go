package providers

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/providers/internal/connect"
	"runhub.dev/runhub/providers/internal/profile"
)

const (
	// restBetweenChecks lets the informers, which notice an outage together, share one check.
	restBetweenChecks = 100 * time.Millisecond
	// failuresToDisconnect lets a connected worker lose a single probe, or lack its watch once, without a change of state.
	failuresToDisconnect = 2
	// checksPerSurvey spaces out the search for optional kinds, which seldom come or go.
	checksPerSurvey = 6
	// checksPerReturn spaces out the tries at a better route, each of which can hang for a ProbeTimeout.
	checksPerReturn = 12
)

// supervisor keeps one worker connected. Only its own goroutine touches its fields.
type supervisor struct {
	worker    *worker
	name      multicluster.ClusterName
	aware     multicluster.Aware
	options   Options
	log       logr.Logger
	syncSlots *semaphore.Weighted
	indexes   []index
	// surveyTurn keeps workers that connected together from being surveyed together.
	surveyTurn int

	resolver   resolver
	paths      []path // The last good ones.
	path       path   // The one that connection uses.
	connection *connect.Connection
	engagement *engagement
	status     Status
	checks     int              // Those that reached the cluster.
	failures   int              // In a row.
	reported   *connect.Failure // The last one explained since the worker was confirmed.
}

func (p *Provider) newSupervisor(w *worker, aware multicluster.Aware, indexes []index) *supervisor {
	name := w.currentMember().Name
	s := &supervisor{
		worker: w, name: multicluster.ClusterName(name), aware: aware, options: p.options,
		log: p.options.Log.WithValues("cluster", name), syncSlots: p.syncSlots, indexes: indexes, surveyTurn: rand.N(checksPerSurvey),
		resolver: resolver{credentials: credentials{manager: p.options.Manager}, google: p.google}, status: w.currentStatus(),
	}
	for _, provider := range p.options.AccessProviders {
		s.resolver.credentials.providers = append(s.resolver.credentials.providers, profile.Provider(provider))
	}
	return s
}

func (s *supervisor) run(ctx context.Context) {
	defer s.disconnect()
	checks := schedule{interval: s.options.ProbeInterval}
	for {
		confirmed, trouble := s.check(ctx)
		if ctx.Err() != nil {
			return
		}
		s.publish(trouble)

		var notices wakeups
		if s.engagement != nil {
			notices = s.engagement.notices
		}
		s.sleep(ctx, restBetweenChecks, nil, nil)
		s.sleep(ctx, checks.pauseAfter(confirmed, rand.Float64()), s.worker.wakeups, notices)
	}
}

func (s *supervisor) sleep(ctx context.Context, duration time.Duration, changes, notices wakeups) {
	timer := s.options.Clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-changes:
	case <-notices:
	case <-ctx.Done():
	}
}

// check moves the worker one step towards being watched. If it returns neither a confirmation nor
// a problem, the cache is still catching up.
func (s *supervisor) check(ctx context.Context) (confirmed bool, trouble *problem) {
	credentialTrouble := s.refreshPaths(ctx, s.worker.currentMember())
	if s.connection == nil {
		return false, credentialTrouble
	}
	if s.rank() > 0 && s.failures == 0 && s.checks%checksPerReturn == checksPerReturn-1 {
		s.reroute(ctx, s.paths[:s.rank()])
	}

	probedAt := s.options.Clock.Now()
	wasWatching := s.engagement != nil && s.engagement.session.Health().Watching
	if failure, otherRoutes := s.reach(ctx); failure != nil {
		s.resolver.credentials.distrust()
		if s.engagement != nil {
			s.engagement.excusedAt, s.engagement.unwatched = probedAt, 0 // An outage is not the cache's fault.
		}
		switch failure.Cause {
		case connect.Unresponsive:
			s.connection.HangUp() // The watches are stuck in the same socket.
		case connect.NotServed:
			s.disengage()
		}
		if credentialTrouble != nil {
			return false, credentialTrouble
		}
		trouble = s.explain(failure)
		trouble.message += otherRoutes
		return false, trouble
	}

	if trouble := s.keepEngaged(ctx); trouble != nil {
		s.disengage()
		return false, trouble
	}
	health := s.engagement.session.Health()
	ready := s.engagement.ready()
	if ready && !health.Watching {
		s.noteMissingWatch()
	}
	if !ready || !health.Watching || !wasWatching {
		return false, nil
	}
	s.failures, s.engagement.unwatched, s.reported = 0, 0, nil
	s.setState(Connected, "The hub is watching this cluster.")
	if credentialTrouble != nil {
		s.status.Message = "The hub is watching this cluster with earlier credentials. " + credentialTrouble.message
	}
	s.status.WatchingSince, s.status.ConfirmedAt = health.Since, probedAt
	return true, nil
}

// noteMissingWatch stops calling a stale cache connected. The cache stays until SyncTimeout, since
// its watch may yet resume.
func (s *supervisor) noteMissingWatch() {
	s.engagement.unwatched++
	if s.engagement.unwatched >= failuresToDisconnect {
		trouble := s.explain(&connect.Failure{Cause: connect.ListFailed, Detail: "no watch is open"})
		s.setState(trouble.state, trouble.message)
	}
}

// explain repeats itself while the cause and the HTTP code stay the same, since a server's words
// may differ at each try.
func (s *supervisor) explain(failure *connect.Failure) *problem {
	if last := s.reported; last == nil || failure.Code == 0 || last.Cause != failure.Cause || last.Code != failure.Code {
		s.reported = failure
	}
	return explain(s.reported, s.options.Required, s.path.route)
}

func (s *supervisor) probe(ctx context.Context, kind Kind) *connect.Failure {
	return s.path.probe(ctx, s.connection, kind.Resource, s.options.ProbeTimeout)
}

// keepEngaged starts a cache if there is none, or if the cluster now serves other kinds.
func (s *supervisor) keepEngaged(ctx context.Context) *problem {
	s.checks++
	if s.engagement == nil || s.checks%checksPerSurvey == s.surveyTurn {
		releaseSlot := s.takeSyncSlot(ctx)
		kinds := s.survey(ctx)
		if s.engagement == nil || !slices.EqualFunc(kinds, s.engagement.kinds, sameResource) {
			s.disengage()
			return s.engage(ctx, kinds, releaseSlot)
		}
	}
	s.engagement.session.Resume()
	if failure := s.engagement.failure(s.options); failure != nil {
		return s.explain(failure)
	}
	return nil
}

// survey returns the kinds to cache.
func (s *supervisor) survey(ctx context.Context) []Kind {
	kinds := []Kind{s.options.Required}
	for _, kind := range s.options.Optional {
		if slices.ContainsFunc(kinds, func(k Kind) bool { return k.Resource.GroupResource() == kind.Resource.GroupResource() }) {
			continue
		}
		if s.offers(ctx, kind) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// offers reports whether the worker serves and allows an optional kind. An open watch says so at no
// cost, and a passing error changes nothing.
func (s *supervisor) offers(ctx context.Context, kind Kind) bool {
	cached := s.engagement != nil && slices.ContainsFunc(s.engagement.kinds, func(k Kind) bool { return sameResource(k, kind) })
	if cached && s.engagement.session.Watches(kind.Resource) {
		return true
	}
	failure := s.probe(ctx, kind)
	return failure == nil || cached && failure.Cause != connect.NotServed && failure.Cause != connect.Forbidden
}

func sameResource(a, b Kind) bool { return a.Resource == b.Resource }

func (s *supervisor) publish(trouble *problem) {
	if trouble != nil {
		s.failures++
		if s.status.State != Connected || s.engagement == nil || s.failures >= failuresToDisconnect {
			s.setState(trouble.state, trouble.message)
		}
	}
	s.worker.setStatus(s.status)
}

func (s *supervisor) setState(state State, message string) {
	if state != s.status.State {
		s.log.Info("Worker changed state", "state", state, "message", message)
	}
	s.status.State, s.status.Message = state, message
}

func (s *supervisor) disconnect() {
	s.disengage()
	if s.connection != nil {
		s.connection.HangUp()
	}
}
