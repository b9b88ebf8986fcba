package ui

import (
	"fmt"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/query"
	"runhub.dev/runhub/hub/api/v1alpha1"
	"runhub.dev/runhub/internal/model"
)

// healthLifetime is how old the last look at the hub may be before the manager counts as silent.
const healthLifetime = 5 * pollInterval

// frame is what surrounds every view.
type frame struct {
	Title string
	// Section is the tab that is marked.
	Section string
	Context string
	// Namespace is empty for all.
	Namespace, Selector string
	Now                 time.Time
	// Notices say why the view may be stale.
	Notices []string
	Feed    feed

	// health is nil before the first look.
	health *query.Health
}

func (s *Server) newFrame(title, section string) frame {
	f := frame{
		Title: title, Section: section, Context: s.options.Context, Namespace: s.options.Filter.Namespace,
		Now: s.options.Clock.Now(), Feed: s.index.state(),
	}
	if selector := s.options.Filter.Labels; selector != nil {
		f.Selector = selector.String()
	}
	f.judge(s.health.Load())
	return f
}

func (f *frame) judge(health *query.Health) {
	silent := health != nil && f.Now.Sub(health.At) > healthLifetime
	if health != nil {
		f.health = new(*health)
		if !silent {
			f.health.At = f.Now // Or the last seconds of every open attempt would be drawn as unknown.
		}
	}
	switch {
	case f.Feed.Interruption != nil:
		f.Notices = []string{fmt.Sprintf("Runs may be stale: %v.", f.Feed.Interruption)}
	case silent:
		f.Notices = []string{fmt.Sprintf("Runs may be stale: the manager has not answered since %s UTC. Check your network.", utc(health.At))}
	case health != nil:
		f.Notices = health.HubWarnings()
	}
}

// warnAboutWorkers adds the notices about these workers, unless the manager itself is out of reach.
func (f *frame) warnAboutWorkers(workers []string) {
	if f.health != nil && f.Feed.Interruption == nil {
		f.Notices = append(f.Notices, f.health.WorkerWarnings(workers)...)
	}
}

func (f *frame) seenUntil(run *v1alpha1.MLRun) model.SeenUntil {
	if f.health == nil {
		return func(string) time.Time { return f.Now }
	}
	return f.health.RunSeenUntil(run)
}
