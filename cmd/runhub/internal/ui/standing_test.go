package ui

import (
	"errors"
	"strings"
	"testing"
	"time"

	"runhub.dev/runhub/cmd/runhub/internal/query"
)

func TestNotices(t *testing.T) {
	now := minute(10).Time
	for name, tc := range map[string]struct {
		health       *query.Health
		interruption error
		workers      []string
		want         string
		seenUntil    time.Time
	}{
		"before the first look": {workers: []string{"a"}, seenUntil: now},
		"all is well":           {health: &query.Health{At: now.Add(-pollInterval)}, seenUntil: now},
		"no hub":                {health: &query.Health{At: now, HubWarning: "No hub.", HubStoppedAt: minute(2).Time}, want: "No hub.", seenUntil: minute(2).Time},
		"a worker is gone":      {health: &query.Health{At: now}, workers: []string{"a"}, want: "Runs on a may be stale", seenUntil: now},
		"the manager hangs":     {health: &query.Health{At: minute(9).Time}, want: "has not answered since 2026-03-01 00:09:00", seenUntil: minute(9).Time},
		"the manager is down": {
			health: &query.Health{At: now, HubWarning: "No hub."}, interruption: errors.New("down"), workers: []string{"a"}, want: "stale: down.", seenUntil: now,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := judge(tc.health, tc.interruption, now)
			f.Notices = append(f.Notices, f.WorkerNotices(tc.workers)...)
			if len(f.Notices) != min(1, len(tc.want)) || !strings.Contains(strings.Join(f.Notices, ""), tc.want) {
				t.Errorf("got %q, want only %q", f.Notices, tc.want)
			}
			same(t, "seen until", f.SeenUntil(runNamed("a"))(""), tc.seenUntil)
		})
	}
}
