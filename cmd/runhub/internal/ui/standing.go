package ui

import (
	"context"
	"errors"
	"fmt"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
	"runhub.dev/runhub/internal/page"
)

// healthLifetime is how old the last look at the hub may be before the manager counts as silent.
const healthLifetime = 5 * pollInterval

// Standing implements page.Source.
func (s *source) Standing(context.Context) page.Standing {
	standing := judge(s.health.Load(), s.index.interruption(), s.Clock.Now())
	standing.Context, standing.Selector, standing.StrayContexts = s.Context, s.Filter.Labels, s.strays.of
	if standing.Everywhere = s.Filter.Namespace == ""; !standing.Everywhere {
		standing.Namespaces = []string{s.Filter.Namespace}
	}
	return standing
}

// judge builds the page's Standing from the last health check, which may be nil, and from the error, if
// any, that interrupts the watch of the manager.
func judge(last *query.Health, interruption error, now time.Time) page.Standing {
	s := page.Standing{Hub: page.HubUnknown, WorkerNotices: func([]string) []string { return nil }}
	if interruption != nil {
		s.Notices = []string{fmt.Sprintf("Runs may be stale: %v.", interruption)}
	}
	if last == nil {
		s.WorkersErr = errors.New("the manager has yet to answer")
		s.SeenUntil = func(*v1alpha1.MLRun) model.SeenUntil { return func(string) time.Time { return now } }
		return s
	}
	health := *last
	s.Workers, s.WorkersErr, s.SeenUntil = health.Workers, health.WorkersErr, health.RunSeenUntil
	switch {
	case now.Sub(health.At) > healthLifetime && interruption == nil:
		s.Notices = []string{fmt.Sprintf("Runs may be stale: the manager has not answered since %s UTC. Check your network.", health.At.UTC().Format(time.DateTime))}
	case now.Sub(health.At) <= healthLifetime:
		// A recent check counts as current, or else the last seconds of every open attempt would be drawn as unknown.
		if health.At = now; interruption == nil {
			s.Notices, s.WorkerNotices = health.HubWarnings(), health.WorkerWarnings
		}
	}
	if health.HubWarning == "" {
		s.Hub = page.HubRunning
	} else if !health.HubStoppedAt.IsZero() {
		s.Hub = page.HubStopped
	}
	return s
}
