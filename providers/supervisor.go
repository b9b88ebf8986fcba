package providers

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/semaphore"
	"sigs.k8s.io/multicluster-runtime/pkg/multicluster"

	"runhub.dev/runhub/internal/watch"
	"runhub.dev/runhub/providers/internal/connect"
	"runhub.dev/runhub/providers/internal/profile"
)

const (
	// restBetweenChecks lets the informers, which notice an outage together, share one check.
	restBetweenChecks = 100 * time.Millisecond
	// failuresToDisconnect lets a connected worker lose a single probe without a change of state.
	failuresToDisconnect = 2
	// checksPerRetry is how many checks pass between tries to read a cluster's UID, while the hub is not allowed to read it.
	checksPerRetry = 6
	// checksPerReturn is how many checks pass between tries to return to a preferred route. Each try can
	// hang for a ProbeTimeout.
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
	claims    *claims

	resolver   resolver
	paths      []path // The last usable paths that were resolved.
	path       path   // The path that connection uses.
	connection *connect.Connection
	engagement *engagement
	status     Status
	checks     int              // How many checks have reached the cluster.
	failures   int              // How many checks have failed since the worker was last confirmed.
	reported   *connect.Failure // The last failure explained since the worker was confirmed.
	// recognized is false while the connection may lead to another cluster than status.ClusterUID.
	// recognizedList is what listedAt returned when the UID was last checked.
	recognized     bool
	recognizedList time.Time
}

func (p *Provider) newSupervisor(w *worker, aware multicluster.Aware) *supervisor {
	name := w.currentMember().Name
	s := &supervisor{
		worker: w, name: multicluster.ClusterName(name), aware: aware, options: p.options,
		log: p.options.Log.WithValues("cluster", name), syncSlots: p.syncSlots, claims: p.claims,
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
		if noticed := s.sleep(ctx, checks.pauseAfter(confirmed, rand.Float64()), s.worker.wakeups, notices); noticed && trouble == nil {
			checks.noteProgress()
		}
	}
}

// sleep reports whether a notice from the watches has ended it.
func (s *supervisor) sleep(ctx context.Context, duration time.Duration, changes, notices wakeups) (noticed bool) {
	timer := s.options.Clock.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C():
	case <-changes:
	case <-notices:
		return true
	case <-ctx.Done():
	}
	return false
}

// check moves the worker one step towards being watched. If it returns neither a confirmation nor
// a problem, the watches are still catching up.
func (s *supervisor) check(ctx context.Context) (confirmed bool, trouble *problem) {
	member := s.worker.currentMember()
	credentialTrouble := s.refreshPaths(ctx, member)
	if s.connection == nil {
		return false, credentialTrouble
	}
	if s.rank() > 0 && s.failures == 0 && s.checks%checksPerReturn == checksPerReturn-1 {
		s.reroute(ctx, s.paths[:s.rank()])
	}

	probedAt := s.options.Clock.Now()
	catalog, failure, otherRoutes := s.reach(ctx)
	if failure != nil {
		s.resolver.credentials.distrust()
		if s.recognized = false; failure.Cause == connect.Unresponsive {
			s.connection.Suspend() // The watches are stuck in the same socket.
		}
		if credentialTrouble != nil {
			return false, credentialTrouble
		}
		trouble = s.explain(failure, "its API")
		trouble.message += otherRoutes
		return false, trouble
	}
	s.checks++
	if trouble := s.recognize(ctx, member); trouble != nil {
		return false, trouble
	}
	if confirmed, trouble = s.keepWatching(ctx, catalog, probedAt); !confirmed {
		return false, trouble
	}
	s.failures, s.reported, s.status.ConfirmedAt = 0, nil, probedAt
	s.setState(Connected, "The hub is watching this cluster.")
	if credentialTrouble != nil {
		s.status.Message = "The hub is watching this cluster with earlier credentials. " + credentialTrouble.message
	}
	return true, nil
}

// keepWatching passes a probe's answer to the watches, starting them if needed, and reports whether
// the cluster is confirmed as watched.
func (s *supervisor) keepWatching(ctx context.Context, catalog watch.Catalog, probedAt time.Time) (confirmed bool, trouble *problem) {
	var err error
	if s.engagement == nil {
		err = s.engage(ctx)
	}
	if err == nil {
		settled := s.engagement.watches.Probed(catalog, probedAt)
		confirmed, err = s.engagement.handedOver()
		confirmed = confirmed && settled
	}
	if err != nil {
		s.disengage()
		return false, &problem{ListFailed, fmt.Sprintf("Cannot watch the cluster: %v.", err)}
	}
	var worst watch.State
	catchingUp := false
	for _, kind := range s.options.Kinds {
		switch state := s.engagement.watches.State(kind.Resource.GroupResource()); {
		case state.Availability == watch.Watching && state.ConfirmedAt.Equal(probedAt):
			return confirmed, nil
		case state.Availability == watch.Watching, state.Availability == watch.Listing:
			catchingUp = true
		case state.Availability > worst.Availability:
			worst = state
		}
	}
	if catchingUp {
		return false, nil
	}
	failure := &connect.Failure{Cause: connect.NotServed}
	if worst.Err != nil {
		failure = connect.Classify(worst.Err)
	} else if worst.Availability == watch.Failing {
		failure = &connect.Failure{Cause: connect.ListFailed, Detail: "no watch is open"}
	}
	return false, s.explain(failure, worst.Resource.GroupResource().String())
}

// listedAt returns when a kind was last listed. It is zero without watches.
func (s *supervisor) listedAt() (latest time.Time) {
	if s.engagement == nil {
		return latest
	}
	for _, state := range s.engagement.watches.States() {
		if state.Availability != watch.Absent && state.Since.After(latest) {
			latest = state.Since
		}
	}
	return latest
}

// explain words a failure. It repeats its last message while the cause and the HTTP code stay the
// same, since a server's words may differ at each try.
func (s *supervisor) explain(failure *connect.Failure, what string) *problem {
	if last := s.reported; last == nil || failure.Code == 0 || last.Cause != failure.Cause || last.Code != failure.Code {
		s.reported = failure
	}
	return explain(s.reported, what, s.path.route)
}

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
